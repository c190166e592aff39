"""Rules about whether a switch, or an opt-in, acts where it should and nowhere else."""

from __future__ import annotations

import contextlib
import difflib
import re

from synthaccept.checking.subjects import Claim, Hit, Job, MasterCell, Results, Site, Unknown, rule
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import speculation
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex import master
from synthaccept.model import LENGTH, OPT_IN, RUN_EVAL, Change, Shadowed
from synthaccept.text import jsontext
from synthaccept.values import FALSE, TRUE, is_true, whole

INVALID = "a forced server's answers are invalid"


@rule("incomplete-switch", Site)
def half_switch(site: Site) -> Results:
    worker, switch = site.worker, site.switch
    if switch and switch.fault and (worker.generates or site.injector.checks_range) and not site.variant.partial:
        yield Hit(site.place, switch.fault)
    for name in sorted(registry.variables() & worker.env.keys()):
        if not isinstance(worker.env[name], str):
            yield Hit(
                worker.locate(("env", name)), f"{name} is a bare value, but an environment takes strings; quote it"
            )


@rule("incomplete-switch", Site)
def near_miss(site: Site) -> Results:
    worker, injector = site.worker, site.injector
    if site.switch or not site.speculation or not worker.generates:
        return
    for name in (name for name in worker.env if "ACC" in name.upper() and name not in registry.variables()):
        if close := difflib.get_close_matches(name.upper(), (*injector.variables, OPT_IN, LENGTH), 1, 0.85):
            advice = "only a launcher reads that" if close[0] in (OPT_IN, LENGTH) else f"write {close[0]}"
            yield Hit(worker.locate(("env", name)), f"{injector.title} ignores {name}, and runs real; {advice}")
    for name in worker.spellings(*injector.switch_arguments):
        yield Hit(
            worker.locate(("args", name)), f"{name} is no flag of its own; remove it, and use `synthaccept inject`"
        )


@rule("incomplete-switch", Job)
def wrong_worker(job: Job) -> Results:
    real = [site for site in job.sites if site.worker.generates and site.speculation and not site.switch]
    for site in real:
        for name in sorted(registry.variables() & site.worker.env.keys() - set(site.injector.variables))[:1]:
            message = f"{name} is another engine's switch, so this {site.injector.title} worker runs real"
            yield Hit(site.worker.locate(("env", name)), message)
    for site in job.sites if real else ():
        if site.switch and not site.worker.generates:
            yield Hit(
                site.place, f"the switch is on {site.worker.name}, but {real[0].worker.name} runs real", mild=True
            )


@rule("incomplete-switch", MasterCell)
def half_opt_in(subject: MasterCell) -> Results:
    opt_in = subject.cell.value(OPT_IN)
    if opt_in and opt_in.lower() not in TRUE + FALSE:
        yield Hit(subject.place(OPT_IN), f"{OPT_IN} is {opt_in}, which is neither true nor false")
    elif subject.cell.value(LENGTH) and not subject.cell.opted_in:
        yield Hit(subject.place(LENGTH), f"{LENGTH} does nothing without {OPT_IN}=true, so the cell runs real")
    for item in subject.cell.items:
        if item.name not in (OPT_IN, LENGTH) and re.match(r"synth\w*accept", item.name, re.IGNORECASE):
            message = f"{item.name!r} is not read; write {OPT_IN}=true and {LENGTH}=VALUE, with no spaces"
            yield Hit(subject.tree.locate(item.path), message)


@rule("invalid-config", MasterCell)
def unread_settings(subject: MasterCell) -> Results:
    for fault in subject.cell.malformed(subject.tree):
        yield Hit(fault.place or subject.place(), f"{fault.cause}; {fault.way_out}")
    if subject.launch and subject.launch.ignored:
        message = f"the recipe has no variants, so srtctl ignores :{subject.launch.ignored}; leave the selector out"
        yield Hit(subject.place(master.RECIPE), message, mild=True)
    for item in subject.cell.engine_switches:
        yield Unknown(subject.tree.locate(item.path), f"the cell sets an engine's switch itself; use {OPT_IN}=true")


@rule("invalid-config", Claim)
def refused_at_launch(claim: Claim) -> Results:
    """What else in a cell makes the hook refuse."""
    if claim.cell:
        tree, cell, *_ = claim.cell
        k, stated = claim.speculation.draft_length, cell.value("NUM_SPEC_TOKENS")
        if stated and k and whole(stated) != k:
            yield Hit(claim.cell.place("NUM_SPEC_TOKENS"), f"NUM_SPEC_TOKENS is {stated}, but the recipe drafts {k}")
        if (name := master.framework(tree, cell)) and registry.find(name) is not claim.site.injector:
            message = f"the framework is {name}, but the cell's recipe runs {claim.site.injector.title}"
            yield Hit(tree.locate((cell.path[0], "framework")), message)


