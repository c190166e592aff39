"""Follows the commands that start a program: it is recorded, and what it prints or changes is mostly unknown."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

from synthaccept.shell import printing
from synthaccept.shell.assignments import Assigner
from synthaccept.shell.control import ControlFlow
from synthaccept.shell.limits import MAX_CALL_DEPTH, NotFollowed
from synthaccept.shell.machine import Machine
from synthaccept.shell.parser import parse_value
from synthaccept.shell.state import UNSET, Variable
from synthaccept.shell.syntax import Command, Span, Word
from synthaccept.shell.trace import Call, Gap, Observer, Trace
from synthaccept.shell.values import Text, Unknown, joined

SHELLS = ("sh", "bash", "dash", "zsh")
SCRIPT_OPTION = r"-[a-z]*c[a-z]*"
"""Matches a shell's `-c`, alone or among other letters, as in `-lc` and `-ce`."""
ONLY_READ_FILES = ("cat", "grep", "ls", "head", "tail", "wc", "diff", "chmod")
EVAL = "`eval` is not followed"
FROM_A_PROGRAM = "comes from another program"


def script_index(words: Sequence[str]) -> int | None:
    """Return the index of the word that a shell runs as its script, or None if there is no shell with `-c`."""
    has_shell = False
    has_option = False
    for index, word in enumerate(words):
        if has_option and not word.startswith("-"):  # further options, or `--`, may come before the script
            return index
        has_option = has_option or (has_shell and re.fullmatch(SCRIPT_OPTION, word) is not None)
        has_shell = has_shell or word.rpartition("/")[2] in SHELLS
    return None


def shell_options(words: Sequence[str]) -> list[Text]:
    """Return the options among the words that start a shell, as `set` takes them."""
    options: list[Text] = []
    for word in reversed(words):
        if word.rpartition("/")[2] in SHELLS:
            break
        if not word.startswith("--"):
            options.insert(0, Text.of(word))
    return options


class Programs(ControlFlow):
    """The interpreter builds on this."""

    def __init__(self, machine: Machine, observer: Observer, trace: Trace, failing: Command | None) -> None:
        super().__init__(machine)
        self._observer = observer
        self._trace = trace
        self._failing = failing
        self._assigner = Assigner(machine, self.expander)
        self._outer_words: list[Text] = []
        self._own_call: Command | None = None  # the last command of the script's own text, and not of a library's
        self._depth = 0

    def _run_program(self, command: Command, words: list[Text]) -> None:
        machine = self.machine
        name = words[0].shown.rpartition("/")[2]
        matters = self._matters([*words, self.stdin] if self.stdin else words)
        index = script_index([word.shown for word in words])
        if index is not None and (matters or not words[index].sole_unknown):
            self._run_shell(command, words, index)
            return

        if name == "tee" and self.stdin is not None:
            for word in command.parts.words[1:]:
                if isinstance(word, Word) and not word.span.text.startswith("-"):
                    machine.watch_file(word, self.stdin)
        output = self._printed(name, words[1:])
        if output is not None or name in ("echo", "printf"):
            machine.print(output or output_of_program(command.span, name, words[1:]))
            machine.state.status = True
            return

        if matters:
            self._record(command, words)
        elif name not in ONLY_READ_FILES:
            self._forget_changed_files(command.span, name, words[1:])
        if machine.state.output is not None:
            machine.print(output_of_program(command.span, name, words[1:]))

        machine.state.status = machine.outcome(command.span)
        if command is self._failing:
            machine.state.status = False
            machine.state.has_failed = True
            self._trace.failed_at = (self._own_call or command).span.place

    def _printed(self, name: str, arguments: list[Text]) -> Text | None:
        """Return what a program prints, if that is followed."""
        if name in printing.PRINTERS:
            return printing.PRINTERS[name](arguments)
        if name == "cat" and len(arguments) == 1 and arguments[0].shown != "-":
            return self.machine.file(arguments[0])
        if name == "cat" and len(arguments) < 2:
            return self.stdin
        if name == "tee" and self.stdin is not None:
            appends = any(argument.shown in ("-a", "--append") for argument in arguments)
            for path in arguments:
                if not path.shown.startswith("-"):
                    self.machine.write_file(path, self.stdin, appends)
            return self.stdin
        return None

    def _run_shell(self, command: Command, words: list[Text], index: int) -> None:
        """Follow the script of a `bash -c`, in which only what was exported and passed on is set."""
        machine = self.machine
        try:
            script = parse_value(words[index], command.span.place)
        except NotFollowed as refusal:
            self._add_gap(f"the script of `-c` is not followed: {refusal.cause}", command, words[index])
            return

        exported = machine.exported()
        environment = self._observer.passed_on(words[:index], exported)
        dropped = dict.fromkeys(exported.keys() - environment.keys(), UNSET)
        outer_words = self._outer_words
        self._outer_words = [*outer_words, *words[:index]]
        with self._nested(), self.subshell():
            machine.state.variables = machine.written_files() | machine.unexported() | dropped | environment
            machine.set_arguments(words[index + 2 :])
            machine.state.variables["0"] = Variable(tuple(words[index + 1 : index + 2]))
            self._assigner.set(shell_options([word.shown for word in words[:index]]))
            self.run(script)
        self._outer_words = outer_words

    def _record(self, command: Command, words: list[Text]) -> None:
        machine = self.machine
        questions = [guard.question for guard in machine.guards if guard.question]
        call = Call(
            command=command,
            words=words,
            environment=machine.exported(),
            stdin=self.stdin,
            outer_words=self._outer_words,
            question=next(iter(questions), None),
            variables=machine.state.variables.copy(),
            after_failure=machine.state.has_failed,
        )
        self._trace.calls.append(call)

    def _forget_changed_files(self, span: Span, name: str, arguments: list[Text]) -> None:
        """Any program may change a file that it is given. `sed -i` and its like surely do."""
        edits_in_place = any(re.fullmatch(r"-\w?i\S*|--in-?place\S*", argument.shown) for argument in arguments)
        changed = arguments[-1:] if name in ("cp", "mv") else arguments
        for path in changed:
            if edits_in_place or name in ("cp", "mv") or self.machine.file(path) is not None:
                self.machine.write_file(path, Text([Unknown("$FILE", f"may be changed by `{name}`", span.origin)]))

    def _matters(self, words: Sequence[Text]) -> bool:
        return self._observer.matters(" ".join([word.hint for word in words]))

    def _add_gap(self, reason: str, command: Command, text: Text) -> None:
        hint = f"{command.span.text} {text.hint}"
        calls_before = len(self._trace.calls)
        self._trace.gaps.append(Gap(reason, command.span.place, hint, calls_before, text.question, reason == EVAL))

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth == MAX_CALL_DEPTH:
            raise NotFollowed(f"the script's calls nest deeper than the limit of {MAX_CALL_DEPTH}")
        skipper = self.machine.skipper
        had_own_arguments = skipper.has_own_arguments
        skipper.has_own_arguments = True
        self._depth += 1
        try:
            yield
        finally:
            skipper.has_own_arguments = had_own_arguments
            self._depth -= 1


def output_of_program(span: Span, name: str, arguments: Sequence[Text]) -> Text:
    """Return what a program prints. For one that is followed, an answer about its arguments may make that known."""
    given = joined(arguments)
    question = given.question if name in printing.PRINTERS else None
    shown = re.sub(r"[^\w.-]", "", name)[:40]
    hint = f"$({shown}) {given.hint}" if name in ("echo", "printf") else ""
    return Text([Unknown(f"$({shown})", FROM_A_PROGRAM, span.origin, question, hint)])
