"""What an engine's module provides. docs/engines.md walks through adding one."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from synthaccept.errors import Refusal
from synthaccept.model import Change, Limit, SettingKey, Speculation, Switch, Worker
from synthaccept.values import number

if TYPE_CHECKING:
    from synthaccept.engine_api.counts import Counts, Sample, ServerSetup


class Injector:
    """One engine. `speculation`, `switch` and `force` are required, and `strip` for a switch among the arguments."""

    name: str
    """As recipes spell it."""
    title: str
    frameworks: tuple[str, ...] = ()
    """Other names that `--framework` takes."""
    commands: tuple[str, ...] = ()
    """The words that start its server, such as `engine serve` or `-m engine.server`."""
    server_images = ""
    """A pattern for the images whose entry point is its server."""
    config_flags: tuple[str, ...] = ()
    """Flags that name a YAML file of further arguments."""
    variables: tuple[str, ...] = ()
    """Every environment variable of its switch."""
    switch_arguments: tuple[str, ...] = ()
    """The hyphenated names that mark its switch among arguments, for noticing one in text that is not understood."""
    is_default = False
    """A recipe that names no engine means this one."""
    checks_range = False
    """It will not start with a length that its own draft length cannot hold, even on prefill."""
    takes_json = False
    """Its speculation is one flag that must hold JSON."""

    def speculation(self, worker: Worker) -> Speculation | None:
        raise NotImplementedError

    def switch(self, worker: Worker) -> Switch | None:
        """The switch in force, or None if no part of it is set."""
        raise NotImplementedError

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        """Set the whole switch, and remove every other spelling of it."""
        raise NotImplementedError

    def overwritten(self, worker: Worker) -> dict[str, Any]:
        """The real settings that `force` replaces in a worker that is not yet forced, such as a value for off."""
        return {} if self.switch(worker) else {name: worker.env[name] for name in self.variables if name in worker.env}

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        return [
            Change(("env", name), overwritten.get(name))
            for name in self.variables
            if name in {**worker.env, **overwritten}
        ]

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        return []

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        """Set the draft length of a speculating worker; 0 turns speculation off."""
        raise Refusal(f"{self.title}'s draft length cannot be swept", way_out="write one recipe for each")

    # Reading back what the engine did.

    metric_prefixes: tuple[str, ...] = ()
    metric_detail_labels: tuple[str, ...] = ()
    """Labels that divide or repeat one rank's counts. All others tell ranks apart."""
    metrics_are_intervals = False
    """Its metrics cover the last interval, and not the server's life."""
    metrics_path = "/metrics"
    log_markers: tuple[bytes, ...] = ()
    """`read_log` is only given text that holds one of these."""
    evidence_advice = ""
    """The settings that make it leave evidence."""
    bench_command = ""
    """Its load generator, if that can load any OpenAI-compatible server. The local launcher fills in the fields."""
    quiet_env: Mapping[str, str] = {}
    """Variables that turn its usage statistics off."""

    def read_metrics(self, samples: Sequence[Sample], run: ServerSetup) -> Counts | None:
        return None

    def read_log(self, lines: bytes, run: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        """Count a chunk of whole lines. `memory` lasts from one chunk to the next of the same log."""
        return None

    def read_result(self, result: Mapping[str, Any]) -> Counts | None:
        return None

    def logs_acceptance(self, worker: Worker) -> bool:
        return False

    def expose_metrics(self, worker: Worker) -> list[Change]:
        return []


def mapping_argument(worker: Worker, name: str) -> dict[str, Any]:
    """An argument that holds a mapping, or one as JSON text."""
    value = worker.args[name]
    problem = "it must hold a mapping"
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        problem = str(error)
    if not isinstance(value, dict):
        cause = f"{name} cannot be read as a JSON object: {str(worker.args[name])[:80]!r}"
        raise Refusal(cause, worker.locate(("args", name)), problem)
    return {str(key): member for key, member in value.items()}


def switch_with_length(keys: Sequence[SettingKey], value: object, offset: int = 0) -> Switch:
    """A switch whose first key holds `value`, which is the acceptance length less `offset`."""
    parsed = number(value)
    if parsed is None:
        return Switch(tuple(keys), None, f"{keys[0][-1]} is {value!r}, which is not a number")
    return Switch(tuple(keys), parsed + offset)
