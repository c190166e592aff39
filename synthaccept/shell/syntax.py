"""The statements and words of a script, as parser.py and words.py make them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from synthaccept.errors import Place
from synthaccept.shell.code import Code
from synthaccept.shell.values import Origin, Text


class Span(NamedTuple):
    """A part of some code."""

    code: Code
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.code.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.code.place(self.start)

    @property
    def origin(self) -> Origin | None:
        return self.code.origin(self.start, self.end)


# The parts of a word.


class Literal(NamedTuple):
    text: Text
    is_quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${name[subscript] operator operand}`. The prefix is `#` or `!`."""

    name: str
    is_quoted: bool
    origin: Origin | None
    prefix: str = ""
    subscript: Word | None = None
    operator: str = ""
    operands: tuple[Word, ...] = ()


class Substitution(NamedTuple):
    """`$(commands)`."""

    body: Statement
    is_quoted: bool


class Calculation(NamedTuple):
    """`$((expression))`."""

    expression: Word
    is_quoted: bool


WordPart = Literal | Parameter | Substitution | Calculation


class Word(NamedTuple):
    parts: tuple[WordPart, ...]
    span: Span
    constant: Text | None = None
    """Its value, if it expands nothing."""


class Assignment(NamedTuple):
    """`name=value`, `name[subscript]=value` or `name=(items)`, or any of them with `+=`."""

    name: str
    subscript: Word | None
    appends: bool
    value: Word | list[Word]
    span: Span
    origin: Origin | None


class Redirect(NamedTuple):
    operator: str
    """Such as `>`, `2>&` or `<<`. It is `<<` for a here-string too."""
    target: Word
    """The file, or the text of a here-document."""


class CommandParts(NamedTuple):
    assignments: list[Assignment]
    words: list[Word | Assignment]
    """Only `export` and its kin have assignments among their words."""
    redirects: list[Redirect]


# Statements.


@dataclass(eq=False)
class Statement:
    span: Span


@dataclass(eq=False)
class Command(Statement):
    """A simple command. Its words are read when it is first reached."""

    read: Callable[[], CommandParts]
    trailing: list[CommandParts] = field(default_factory=list)
    """The redirections that follow it, and any words among them."""

    @functools.cached_property
    def parts(self) -> CommandParts:
        parts = self.read()
        for more in self.trailing:
            parts.words.extend(more.words)
            parts.redirects.extend(more.redirects)
        return parts


@dataclass(eq=False)
class Redirected(Statement):
    """A compound statement with redirections."""

    body: Statement
    redirects: list[Redirect]


@dataclass(eq=False)
class Block(Statement):
    """Statements in sequence. They are read when the block is first reached."""

    read: Callable[[], list[Statement]]

    @functools.cached_property
    def statements(self) -> list[Statement]:
        return self.read()


@dataclass(eq=False)
class Deferred(Statement):
    """One statement of a block. It is read only if it is not passed over."""

    read: Callable[[], Statement]

    @functools.cached_property
    def statement(self) -> Statement:
        return self.read()


@dataclass(eq=False)
class Subshell(Statement):
    body: Statement
    in_background: bool = False


@dataclass(eq=False)
class Pipeline(Statement):
    commands: list[Statement]


@dataclass(eq=False)
class Not(Statement):
    body: Statement


@dataclass(eq=False)
class AndOr(Statement):
    left: Statement
    is_and: bool
    right: Statement


@dataclass(eq=False)
class If(Statement):
    condition: Statement
    then: Statement
    otherwise: Statement | None


class CaseItem(NamedTuple):
    patterns: list[Word]
    body: Statement


@dataclass(eq=False)
class Case(Statement):
    subject: Word
    items: list[CaseItem]


@dataclass(eq=False)
class For(Statement):
    name: str
    words: list[Word] | None
    """None stands for the positional parameters."""
    body: Statement


@dataclass(eq=False)
class While(Statement):
    condition: Statement
    body: Statement
    step: Statement | None = None
    """The third expression of `for ((...))`."""


@dataclass(eq=False)
class Function(Statement):
    name: str
    body: Statement


@dataclass(eq=False)
class Arithmetic(Statement):
    """`((expression))`."""

    expression: Word


@dataclass(eq=False)
class Conditional(Statement):
    """`[[ words ]]`."""

    words: list[Word]
