"""An AL outside 1 to k + 1 stops the engine, or is clamped without a word."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, CheckedWorker, ForcedWorker
from synthaccept.checking.wrong_length import range_problem, wrong_length
from synthaccept.errors import Refusal
from synthaccept.formats.inferencex.launch import LENGTH
from synthaccept.values import number

RULE = Rule(
    number=1,
    name="al-out-of-range",
    severity="error",
    summary="An acceptance length that the worker's draft length cannot hold",
)


@RULE.on(ForcedWorker)
def generating_worker(forced: ForcedWorker) -> RuleOutput:
    problem = range_problem(forced.length, forced.draft_length)
    if not problem:
        return
    try:
        references = forced.reference_values()
    except Refusal:
        yield Hit(forced.place, problem)
    else:
        yield wrong_length(forced, problem, references)


@RULE.on(CheckedWorker)
def prefill_worker(checked: CheckedWorker) -> RuleOutput:
    """A prefill worker's length does not matter, unless its engine checks the range as it starts."""
    is_running_prefill = not checked.worker.generates and not checked.worker.idle
    if is_running_prefill and checked.injector.checks_range and checked.switch:
        problem = range_problem(checked.switch.length, checked.draft_length)
        if problem:
            yield Hit(checked.place, f"{problem}, so the prefill worker will not start; leave it real")


@RULE.on(CheckedCell)
def cells_length(checked: CheckedCell) -> RuleOutput:
    text = checked.cell.launch.text(LENGTH)
    if text is None:
        return
    length = number(text)
    # With a recipe, `generating_worker` reports a length below 1, and names the right one.
    if length is None or (length < 1 and not checked.launched):
        yield Hit(checked.cell.place(LENGTH), f"{LENGTH} is {text}, which is not a number of 1 or more")
