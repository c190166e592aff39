"""Compares values of which parts may be unknown."""

from __future__ import annotations

import re
from collections.abc import Sequence

from synthaccept.shell.machine import Machine
from synthaccept.shell.patterns import Pattern
from synthaccept.shell.questions import INTEGER, NUMBER_COMPARISONS, InputTest, Outcome, Status, Undecided, negated
from synthaccept.shell.values import MASK, Text, Unknown

MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def of_strings(machine: Machine, left: Text, right: Text) -> Status:
    """Return whether two strings are equal."""
    if left.known is not None and right.known is not None:
        return left.known == right.known
    if left.known is not None:
        left, right = right, left
    if right.known is None:
        return unsettled(machine, left, "=", right)

    # As in `"x$A" = xyes`, known text around one unknown is taken off both sides.
    before = left.masked.partition(MASK)[0]
    after = left.masked.rpartition(MASK)[2]
    known_length = len(left.masked.replace(MASK, ""))
    if not (right.known.startswith(before) and right.known.endswith(after)) or known_length > len(right.known):
        return False

    unknown = _input(left.cut(len(before), len(left.shown) - len(after)))
    if unknown:
        literal = right.known[len(before) : len(right.known) - len(after)]
        if unknown.default and not literal:
            return False
        return machine.answers.status(InputTest(unknown.input, "=", literal, unknown.default))
    return unsettled(machine, left, "=", right)


def of_numbers(machine: Machine, comparison: str, left: Text, right: Text) -> Status:
    """`comparison` is `!=` or one of NUMBER_COMPARISONS. A test of what is no number fails."""
    known = [text.known for text in (left, right) if text.known is not None]
    if not all(re.fullmatch(INTEGER, text) for text in known):
        return False
    if comparison == "!=":
        return negated(of_numbers(machine, "==", left, right))
    if len(known) == 2:
        return bool(NUMBER_COMPARISONS[comparison](int(known[0]), int(known[1])))

    if left.known is not None:
        left, right, comparison = right, left, MIRRORED[comparison]
    unknown = _input(left)
    if unknown and known:
        return machine.answers.status(InputTest(unknown.input, comparison, str(int(known[0])), unknown.default))
    return unsettled(machine, left, comparison, right)


def with_pattern(machine: Machine, subject: Text, pattern: Pattern) -> Status:
    if pattern.is_plain:
        return of_strings(machine, subject, pattern.text)
    if pattern.glob is not None and (subject.known is not None or pattern.glob == "*"):
        return pattern.matches(subject.shown)
    return unsettled(machine, subject, "like", pattern.text)


def unsettled(machine: Machine, left: Text, relation: str, right: Text) -> Status:
    """Return the status of a test that cannot be worked out. The same test of the same values has the same outcome."""
    both = left + right
    if both.question:
        return Undecided(both.question)

    identities = tuple(unknown.input or unknown for unknown in both.unknowns)
    text = f"{left.shown} {relation} {right.shown}"
    return machine.answers.status(Outcome((text, identities), text))


def all_of(statuses: Sequence[Status]) -> Status:
    if False in statuses:
        return False
    return next((status for status in statuses if status is not True), True)


def any_of(statuses: Sequence[Status]) -> Status:
    return negated(all_of([negated(status) for status in statuses]))


def _input(text: Text) -> Unknown | None:
    unknown = text.sole_unknown
    if unknown and unknown.input and not unknown.is_list:
        return unknown
    return None
