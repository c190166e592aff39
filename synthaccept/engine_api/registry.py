"""Finds injectors: the built-in ones, then those of other packages."""

from __future__ import annotations

import functools
import importlib
import os

from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Refusal
from synthaccept.model import Speculation, Worker

GROUP = "synthaccept.injectors"


@functools.cache
def built_in() -> tuple[Injector, ...]:
    (folder, *_) = importlib.import_module(GROUP).__path__
    names = sorted(file[:-3] for file in os.listdir(folder) if file.endswith(".py") and not file.startswith("_"))
    return tuple(importlib.import_module(f"{GROUP}.{name}").INJECTOR for name in names)


@functools.cache
def third_party() -> tuple[Injector, ...]:
    """Slow, since it scans every installed package: ask only when the built-in ones have no answer."""
    from importlib.metadata import entry_points

    found = []
    for entry in entry_points(group=GROUP):
        try:
            loaded = entry.load()
            found.append(loaded() if isinstance(loaded, type) else loaded)
        except Exception as error:
            raise Refusal(f"the injector {entry.value} failed to load: {error}", way_out="mend or remove it") from error
    return tuple(found)


def every() -> tuple[Injector, ...]:
    return built_in() + third_party()


@functools.cache
def find(name: str) -> Injector:
    """The injector for an engine or framework name."""
    for source in (built_in, third_party):
        for injector in source():
            if name.lower() in (injector.name, *injector.frameworks):
                return injector
    known = sorted(alias for injector in every() for alias in (injector.name, *injector.frameworks))
    raise Refusal(f"no injector knows the engine or framework {name!r}", way_out=f"known: {', '.join(known)}")


def default() -> Injector:
    return next(injector for injector in built_in() if injector.is_default)


@functools.cache
def variables() -> frozenset[str]:
    """The switch variables of all built-in engines."""
    return frozenset(name for injector in built_in() for name in injector.variables)


def injector_of(worker: Worker) -> Injector:
    try:
        return find(worker.engine)
    except Refusal as refusal:
        raise refusal.at(worker.locate(("args",))) from refusal


def speculation(worker: Worker) -> Speculation | None:
    found = injector_of(worker).speculation(worker)
    return found if found and (found.draft_length is None or found.draft_length > 0) else None
