"""What jobs are made from: a complete recipe, or a server command. Edits give a new template."""

from __future__ import annotations

import functools
import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import yaml

from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Place, Refusal
from synthaccept.forcing.decision import Decision
from synthaccept.formats import record
from synthaccept.formats.command import Command
from synthaccept.formats.srtslurm import resolved as jobs
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import Change, Speculation, Variant, Worker
from synthaccept.runs.folder import checksum
from synthaccept.text import data
from synthaccept.text.data import DataPath, get
from synthaccept.text.shelltext import ASSIGNMENT
from synthaccept.text.yamlstyle import flow
from synthaccept.values import whole


class Template(Protocol):
    name: str
    file: str
    content: dict[str, Any]
    variant: Variant

    def after(self, changes: Mapping[str, list[Change]]) -> Template: ...

    def scraped(self) -> Template:
        """With metrics gathered during the run."""

    def lacks_evidence(self, worker: Worker) -> str | None:
        """What to do, if neither the generating worker's log nor its metrics will show its acceptance."""

    def meaning(self) -> Any:
        """What it launches, in a form that is equal for equal jobs."""

    def gpus(self) -> tuple[int, int] | None: ...

    def text(self, name: str, forced: dict[str, record.Forced]) -> str: ...


def concurrencies(template: Template) -> list[int]:
    """Those that leave a result file each. srtctl's other benchmarks keep their results in other forms."""
    if get(template.content, "benchmark", "type") not in (None, "sa-bench"):
        return []
    listed = get(template.content, "benchmark", "concurrencies")
    return [n for item in (listed if isinstance(listed, list) else str(listed).split("x")) if (n := whole(item))]


def is_variable(dotted: str) -> bool:
    return dotted.rpartition(".")[0].endswith(("env", "environment"))


def with_values(content: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = data.copied(content)
    for dotted, value in values.items():
        path, rest = list[str](), str(dotted)
        while "." in rest and rest not in data.mapping_at(result, *path):  # a flag's own name may hold a dot
            step, _, rest = rest.partition(".")
            path.append(step)
            if not isinstance(get(result, *path), dict | None):
                raise Refusal(f"cannot set {dotted}: {'.'.join(path)} is not a mapping", way_out="set that as a whole")
        if value is None:
            data.drop(result, (*path, rest))
        else:
            needs_text = is_variable(str(dotted)) and not isinstance(value, str)
            data.put(result, (*path, rest), flow(value) if needs_text else value)
    return result


class _Dumper(yaml.CSafeDumper):
    """srtctl reads YAML 1.1, so PyYAML must choose the quotes."""


_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str(text)))


class RecipeTemplate:
    file = "recipe.yaml"

    def __init__(self, content: jobs.RecipeData, locate: Callable[[DataPath], Place]) -> None:
        self.content, self._locate, self.name = content, locate, str(content.get("name"))
        self.variant = jobs.variant("", content, locate)

    def after(self, changes: Mapping[str, list[Change]]) -> RecipeTemplate:
        return RecipeTemplate(jobs.applied(self.content, jobs.settings(self.content, changes)), self._locate)

    def changed(self, values: Mapping[str, Any]) -> RecipeTemplate:
        return RecipeTemplate(with_values(self.content, values), self._locate)

    def scraped(self) -> RecipeTemplate:
        return self.changed({"observability.scrape_metrics": True})  # `enabled` would turn on debug logs too

    def lacks_evidence(self, worker: Worker) -> str | None:
        injector = injector_of(worker)
        if injector.logs_acceptance(worker):
            return None
        by_hand = f"by hand, {injector.evidence_advice}"
        if not any(get(self.content, "observability", key) for key in ("enabled", "scrape_metrics")):
            return f"plan with `--set metrics=true` (not on srt-slurm v1.0.31); {by_hand}"
        # v1.0.68 scrapes /metrics: of each worker's leader under Dynamo, and otherwise of the frontend alone.
        frontend, usual = get(self.content, "frontend", "type") or "dynamo", injector.metrics_path == "/metrics"
        if frontend == "dynamo":
            return None if usual or get(self.content, "backend", "publish_events_and_metrics") else by_hand
        return f"srtctl scrapes only the frontend; {by_hand}"

    def meaning(self) -> Any:
        return data.lean(self.content)

    def gpus(self) -> tuple[int, int] | None:
        return jobs.gpus(self.content)

    def text(self, name: str, forced: dict[str, record.Forced]) -> str:
        text = yaml.dump(self.content | {"name": name}, Dumper=_Dumper, sort_keys=False, width=1 << 20)
        return record.write(text, forced, {})


