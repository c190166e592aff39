"""Finds the injectors, built in and from plug-ins, and asks a worker's own injector about it."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Iterable
from typing import NamedTuple

from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.model import ARGUMENTS, Speculation, Switch, Variant, Worker

BUILT_IN_PACKAGE = "synthaccept.injectors"
"""The name under which the repository's `injectors/` folder is installed."""
ENTRY_POINT_GROUP = "synthaccept.injectors"


class SpeculatingWorker(NamedTuple):
    """A worker, and how it speculates."""

    worker: Worker
    speculation: Speculation

    @property
    def draft_length(self) -> int | None:
        """None if the worker does not state it."""
        return self.speculation.draft_length

    @property
    def place(self) -> Place:
        """Where its draft length is stated, or else where its speculation is turned on."""
        return self.worker.locate(self.speculation.key)


def every() -> tuple[Injector, ...]:
    """Return all injectors. Every search for a server or a switch uses these, so that plug-ins get each check."""
    return _built_in() + _plug_ins()


def built_in_or_used(variants: Iterable[Variant]) -> tuple[Injector, ...]:
    """Return the built-in injectors and those of some variants' workers. Unlike `every`, this seldom loads plug-ins."""
    injectors = list(_built_in())
    for variant in variants:
        for worker in variant.workers:
            injector = named(worker.engine)
            if injector and injector not in injectors:
                injectors.append(injector)
    return tuple(injectors)


def is_plug_in(injector: Injector) -> bool:
    return injector not in _built_in()


@functools.cache
def named(name: str) -> Injector | None:
    """Return the injector for an engine or framework name, or None."""
    # Finding the plug-ins would add half to the time of an `inject`, so it waits until it is needed.
    for load_injectors in (_built_in, _plug_ins):
        for injector in load_injectors():
            if name.lower() in _names(injector):
                return injector
    return None


def find(name: str) -> Injector:
    """Return the injector for an engine or framework name, or refuse."""
    injector = named(name)
    if injector is None:
        known: list[str] = []
        for other in every():
            known += _names(other)
        way_out = f"known: {', '.join(sorted(known))}"
        raise Refusal(f"no injector knows the engine or framework {name!r}", way_out=way_out)
    return injector


def default() -> Injector:
    """Return the injector for a recipe that names no engine."""
    return next(injector for injector in _built_in() if injector.is_default)


@functools.cache
def variables() -> frozenset[str]:
    """Return the switch variables of all engines."""
    names: set[str] = set()
    for injector in every():
        names.update(injector.variables)
    return frozenset(names)


def injector_of(worker: Worker) -> Injector:
    try:
        return find(worker.engine)
    except Refusal as refusal:
        raise refusal.at(worker.locate(ARGUMENTS)) from refusal


def switch_of(worker: Worker) -> Switch | None:
    """Return the worker's switch, or None if no part of one is set."""
    return injector_of(worker).switch(worker)


def speculation(worker: Worker) -> Speculation | None:
    """Return how a worker speculates, or None if it does not. A draft length of 0 is no speculation."""
    stated = injector_of(worker).speculation(worker)
    if stated is None or (stated.draft_length is not None and stated.draft_length <= 0):
        return None
    return stated


def speculating_workers(variant: Variant) -> list[SpeculatingWorker]:
    """Return the workers of a variant that speculate."""
    all_speculating = []
    for worker in variant.workers:
        how = speculation(worker)
        if how:
            all_speculating.append(SpeculatingWorker(worker, how))
    return all_speculating


def verifying_workers(variant: Variant) -> list[SpeculatingWorker]:
    """Return the workers of a variant that speculate and verify drafts. They decide its acceptance length."""
    generating = tuple(worker for worker in variant.workers if worker.generates)
    return speculating_workers(variant._replace(workers=generating))


def _names(injector: Injector) -> tuple[str, ...]:
    return (injector.name, *injector.frameworks)


@functools.cache
def _built_in() -> tuple[Injector, ...]:
    folder = importlib.import_module(BUILT_IN_PACKAGE).__path__[0]
    injectors = []
    for file in sorted(os.listdir(folder)):
        if file.endswith(".py") and not file.startswith("_"):
            module = importlib.import_module(f"{BUILT_IN_PACKAGE}.{file.removesuffix('.py')}")
            injectors.append(module.INJECTOR)
    return tuple(injectors)


@functools.cache
def _plug_ins() -> tuple[Injector, ...]:
    """Load the injectors that other packages register. One that fails is a refusal, as its switch would go unseen."""
    from importlib.metadata import entry_points

    injectors = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            injectors.append(_as_injector(entry.load()))
        except Exception as error:
            raise Refusal(f"the injector {entry.value} failed to load: {error}", way_out="mend or remove it") from error
    return tuple(injectors)


def _as_injector(loaded: object) -> Injector:
    """Return the injector that an entry point names, as a class or as an instance."""
    if isinstance(loaded, type):
        loaded = loaded()
    if not isinstance(loaded, Injector) or not hasattr(loaded, "name"):
        raise TypeError("it is not an Injector with a name")
    return loaded
