"""A key's cells are drawn as one curve, which must not mix forced points with real ones."""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedKey

RULE = Rule(
    number=10,
    name="partial-opt-in",
    severity="warning",
    summary="A forced key with some speculative cells left real",
)


@RULE.on(CheckedKey)
def cell_left_real(checked: CheckedKey) -> RuleOutput:
    if not checked.is_forced:
        return
    for cell in checked.cells:
        if cell.speculative and not cell.opted_in:
            message = "this cell runs real while others of its key are forced; opt it in with `synthaccept pair`"
            yield Hit(cell.place(), message)
