"""The gap between a key and its `-nosynthetic` twin measures acceptance only if they differ in nothing else."""

from __future__ import annotations

from synthaccept.checking.cannot_tell import LONE_BASELINE
from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, CheckedKey
from synthaccept.formats.inferencex import master
from synthaccept.formats.inferencex.launch import OPT_IN
from synthaccept.formats.inferencex.master import RECIPE, TWIN_SUFFIX
from synthaccept.text import data

RULE = Rule(
    number=8,
    name="baseline-drift",
    severity="error",
    summary="A baseline that differs in more than acceptance, or is itself forced",
)

LONGEST_VALUE_SHOWN = 80


@RULE.on(CheckedKey)
def differs_from_its_key(twin: CheckedKey) -> RuleOutput:
    if not twin.key.endswith(TWIN_SUFFIX):
        return
    forced_key = twin.key.removesuffix(TWIN_SUFFIX)
    if forced_key not in twin.tree.data:
        yield LONE_BASELINE.at(twin.place, "the baseline has no forced key to be compared with")
        return

    expected = master.without_acceptance(twin.tree.data[forced_key])
    actual = master.without_acceptance(twin.tree.data[twin.key])
    for path in data.differences(expected, actual):
        name = path[-1] if path else "the entry"
        here = repr(data.get(actual, *path))[:LONGEST_VALUE_SHOWN]
        there = repr(data.get(expected, *path))[:LONGEST_VALUE_SHOWN]
        message = f"{name} is {here} here, but {there} in {forced_key}; refresh the twin with `synthaccept pair`"
        yield Hit(twin.tree.locate((twin.key, *path)), message)


@RULE.on(CheckedCell)
def is_itself_forced(checked: CheckedCell) -> RuleOutput:
    cell = checked.cell
    if not cell.key.endswith(TWIN_SUFFIX):
        return

    if cell.opted_in:
        yield Hit(cell.place(OPT_IN), "a baseline must not opt in; remove the setting")
    for setting in cell.engine_switches:
        yield Hit(cell.place(setting.name), f"a baseline must not set {setting.name}; remove it from both keys")
    if checked.launched:
        for place in checked.launched.switch_places():
            yield Hit(cell.place(RECIPE), f"this baseline's recipe is itself forced, at {place}; strip it")
