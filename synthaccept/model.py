"""What formats and injectors say to each other. Neither side knows the other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from synthaccept.errors import Place
from synthaccept.text import jsontext

SettingKey = tuple[str, ...]
"""A setting: `("env", NAME)`, `("args", NAME)`, or `("args", NAME, MEMBER)` inside a mapping or JSON text."""

PREFILL, DECODE, AGGREGATED = "prefill", "decode", "aggregated"

# The variables with which InferenceX's launchers ask for injection, and srtctl for an evaluation.
OPT_IN, LENGTH = "SYNTHETIC_ACCEPTANCE", "SYNTHETIC_ACCEPTANCE_LENGTH"
EVAL_ONLY, RUN_EVAL = "EVAL_ONLY", "RUN_EVAL"


class Change(NamedTuple):
    """Give a setting a value, or remove it with None."""

    key: SettingKey
    value: Any
    otherwise: Any = None
    """A value that means the same as removal, for a file that cannot remove the setting."""


class Shadowed(NamedTuple):
    """A value in the file that the worker never sees."""

    key: SettingKey
    value: Any
    place: Place
    by: str


class Worker(NamedTuple):
    """One role of a variant. Arguments keep their spelling, less `--`, in the order that the engine gets them."""

    name: str
    role: str
    engine: str
    args: Mapping[str, Any]
    env: Mapping[str, Any]
    locate: Callable[[SettingKey], Place]
    image: str | None = None
    idle: bool = False
    """The file describes this worker, but gives it no resources."""
    mangles_mappings: bool = False
    """A mapping among the flags reaches the engine as Python text."""
    shadowed: Callable[[], Iterable[Shadowed]] = tuple

    @property
    def generates(self) -> bool:
        return self.role != PREFILL and not self.idle

    def spellings(self, *names: str) -> list[str]:
        """The arguments present under these hyphenated names; the last one is in force."""
        return [key for key in self.args if key.replace("_", "-") in names]

    def arg(self, *names: str) -> Any:
        found = self.spellings(*names)
        return self.args[found[-1]] if found else None

    def key(self, *names: str) -> SettingKey:
        """The argument as it is spelled here, or the first name if it is absent."""
        return ("args", (self.spellings(*names) or names[:1])[-1])

    def without(self, *names: str) -> list[Change]:
        return [Change(("args", key), None) for key in self.spellings(*names)]

    def after(self, changes: list[Change]) -> Worker:
        args, env = (
            {
                name: value
                for name, value in {**old, **new_values(old, changes_in(changes, part))}.items()
                if value is not None
            }
            for part, old in (("args", self.args), ("env", self.env))
        )
        return self._replace(args=args, env=env)


class Variant(NamedTuple):
    """One job that a file can launch."""

    name: str
    workers: tuple[Worker, ...]
    models: tuple[str, ...] = ()
    """What the file calls the model, most trusted first."""
    accuracy: tuple[str, Place] | None = None
    """What makes this an accuracy run, and where."""
    partial: bool = False
    """Other variants build on this one, and may be the only ones to set a draft length."""
    doubts: tuple[tuple[str, Place], ...] = ()
    """What could not be resolved."""

    def label(self, worker: Worker) -> str:
        return f"{self.name}/{worker.name}" if self.name else worker.name


class Drafting(NamedTuple):
    """How drafts are made and verified, which chooses the curve. None is unknown."""

    method: str | None = None
    head: str | None = None
    sampler: str | None = None
    verifier: str | None = None


class Speculation(NamedTuple):
    key: SettingKey
    """The setting that gives the draft length, or else the one that turns speculation on."""
    draft_length: int | None
    drafting: Drafting


class Switch(NamedTuple):
    """The settings that force a worker, whole or not."""

    keys: tuple[SettingKey, ...]
    """The one that holds the value comes first."""
    length: Decimal | None
    fault: str | None = None


class Limit(NamedTuple):
    """A reason to doubt that a worker will run at the requested length."""

    effect: Literal["refuse", "warn", "unknown"]
    message: str
    key: SettingKey = ("image",)
    inferred: bool = False


def new_values(settings: Mapping[str, Any], changes: Iterable[Change]) -> dict[str, Any]:
    """The new value of each argument or variable that the changes name."""
    values: dict[str, Any] = {}
    members: dict[str, dict[str, Any]] = {}
    for (_, name, *member), value, _ in changes:
        if member:
            members.setdefault(name, {})[member[0]] = value
        else:
            values[name] = value
    for name, updates in members.items():
        old = settings[name]
        if isinstance(old, str):
            values[name] = jsontext.update(old, updates)
        else:
            merged = {**old, **updates}
            values[name] = {key: value for key, value in merged.items() if value is not None or key not in updates}
    return values


def changes_in(changes: Iterable[Change], name: str) -> list[Change]:
    return [change for change in changes if change.key[0] == name]
