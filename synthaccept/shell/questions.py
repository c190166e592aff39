"""What a script leaves open, and the answers that make one path through it.

A test of an input is answered by the earlier answers if they allow only one outcome. Thus no path has both
`CONC<=8` and `CONC>16`.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

IS_SET = "is set"
NUMBER_COMPARISONS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITES = {"=": "!=", "==": "!=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
INTEGER = r"\s*[-+]?\d{1,18}\s*"
LONGEST_WORDING = 40
ANY_OTHER_VALUES = ("\0one", "\0another")


@dataclass(frozen=True)
class InputTest:
    """A comparison of an input, which is a variable or argument that the script gets from its caller."""

    name: str
    """The output of a program counts as an input too. Its name is then followed by a line that tells it from others."""
    comparison: str
    """IS_SET, `=` for text, or one of NUMBER_COMPARISONS."""
    literal: str = ""
    default: str = ""
    """What is compared if the input is empty, as in `${NAME:-default}`."""

    def outcome(self, value: str | None) -> bool | None:
        """Return the outcome for a value of the input, or None if the test needs a number and that is none."""
        if self.comparison == IS_SET:
            return value is not None
        text = value or self.default
        if self.comparison == "=":
            return text == self.literal
        if not re.fullmatch(INTEGER, text):
            return None
        return bool(NUMBER_COMPARISONS[self.comparison](int(text), int(self.literal)))

    def worded(self, answer: bool) -> str:
        name = self.name.partition("\n")[0]
        if name.isdigit() or name == "#":
            name = f"${name}"

        if self.comparison == IS_SET:
            return f"{name} is set" if answer else f"{name} is unset"
        comparison = self.comparison.replace("==", "=") if answer else OPPOSITES[self.comparison]
        return name + comparison + (self.literal or "''")


@dataclass(frozen=True)
class Outcome:
    """Whether a command succeeds, where nothing in the script decides that."""

    key: object
    """What tells it from all other outcomes."""
    text: str = field(compare=False)

    def worded(self, answer: bool) -> str:
        text = " ".join(self.text.split())[:LONGEST_WORDING]
        return text if answer else f"not {text}"


@dataclass(frozen=True)
class Default:
    """An input is not given, so that its default holds. This is assumed once a value that matters needs it."""

    name: str


@dataclass(frozen=True)
class Follow:
    """The statements that assign a variable are followed, although nothing in their text seems to matter."""

    name: str


Condition = InputTest | Outcome
"""A path forks on these."""
Question = Condition | Default | Follow


@dataclass(frozen=True)
class Undecided:
    """The status of a command that may succeed or fail."""

    question: Question | None
    """An answer to it brings the decision nearer. None if nothing does."""


Status = bool | Undecided


class Answers:
    """The answers that make one path."""

    def __init__(self, given: Mapping[Question, bool] | None = None) -> None:
        self.given = dict(given or {})
        self.value = functools.cache(self._value)
        self._tests: dict[str, dict[InputTest, bool]] = {}
        for question, answer in self.given.items():
            if isinstance(question, InputTest):
                self._tests.setdefault(question.name, {})[question] = answer
            elif isinstance(question, Default):
                self._tests.setdefault(question.name, {})[InputTest(question.name, IS_SET)] = False

    def next(self, questions: Iterable[Question | None]) -> list[Answers]:
        """Return the paths that go one step further with some questions. There are none if all are answered.

        Defaults are assumed last, since a fork may show that an input is given.
        """
        unanswered = [question for question in questions if question and question not in self.given]
        to_follow = [question for question in unanswered if isinstance(question, Follow)]
        forks = [question for question in unanswered if isinstance(question, Condition)]
        if forks and not to_follow:
            return [Answers({**self.given, forks[0]: answer}) for answer in (True, False)]
        if unanswered:
            return [Answers(self.given | dict.fromkeys(to_follow or unanswered, True))]
        return []

    def names(self) -> list[str]:
        """Return the variables that have been asked about."""
        return [question.name.partition("\n")[0] for question in self.given if not isinstance(question, Outcome)]

    def status(self, question: Question) -> Status:
        if question in self.given:
            return self.given[question]
        if isinstance(question, InputTest) and question.name in self._tests:
            outcomes = {question.outcome(value) for value in self._possible_values(question)} - {None}
            if len(outcomes) < 2:
                return True in outcomes
        return Undecided(question)

    def _value(self, name: str, default: str = "") -> str | None:
        """Return the value of `${name:-default}`, if the answers leave only one."""
        if name not in self._tests:
            return None
        values = {value or default for value in self._possible_values(InputTest(name, "=", default))}
        if len(values) == 1:
            return values.pop()
        return None

    def may_be_unset(self, name: str) -> bool:
        return name not in self._tests or None in self._possible_values(InputTest(name, IS_SET))

    def fit(self, inputs: Mapping[str, str]) -> bool | None:
        """Return whether this path can be taken with some inputs, or None if it must be followed with them to know."""
        fits = True
        for question, answer in self.given.items():
            if isinstance(question, InputTest) and question.name in inputs:
                fits = fits and bool(question.outcome(inputs[question.name])) == answer
            elif isinstance(question, Outcome) or (isinstance(question, Default) and inputs.get(question.name)):
                return None
        return fits

    def _possible_values(self, test: InputTest) -> set[str | None]:
        """Return values of an input that fit the answers. They stand for all that any of its tests can tell apart."""
        answered = self._tests[test.name]
        possible = set()
        for value in {None, "", *ANY_OTHER_VALUES, *_values_around([test, *answered])}:
            if all(earlier.outcome(value) == answer for earlier, answer in answered.items()):
                possible.add(value)
        return possible


def negated(status: Status) -> Status:
    if isinstance(status, Undecided):
        return status
    return not status


def _values_around(tests: list[InputTest]) -> Iterator[str]:
    for test in tests:
        yield test.literal
        if re.fullmatch(INTEGER, test.literal):
            for distance in (-2, -1, 1, 2):
                yield str(int(test.literal) + distance)
