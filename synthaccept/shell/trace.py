"""What the caller of the interpreter looks for, and what it gets back for one path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from synthaccept.errors import Place
from synthaccept.shell.machine import written_file
from synthaccept.shell.questions import Answers, Question
from synthaccept.shell.state import Variable
from synthaccept.shell.syntax import Command, Span, Statement
from synthaccept.shell.values import Origin, Text


class Observer(Protocol):
    """All that the interpreter needs to be told about the world."""

    def matters(self, text: str) -> bool:
        """Return whether a text is that of a command to record, or of a statement to follow."""

    def stands_for_itself(self, function: str, text: str) -> bool:
        """Return whether a call of a function is recorded like a program's, and is not followed."""

    def passed_on(self, words: Sequence[Text], environment: dict[str, Variable]) -> dict[str, Variable]:
        """Return the variables that a program gets if some words, such as `srun` or `env A=1`, stand before it."""

    def sourced(self, path: Text, folder: Text) -> Statement | None:
        """Return the statements of the file that `source` names in a working folder, or None if it is not at hand."""


class Call(NamedTuple):
    """A program that a path may start."""

    command: Command
    words: list[Text]
    environment: dict[str, Variable]
    stdin: Text | None
    outer_words: list[Text]
    """The wrappers of each `bash -c` that it stands in."""
    question: Question | None
    """It bears on whether the program is started at all."""
    variables: dict[str, Variable]
    after_failure: bool
    """The command that was chosen to fail has been run."""

    def file(self, path: Text) -> Text | None:
        """Return the text of a file, if the script has written it by now."""
        return written_file(self.variables, path)


class Gap(NamedTuple):
    """A command that was not followed, and that may do anything."""

    reason: str
    place: Place
    hint: str
    """What is known of its text."""
    calls_before: int
    question: Question | None
    is_eval: bool


@dataclass
class Trace:
    """What one path through a script does."""

    answers: Answers
    calls: list[Call] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    assigned: list[tuple[str, Variable]] = field(default_factory=list)
    """Each assignment whose name or value matters."""
    exports: list[tuple[str, Origin]] = field(default_factory=list)
    """Each `export NAME` that has no value."""
    inert: list[Span] = field(default_factory=list)
    """The commands that only printed to the terminal, or unset a variable."""
    sourced: list[Statement] = field(default_factory=list)
    inputs_read: set[str] = field(default_factory=set)
    failed_at: Place | None = None
    """The command of the script's own text that led to the one which was chosen to fail."""
    goes_on_after_failure: bool = False
    """The script may reach its end with success, although the command that was chosen to fail has been run."""