@rule("nothing-to-force", Job)
def idle_switch(job: Job) -> Results:
    if not any(site.speculation and site.worker.generates for site in job.sites):
        for site in job.sites:
            if site.switch and not (site.variant.partial or site.variant.doubts):
                name = site.variant.name or "this recipe"
                yield Hit(site.place, f"no generating worker of {name} speculates; turn that on, or remove the switch")


@rule("nothing-to-force", MasterCell)
def idle_opt_in(subject: MasterCell) -> Results:
    cell, launch = subject.cell, subject.launch
    if launch:
        workers = (worker for variant in launch.variants for worker in variant.workers if worker.generates)
        if cell.opted_in and not any(map(speculation, workers)):
            yield Hit(subject.place(OPT_IN), f"no worker speculates in {launch.recipe.tree.file}; remove the opt-in")
    elif cell.opted_in and not cell.speculative:
        yield Hit(subject.place(OPT_IN), "the cell has no spec-decoding; set that, or remove the opt-in")
    elif cell.item(master.RECIPE):
        yield Unknown(subject.place(master.RECIPE), "the cell's recipe is not checked in")
    elif "srt-recipe" in cell.content:
        yield Unknown(subject.place(), "the cell names its recipe with srt-recipe, which is not followed")
    elif cell.speculative:
        yield Unknown(subject.place(), "the cell is launched by a script, not from a recipe")


@rule("shadowed-switch", Site)
def shadowed(site: Site) -> Results:
    worker, injector = site.worker, site.injector
    live = {key[:2] for key in site.switch.keys} if site.switch else set()
    # What `strip` would remove, but is not in force, is overridden by the engine's own rules of precedence.
    overridden = {change.key[:2]: change.key for change in reversed(injector.strip(worker, {}))}
    dead = [
        Shadowed(key, getattr(worker, key[0])[key[1]], worker.locate(full), "another spelling")
        for key, full in overridden.items()
        if key not in live
    ]
    for key, value, place, by in (*dead, *worker.shadowed()) if worker.generates else ():
        alone = worker._replace(args={}, env={}).after([Change(key, value)])
        with contextlib.suppress(Refusal):
            lost = injector.switch(alone)
            now = site.switch.length if site.switch else None
            differs = lost and (lost.length != now if lost.length else getattr(worker, key[0]).get(key[1]) != value)
            if differs:
                outcome = f"the worker runs at {now}" if now else "the worker runs real"
                yield Hit(place, f"this switch is overridden by {by}, and {outcome}; keep one setting")


@rule("shadowed-switch", Site)
def shadowed_member(site: Site) -> Results:
    for _, name, *member in site.switch.keys if site.switch and site.worker.generates else ():
        if member and isinstance(text := site.worker.args[name], str):
            values = {text[each.value_start : each.end] for each in jsontext.members(text) if each.name == member[0]}
            if len(values) > 1:
                message = f"{member[0]} stands twice in the JSON, and the later one wins; keep one"
                yield Hit(site.worker.locate(("args", name, *member)), message)


@rule("shadowed-switch", MasterCell)
def shadowed_setting(subject: MasterCell) -> Results:
    for item in subject.cell.items:
        if item.name in (OPT_IN, LENGTH) and item.value != (last := subject.cell.value(item.name)) and item.value:
            yield Hit(subject.tree.locate(item.path), f"a later {item.name}={last or ''} overrides this one; keep one")


@rule("forced-accuracy", Claim)
def accuracy_benchmark(claim: Claim) -> Results:
    if accuracy := claim.site.variant.accuracy:
        yield Hit(claim.place, f"{accuracy[0]} ({accuracy[1]}), and {INVALID}; run it real")


@rule("forced-accuracy", MasterCell)
def evaluation_recipe(subject: MasterCell) -> Results:
    for place in subject.evaluation.switches() if subject.evaluation else ():
        yield Hit(place, f"{subject.place(master.EVAL_RECIPE)} evaluates with this recipe, and {INVALID}; strip it")
    cell, launch = subject.cell, subject.launch
    if is_true(cell.value(RUN_EVAL)) and (cell.opted_in or cell.engine_switches or (launch and any(launch.switches()))):
        yield Hit(subject.place(RUN_EVAL), f"the evaluation would use the same server, and {INVALID}; run it apart")


@rule("baked-in", Site)
def baked_in(site: Site) -> Results:
    if site.switch:
        yield Hit(site.place, "a switch is written into the file; strip it, and inject at launch")
