"""What a rule gives back, and the finding that a user sees."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.fixes import Fix
from synthaccept.errors import Place, Refusal


class Hit(NamedTuple):
    """A fault that a rule has found. It becomes a finding unless the settings or a comment excuse it."""

    place: Place
    message: str
    fixes: tuple[Fix, ...] = ()
    """What `--fix` does about it, if it has one right answer."""
    mild: bool = False
    """It is a warning, whatever the severity of the rule's other findings."""

    @classmethod
    def from_refusal(cls, refusal: Refusal, fallback_place: Place) -> Hit:
        message = refusal.cause
        if refusal.way_out:
            message += f"; {refusal.way_out}"
        return cls(refusal.place or fallback_place, message)


RuleOutput = Iterator[Hit | CannotTell]


class Finding(NamedTuple):
    rule: str
    severity: str
    """One of "error", "warning" and "note"."""
    file: str
    line: int
    column: int
    message: str

    def as_json(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "file": self.file,
            "line": self.line,
            "column": self.column,
            "message": self.message,
        }
