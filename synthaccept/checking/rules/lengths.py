"""Rules about the value."""

from __future__ import annotations

import contextlib
import re

from synthaccept.checking.subjects import Claim, Hit, MasterCell, Results, Site, Unknown, rule
from synthaccept.curves import selection as curves
from synthaccept.curves.selection import ReferenceValue
from synthaccept.errors import Refusal
from synthaccept.model import LENGTH
from synthaccept.values import counted, number, plain

THINKING = {"on": ("1", "true", "enabled", "on"), "off": ("0", "false", "disabled", "off")}


def _out_of_range(site: Site, length: object) -> str | None:
    value, k = number(length), site.speculation.draft_length if site.speculation else None
    if value is None or (value >= 1 and (k is None or value <= k + 1)):
        return None
    if k is None:
        return f"acceptance length {plain(value)} is below 1"
    return f"acceptance length {plain(value)} is outside 1 to {k + 1}, the range of {counted(k, 'draft token')}"


@rule("al-out-of-range", Claim)
def generating_range(claim: Claim) -> Results:
    if problem := _out_of_range(claim.site, claim.length):
        cells = []
        with contextlib.suppress(Refusal):
            cells = claim.cells()
        yield _wrong(claim, problem, cells) if cells else Hit(claim.place, problem)


@rule("al-out-of-range", Site)
def prefill_range(site: Site) -> Results:
    strict = site.injector.checks_range and not (site.worker.generates or site.worker.idle)
    if strict and site.switch and (problem := _out_of_range(site, site.switch.length)):
        yield Hit(site.place, f"{problem}, so the prefill worker will not start; leave it real")


@rule("al-out-of-range", MasterCell)
def cell_range(subject: MasterCell) -> Results:
    text = subject.cell.value(LENGTH)
    value = number(text)
    if text and (value is None or (value < 1 and not subject.launch)):
        yield Hit(subject.place(LENGTH), f"{LENGTH} is {text}, which is not a number of 1 or more")


@rule("al-not-reference", Claim)
def reference(claim: Claim) -> Results:
    if _out_of_range(claim.site, claim.length):
        return
    try:
        cells = claim.cells()
        if claim.length is None:
            curves.choose(cells)
    except Refusal as refusal:
        if claim.length is None:
            yield Hit(claim.place, f"the look-up at launch will be refused: {refusal.cause}; set {LENGTH}")
        elif not claim.site.variant.partial:
            yield Unknown(claim.place, refusal.cause)
        return
    if claim.length is not None and claim.length not in (cell.length for cell in cells):
        yield _wrong(claim, f"acceptance length {plain(claim.length)} is not the reference value", cells)


def _wrong(claim: Claim, problem: str, cells: list[ReferenceValue]) -> Hit:
    right = cells[0]
    message = f"{problem}; the right one is {' or '.join(f'{plain(cell.length)} ({cell})' for cell in cells)}"
    twins = [cell for cell in curves.every_cell(claim.settings.curves) if cell.length == claim.length]
    origin = min(twins, key=lambda cell: _distance(cell, right), default=None)
    switch = claim.site.switch
    typed = number(claim.site.worker.env.get(switch.keys[0][1])) if switch and claim.place == claim.site.place else None
    if typed == right.length:
        message += f". {claim.site.injector.title} counts draft tokens only, so write the value minus one"
    elif origin:
        message += f". {plain(origin.length)} is the cell of {origin}"
    # The other mode's value may be what was meant, and then the settings are wrong and not the file.
    other_mode = origin is not None and origin._replace(thinking=right.thinking) == right
    return Hit(claim.place, message, claim.mend(right) if len(cells) == 1 and not other_mode else ())


def _distance(cell: ReferenceValue, right: ReferenceValue) -> tuple[object, ...]:
    """The likeliest slip changes one thing."""
    steps = (cell.curve != right.curve, cell.thinking != right.thinking, cell.draft_length != right.draft_length)
    return sum(steps), cell.curve.model != right.curve.model, abs(cell.draft_length - right.draft_length)


@rule("thinking-mode", Claim)
def thinking_mode(claim: Claim) -> Results:
    worker, opposite = claim.site.worker, THINKING["off" if claim.thinking == "on" else "on"]
    for part, settings in (("env", worker.env), ("args", worker.args)):
        for name, value in settings.items():
            if re.search(r"(default|enable)[-_]thinking", name, re.IGNORECASE) and str(value).lower() in opposite:
                message = f"{name} is {value}, but the reference value is for thinking {claim.thinking}"
                yield Hit(worker.locate((part, name)), f"{message}; make sure that the client asks for that mode")
