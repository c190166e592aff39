"""What a rule is.

Each module in rules/ defines one as `RULE`, has that rule's name, and is found by a scan of the folder. Code that rules
share stands beside the folder, as wrong_length.py does.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.findings import Hit, RuleOutput

RULES_PACKAGE = "synthaccept.checking.rules"

Subject = TypeVar("Subject")
Check = Callable[[Subject], RuleOutput]


class Rule:
    """A kind of fault, and the functions that look for it. Each function takes one of the subjects of subjects.py."""

    def __init__(self, *, number: int, name: str, severity: Literal["error", "warning", "off"], summary: str) -> None:
        """`number` orders the listings, and a new rule takes the next one. Settings can change `severity`."""
        self.number = number
        self.name = name
        self.severity = severity
        self.summary = summary
        self.checks: dict[type, list[Check[Any]]] = {}

    def on(self, subject_type: type[Subject]) -> Callable[[Check[Subject]], Check[Subject]]:
        """Return a decorator that makes a function check each subject of this type."""

        def add(check: Check[Subject]) -> Check[Subject]:
            self.checks.setdefault(subject_type, []).append(check)
            return check

        return add


@functools.cache
def all_rules() -> tuple[Rule, ...]:
    rules = []
    for module in pkgutil.iter_modules(importlib.import_module(RULES_PACKAGE).__path__):
        rules.append(importlib.import_module(f"{RULES_PACKAGE}.{module.name}").RULE)
    return tuple(sorted(rules, key=lambda rule: rule.number))


def apply_rules(subject: object) -> Iterator[tuple[Rule, Hit | CannotTell]]:
    """Yield what each rule has to say about a subject."""
    for rule in all_rules():
        for check in rule.checks.get(type(subject), ()):
            for result in check(subject):
                yield rule, result