class ServerTemplate:
    file = "command.json"

    def __init__(self, name: str, content: dict[str, Any]) -> None:
        server = content["server"]
        command = server["command"]
        try:
            argv = shlex.split(command.replace("\\\n", "")) if isinstance(command, str) else list(map(str, command))
        except ValueError as error:
            raise Refusal(f"cannot split the server's command: {error}", way_out="write it as a list") from error
        env = {str(key): str(value) for key, value in data.mapping_at(server, "env").items()}
        while argv and (assigned := re.fullmatch(ASSIGNMENT, argv[0])):  # as a shell takes `NAME=value server`
            env[assigned[1]], argv = assigned[2], argv[1:]
        self._command = Command(argv, env, server.get("framework"))
        self.name, self.variant = name, self._command.variant
        self.content = content | {"server": server | {"command": self._command.argv, "env": env}}

    def after(self, changes: Mapping[str, list[Change]]) -> ServerTemplate:
        command = self._command.after(changes.get(self._command.worker.name, []))
        server = self.content["server"] | {"command": command.argv, "env": command.env}
        return ServerTemplate(self.name, self.content | {"server": server})

    def scraped(self) -> ServerTemplate:
        return self  # the local launcher always records metrics

    def lacks_evidence(self, worker: Worker) -> str | None:
        return None

    def meaning(self) -> Any:
        # Not the words, since a flag that is put back goes last.
        return {"args": dict(self._command.worker.args), "env": self._command.env}

    def gpus(self) -> tuple[int, int] | None:
        return int(self.content["server"]["gpus"]), 0

    def text(self, name: str, forced: dict[str, record.Forced]) -> str:
        return json.dumps(self.content, indent=1) + "\n"


def stripped(template: Template, decision: Decision) -> Template:
    decision.strip(template.variant)
    return template.after(decision.changes)


def stripped_template(recipe: Recipe, variant: Variant) -> Template:
    records = {w.name: found for w in variant.workers if (found := recipe.records.get(variant.label(w)))}
    template = RecipeTemplate(recipe.complete(variant), functools.partial(recipe.locate, variant))
    return stripped(template, Decision(records))


def digest(content: object) -> str:
    """The order of keys is not content."""
    return checksum(json.dumps(json.loads(json.dumps(content, default=str, skipkeys=True)), sort_keys=True))


def with_draft_length(template: Template, k: int) -> Template:
    """Prefill follows only if it had the generating worker's draft length; some recipes keep it short on purpose."""
    lead = leader(template)
    assert lead
    changes: dict[str, list[Change]] = {}
    for worker, found in _speculating(template):
        if not k or worker.generates or found.draft_length == lead[1].draft_length:
            changes[worker.name] = injector_of(worker).draft(worker, k)
    edited = template.after(changes)
    now = leader(edited)
    if (now[1].draft_length if now else 0) != k:
        raise Refusal(f"cannot set the draft length to {k}", lead[0].locate(lead[1].key), "write one recipe for each")
    return edited


def leader(template: Template) -> tuple[Worker, Speculation] | None:
    return next(((worker, found) for worker, found in _speculating(template) if worker.generates), None)


def _speculating(template: Template) -> Iterator[tuple[Worker, Speculation]]:
    return ((worker, found) for worker in template.variant.workers if (found := speculation(worker)))
