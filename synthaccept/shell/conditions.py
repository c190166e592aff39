"""The tests of `[ ]`, `test` and `[[ ]]`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from synthaccept.shell import comparisons
from synthaccept.shell.arithmetic import Calculator
from synthaccept.shell.expansion import Expander
from synthaccept.shell.machine import Machine
from synthaccept.shell.parameters import is_set
from synthaccept.shell.patterns import Pattern
from synthaccept.shell.questions import Status, Undecided, negated
from synthaccept.shell.syntax import Span, Word
from synthaccept.shell.values import EMPTY, Text, Unknown, joined

NUMBER_OPERATORS = {"-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}
BINARY_OPERATORS = ("=", "==", "!=", "=~", "<", ">", "-nt", "-ot", "-ef", *NUMBER_OPERATORS)
UNARY_OPERATOR = r"-[a-zA-Z]"


def of_test(machine: Machine, span: Span, words: Sequence[Text]) -> Status:
    """Return the status of `test` with some arguments."""
    lists = joined(word for word in words if word.is_list)
    if lists.question:  # a variable outside quotes may give no word at all
        return Undecided(lists.question)
    return _Test(machine, span, words).status()


def of_double_brackets(machine: Machine, expander: Expander, span: Span, words: Sequence[Word]) -> Status:
    return _DoubleBrackets(machine, span, [expander.pattern(word) for word in words], words).status()


class _Test:
    """Reads the words of a test from left to right. One that is malformed fails, as it does in bash."""

    AND = "-a"
    OR = "-o"

    def __init__(self, machine: Machine, span: Span, words: Sequence[Text]) -> None:
        self._machine = machine
        self._span = span
        self._words = words
        self._operators = [word.known for word in words]  # what each word is, if it is taken as an operator
        self._at = 0

    def status(self) -> Status:
        try:
            status = self._disjunction()
        except IndexError:
            return False
        return status if self._at == len(self._words) else False

    def _disjunction(self) -> Status:
        statuses = [self._conjunction()]
        while self._takes(self.OR):
            statuses.append(self._conjunction())
        return comparisons.any_of(statuses)

    def _conjunction(self) -> Status:
        statuses = [self._single()]
        while self._takes(self.AND):
            statuses.append(self._single())
        return comparisons.all_of(statuses)

    def _single(self) -> Status:
        start = self._at
        words_left = len(self._words) - start
        if words_left >= 3 and self._operators[start + 1] in BINARY_OPERATORS:
            self._at += 3
            return self._binary(start, self._words[start + 1].shown, start + 2)

        if words_left >= 2 and self._takes("!"):
            return negated(self._single())
        if words_left >= 2 and self._takes("("):
            status = self._disjunction()
            return status if self._takes(")") else False
        if words_left >= 2 and re.fullmatch(UNARY_OPERATOR, self._operators[start] or ""):
            self._at += 2
            return self._unary(self._words[start].shown, self._words[start + 1])

        self._at += 1
        return self._unary("-n", self._words[start])

    def _unary(self, operator: str, operand: Text) -> Status:
        if operator == "-z":
            return comparisons.of_strings(self._machine, operand, EMPTY)
        if operator == "-n":
            return negated(comparisons.of_strings(self._machine, operand, EMPTY))
        if operator == "-v" and operand.known and operand.known.isidentifier():
            return is_set(self._machine, operand.known, self._machine.variable(operand.known))
        return self._machine.outcome(self._span)

    def _binary(self, left: int, operator: str, right: int) -> Status:
        if operator in NUMBER_OPERATORS:
            return comparisons.of_numbers(self._machine, NUMBER_OPERATORS[operator], *map(self._number, (left, right)))
        if operator in ("=", "=="):
            return self._are_equal(left, right)
        if operator == "!=":
            return negated(self._are_equal(left, right))
        if operator == "=~":
            self._machine.assign_unknown("BASH_REMATCH", "comes from a regular expression", self._span.origin)
        return comparisons.unsettled(self._machine, self._words[left], operator, self._words[right])

    def _are_equal(self, left: int, right: int) -> Status:
        return comparisons.of_strings(self._machine, self._words[left], self._words[right])

    def _number(self, index: int) -> Text:
        return self._words[index]

    def _takes(self, operator: str) -> bool:
        if self._operators[self._at : self._at + 1] != [operator]:
            return False
        self._at += 1
        return True


class _DoubleBrackets(_Test):
    """Here an operator must be written out, `==` takes a pattern, and a number is an arithmetic expression."""

    AND = "&&"
    OR = "||"

    def __init__(self, machine: Machine, span: Span, expanded: list[Pattern], words: Sequence[Word]) -> None:
        super().__init__(machine, span, [pattern.text for pattern in expanded])
        self._patterns = expanded
        self._operators = [word.span.text for word in words]

    def _are_equal(self, left: int, right: int) -> Status:
        return comparisons.with_pattern(self._machine, self._words[left], self._patterns[right])

    def _number(self, index: int) -> Text:
        word = self._words[index]
        if word.known == "":
            return Text.of("0")
        if isinstance(word.sole_unknown, Unknown) or re.fullmatch(r"[1-9]\d*", word.shown):
            return word
        return Calculator(self._machine, self._span).value(word)
