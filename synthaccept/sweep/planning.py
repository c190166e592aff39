"""Turns a plan into jobs, each with its own complete recipe, and writes them to a run folder."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.engine_api.registry import injector_of
from synthaccept.errors import Impossible, Place, Refusal, reworded
from synthaccept.forcing.decision import Decision
from synthaccept.formats.document import MAX_VARIANTS
from synthaccept.formats.srtslurm.resolved import misplaced
from synthaccept.runs import templates
from synthaccept.runs.folder import BASELINE, FORMAT, OFF, SYNTHETIC, ArmKind, Job, RunFolder, as_text, checksum
from synthaccept.runs.templates import ServerTemplate, Template, digest, leader, with_draft_length
from synthaccept.sweep import planfile
from synthaccept.sweep.planfile import Plan, Source
from synthaccept.text import data
from synthaccept.text.data import get
from synthaccept.values import plain, whole

PLAN_KEYS = {
    "--al": "the plan's acceptance_lengths",
    "--force": "--set force=true",
    "--framework": "the framework",
    "--model": "the plan's model",
    "--reference": "the plan's reference",
}


class Planned(NamedTuple):
    jobs: list[Job]
    skipped: list[str]
    messages: list[str]


def plan(target: str, folder: RunFolder, overrides: Mapping[str, Any]) -> Planned:
    with reworded(PLAN_KEYS):
        planner = _Planner(planfile.read(target, overrides))
    jobs = [job for job, _ in planner.jobs.values()]
    if not any(job.arm == SYNTHETIC for job in jobs) and (planner.plan.lengths != [] or not jobs):
        reasons = "\n  ".join(planner.skipped[:10])
        raise Refusal("the plan has no job that can be forced", Place(target), reasons or "give a draft length above 0")
    with files.refusing("write", folder.path):
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.locked():
            earlier = folder.settings() if folder.index.exists() else {}
            written = dict.fromkeys(earlier.get("retired", []) + earlier.get("jobs", []))
            for job, text in planner.jobs.values():
                folder.home(job).mkdir(parents=True, exist_ok=True)
                for name, content in ((job.file, text), ("job.json", as_text(dataclasses.asdict(job)))):
                    path = folder.home(job) / name
                    if job.name not in written:  # nothing reads it until the index names it
                        path.write_text(content, encoding="utf-8")
                    elif not path.exists() or path.read_bytes() != content.encode():  # new labels, or an edit
                        files.write({str(path): content})
            retired = [name for name in written if name not in planner.jobs]
            index = {"format": FORMAT, "srtctl_args": planner.plan.srtctl_args, "jobs": list(planner.jobs)}
            files.write({str(folder.index): as_text(index | {"retired": retired})})
    return Planned(jobs, planner.skipped, [*dict.fromkeys(planner.messages), *folder.left_running()])


class _Planner:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.skipped = plan, list(plan.skipped)
        self.messages = list(plan.messages)
        self.jobs: dict[str, tuple[Job, str]] = {}
        arms = 1 + (1 if plan.lengths is None else len(plan.lengths))
        count = len(plan.sources) * plan.repeats * sum(1 if k == 0 else arms for k in plan.draft_lengths)
        if count > MAX_VARIANTS:
            raise Refusal(f"the plan has {count:,} jobs, above the limit of {MAX_VARIANTS:,}", way_out="split it")
        names: dict[str, dict[str, None]] = {}
        for source in plan.sources:
            if not leader(source.template):
                self.skipped.append(f"{source.template.name}: no generating worker speculates")
                continue
            # Recipes are often copied with their name, and the report must not match points across them.
            namesakes = names.setdefault(source.template.name, {})
            content = digest(source.template.content)
            if content in namesakes and source.cell:
                self.messages.append(
                    f"warning: {source.cell}: an earlier cell has the same recipe, and shares its jobs"
                )
            namesakes[content] = None
            number = list(namesakes).index(content)
            self._source(source, source.template.name + (f"-{number + 1}" if number else ""))

    def _source(self, source: Source, topology: str) -> None:
        template, lead = source.template, leader(source.template)
        assert lead
        for worker in template.variant.workers:
            if injector_of(worker).switch(worker):
                raise Refusal("the plan sets a switch itself", worker.locate(("args",)), "use acceptance_lengths")
        for cause, _ in () if source.request.force else misplaced(template.content):
            raise Refusal(cause, lead[0].locate(("args",)), "mend the name, or pass --force")
        if self.plan.metrics or isinstance(template, ServerTemplate):
            exposed = {w.name: injector_of(w).expose_metrics(w) for w in template.variant.workers if w.generates}
            template = template.after(exposed).scraped()
        if advice := template.lacks_evidence(lead[0]):
            self.messages.append(f"warning: {topology}: the job may give verify no evidence; {advice}")
        for k in self.plan.draft_lengths:
            real = template if k is None else with_draft_length(template, k)
            self._add(source, topology, real, OFF if k == 0 else BASELINE, Decision())
            own = source.request.length if k in (None, lead[1].draft_length) else None
            for length in () if k == 0 else [own] if self.plan.lengths is None else self.plan.lengths:
                try:
                    self._add(source, topology, *self._forced(source, real, length))
                except Impossible as refusal:
                    self.skipped.append(f"{topology}: {refusal.cause}")

    def _forced(self, source: Source, real: Template, length: Decimal | None) -> tuple[Template, ArmKind, Decision]:
        decision = Decision()
        variant = real.variant._replace(models=(*real.variant.models, *source.models))
        decision.force(variant, source.request._replace(length=length))
        forced = real.after(decision.changes)
        decision.confirm([real.variant], [forced.variant])
        undo = Decision(decision.forced)
        undo.strip(forced.variant)
        for path in data.differences(forced.after(undo.changes).meaning(), real.meaning()):
            raise Refusal(f"the arms of {real.name} would differ in {data.dotted(path)}, and not in acceptance alone")
        # Other lengths than the reference are the point of that axis.
        self.messages += [
            line for line in decision.messages if not (self.plan.lengths and "the reference value" in line)
        ]
        return forced, SYNTHETIC, decision

    def _add(self, source: Source, topology: str, template: Template, arm: ArmKind, decision: Decision) -> None:
        lead, generating = leader(template), next(w for w in source.template.variant.workers if w.generates)
        forced = decision.forced.get(lead[0].name) if lead else None
        k = lead[1].draft_length if lead else 0
        label = f"al{plain(Decimal(str(forced.length)))}" if forced else arm
        prefill, decode = template.gpus() or (None, None)
        models = [source.request.model, *template.variant.models, *source.models]
        launcher = [self.plan.srtctl_args] if self.plan.srtctl_args else []  # a set-up script changes what runs
        for repeat in range(1, self.plan.repeats + 1):
            parts = [re.sub(r"[^\w.-]+", "-", template.name, flags=re.ASCII).strip(".-")[:100] or "job"]
            parts += [f"k{k}"] * bool(k) + [label] + [f"r{repeat}"] * (repeat > 1)
            name = "-".join([*parts, digest([template.content, repeat, *launcher])])
            text = template.text(name, decision.forced)
            job = Job(
                name=name,
                arm=arm,
                acceptance_length=forced.length if forced else None,
                source=forced.source if forced else None,
                draft_length=k,
                repeat=repeat,
                topology=topology,
                prefill_gpus=prefill,
                decode_gpus=decode,
                model=next(filter(None, models), None),
                engine=generating.engine,
                drafting=lead[1].drafting._asdict() if lead else {},
                thinking=source.request.thinking,
                isl=whole(get(template.content, "benchmark", "isl")),
                osl=whole(get(template.content, "benchmark", "osl")),
                concurrencies=templates.concurrencies(template),
                file=template.file,
                checksum=checksum(text),
            )
            self.jobs.setdefault(name, (job, text))
