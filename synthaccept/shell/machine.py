"""A shell on one path through a script: its variables and files, and its branches and jumps.

Where a condition is undecided, both branches are followed and their states are merged. A value in which they differ
becomes an unknown that remembers the condition. So a script costs one pass, however many conditions it has, and only
a caller that needs such a value pays for a second path.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NoReturn

from synthaccept.shell.limits import Budget
from synthaccept.shell.questions import (
    IS_SET,
    Answers,
    Default,
    Follow,
    InputTest,
    Outcome,
    Question,
    Status,
    Undecided,
)
from synthaccept.shell.skipping import STATUS, Skipper, Summary, after_skipping
from synthaccept.shell.state import (
    ARGUMENTS,
    FILE_PREFIX,
    HIDDEN_PREFIX,
    NOT_SET_HERE,
    OPTION_PREFIX,
    UNSET,
    State,
    Variable,
    merged,
)
from synthaccept.shell.syntax import Span, Word
from synthaccept.shell.values import EMPTY, Origin, Text, Unknown, hint_of

FROM_THE_CALLER = "is not set in this script"
SKIPPED = Undecided(Follow(STATUS))
ON = Variable((Text.of("on"),))

Arrivals = list[tuple[State, Question | None]]
"""The states that have jumped to one point, each with a question that bears on whether it did."""


class Left(Exception):
    """Execution has gone elsewhere, as by `exit` or `break`. This branch has no state any more."""


class Machine:
    def __init__(self, state: State, answers: Answers, budget: Budget, skipper: Skipper) -> None:
        self.state = state
        self.answers = answers
        self.budget = budget
        self.skipper = skipper
        self.guards: list[Undecided] = []  # the undecided conditions around the present statement
        self.inputs_read: set[str] = set()
        self.exports: list[tuple[str, Origin]] = []
        self.assigned: list[tuple[str, Variable]] = []  # each assignment of something that matters
        self.has_other_statuses = False  # some `return` or `exit` has had a status above 1
        self._local_names: list[set[str]] = []  # for each function that runs
        self._times_run: Counter[Span] = Counter()

    # Variables.

    def variable(self, name: str, origin: Origin | None = None) -> Variable:
        """Return a variable, which is an input if nothing has set it. `origin` is where it is read."""
        variable = self.state.variables.get(name)
        if variable is not None:
            return variable

        self.inputs_read.add(name)
        if self.answers.status(InputTest(name, IS_SET)) is False:
            return UNSET
        return Variable((self.input(Unknown(f"${name}", FROM_THE_CALLER, origin, input=name)),))

    def input(self, unknown: Unknown) -> Text:
        """Return an input's value, which the answers may have settled."""
        value = self.answers.value(unknown.input)
        if value is None:
            return Text([unknown])
        return Text.of(value, unknown.origin)

    def input_or_default(self, unknown: Unknown, default: Text) -> Text:
        """Return `${input:-default}`. It stays an input, so that the script's tests of it still fork."""
        if unknown.is_given:
            return self.input(unknown)

        unknown = unknown._replace(question=self.default_question(unknown), hint=hint_of(default))
        if default.known is None:
            return Text([unknown._replace(input="")])
        value = self.answers.value(unknown.input, default.known)
        if value is None:
            return Text([unknown._replace(default=default.known)])
        return default if value == default.known else Text.of(value, unknown.origin)

    def default_question(self, unknown: Unknown) -> Default | None:
        """Return the assumption that an input is not given, unless it is known to be."""
        if unknown.is_given or not self.answers.may_be_unset(unknown.input):
            return None
        return Default(unknown.input)

    def assign(self, name: str, variable: Variable) -> None:
        """Set a variable. It stays exported if it was."""
        old = self.state.variables.get(name, UNSET)
        if old.is_keyed:
            self.forget_keys(name)
        exports_all = self.state.variables.get(OPTION_PREFIX + "allexport", UNSET)
        if exports_all.items:  # which is an unknown if only some branch has had `set -a`
            variable = variable._replace(is_exported=True, export_doubt=exports_all.value.sole_unknown)
        elif old.is_exported:
            variable = variable._replace(is_exported=True, export_doubt=old.export_doubt)
        self.state.variables[name] = variable

        hint = " ".join([item.hint for item in variable.items])
        self.budget.hold(len(hint))
        if self.skipper.matters(f"{name}=") or self.skipper.matters(hint):
            self.assigned.append((name, variable))
            self.skipper.names_that_matter.add(name)

    def assign_unknown(self, name: str, reason: str, origin: Origin | None, question: Question | None = None) -> None:
        self.assign(name, Variable((Text([Unknown(f"${name}", reason, origin, question)]),), origin=origin))

    def skip(self, summaries: list[Summary]) -> None:
        """Pass over a statement. Reading a variable that it may assign asks for that to be followed."""
        variables = self.state.variables
        for summary in summaries:
            earlier = {name: variables[name] for name in summary.changed.keys() & variables.keys()}
            variables.update(summary.changed)
            for name, old in earlier.items():
                if old is not variables[name]:
                    variables[name] = after_skipping(variables[name], old)
        self.state.status = SKIPPED

    def forget_keys(self, name: str) -> None:
        for item_name in [key for key in self.state.variables if key.startswith(f"{name}[")]:
            del self.state.variables[item_name]

    def make_local(self, name: str) -> None:
        """What `local` hides is kept in the state, since another branch may not hide it."""
        variables = self.state.variables
        if not self._local_names or self._hidden(name) in variables:
            return

        old = variables.get(name, NOT_SET_HERE)
        self._local_names[-1].add(name)
        variables[self._hidden(name)] = old
        variables[name] = Variable((), is_exported=old.is_exported, export_doubt=old.export_doubt)

    @contextlib.contextmanager
    def function_scope(self) -> Iterator[None]:
        """Put back what `local` hides within a block."""
        self._local_names.append(set())
        try:
            yield
            for name in self._local_names[-1]:
                self._unhide(name)
        finally:
            self._local_names.pop()

    def _hidden(self, name: str) -> str:
        return f"{HIDDEN_PREFIX}{len(self._local_names)} {name}"

    def _unhide(self, name: str) -> None:
        variables = self.state.variables
        old = variables.pop(self._hidden(name), None)
        if old is NOT_SET_HERE:
            variables.pop(name, None)
        elif old and old.is_keyed:  # its items were not kept
            self.assign_unknown(name, "is an array with keys that `local` has hidden", old.origin)
        elif old:
            variables[name] = old

    @contextlib.contextmanager
    def restoring(self, saved: dict[str, Variable | None]) -> Iterator[None]:
        """Give some variables their saved values back after a block. None stands for an input."""
        yield
        for name, variable in saved.items():
            if variable is None:
                self.state.variables.pop(name, None)
            else:
                self.state.variables[name] = variable

    def export(self, name: str, is_exported: bool = True, origin: Origin | None = None) -> None:
        variable = self.variable(name, origin)
        if variable.is_exported != is_exported or variable.export_doubt:
            self.state.variables[name] = variable._replace(is_exported=is_exported, export_doubt=None)

    def exported(self) -> dict[str, Variable]:
        environment = {}
        for name, variable in self.state.variables.items():
            if variable.is_exported and variable.items and not variable.is_array and name.isidentifier():
                doubt = variable.export_doubt
                if doubt and doubt is not variable.value.sole_unknown:
                    variable = variable._replace(items=(Text([doubt._replace(hint=hint_of(variable.value))]),))
                environment[name] = variable
        return environment

    def unexported(self) -> dict[str, Variable]:
        """Return what another shell sees of the variables that the script has set, but not exported.

        One that the script has read from its caller is exported all the same, if the caller did give it.
        """
        seen = {}
        for name, variable in self.state.variables.items():
            if not name.isidentifier() or name == "PWD":
                continue
            is_given = name in self.inputs_read and self.answers.status(InputTest(name, IS_SET))
            if isinstance(is_given, Undecided):
                unknown = Unknown(f"${name}", "is not exported", variable.origin, is_given.question)
                variable = Variable((Text([unknown._replace(hint=hint_of(variable.value))]),))
            seen[name] = variable if is_given else UNSET
        return seen

    @property
    def arguments(self) -> tuple[Text, ...]:
        return self.state.variables[ARGUMENTS].items

    def set_arguments(self, arguments: list[Text] | tuple[Text, ...]) -> None:
        self.budget.hold(sum(len(argument.shown) + 1 for argument in arguments))
        self.state.variables[ARGUMENTS] = Variable(tuple(arguments), is_array=True)

    def is_on(self, option: str) -> bool:
        return self.state.variables.get(OPTION_PREFIX + option) == ON

    def set_option(self, option: str, is_on: bool) -> None:
        self.state.variables[OPTION_PREFIX + option] = ON if is_on else UNSET

    # Output, and the files that the script writes.

    def print(self, text: Text) -> None:
        if self.state.output is not None:
            self.state.output += text
            self.budget.hold(len(self.state.output.shown))

    def file(self, path: Text) -> Text | None:
        """Return the text of a file, if the script has written it."""
        return written_file(self.state.variables, path)

    def written_files(self) -> dict[str, Variable]:
        return {name: file for name, file in self.state.variables.items() if name[0] == FILE_PREFIX}

    def watch_file(self, path: Word, content: Text) -> None:
        """Follow whatever names a file from now on, since that may change it. A program's log is not worth that."""
        if not content.sole_unknown or self.skipper.matters(content.hint):
            stem, _extension = os.path.splitext(os.path.basename(path.span.text))
            self.skipper.names_that_matter.update(re.findall(r"\w*[A-Za-z]\w*", stem))

    def write_file(self, path: Text, content: Text, appends: bool = False) -> None:
        if appends:
            earlier = self.file(path)
            if earlier is None:
                earlier = Text([Unknown("$FILE", "is what the file held before", path.origin())])
            content = earlier + content
        if path.question and not isinstance(path.question, Default):  # an answer may show it to be another file
            unknown = Unknown("$FILE", "has a name that is not known", path.origin(), path.question, content.hint)
            content = Text([unknown])
        self.budget.hold(len(content.shown))
        self.state.variables[_file_key(self.state.variables, path)] = Variable((content,))

    # Conditions, branches and jumps.

    def outcome(self, span: Span) -> Status:
        """Return the status of a command that only the machine which runs it can decide."""
        return self.answers.status(Outcome(self.occurrence(span), span.text))

    def occurrence(self, span: Span) -> tuple[int, int, int]:
        """Return what tells this run of some code from any other, on every path."""
        self._times_run[span] += 1
        return id(span.code), span.start, self._times_run[span]

    def branch(self, status: Status, if_true: Callable[[], None], if_false: Callable[[], None]) -> None:
        if not isinstance(status, Undecided):
            self.state.status = status
            (if_true if status else if_false)()
            return

        before = self.state
        arrivals: Arrivals = []
        self.guards.append(status)
        for answer, follow in ((True, if_true), (False, if_false)):
            self.state = before.copy()
            self.state.status = answer
            with contextlib.suppress(Left):
                follow()
                arrivals.append((self.state, status.question))
        self.guards.pop()
        self._merge(arrivals)

    def jump(self, arrivals: Arrivals) -> NoReturn:
        question = self.guards[-1].question if self.guards else None
        arrivals.append((self.state, question))
        raise Left

    @contextlib.contextmanager
    def landing(self, targets: list[Arrivals]) -> Iterator[Arrivals]:
        """Make the end of a block the innermost target of some kind of jump."""
        arrivals: Arrivals = []
        targets.append(arrivals)
        try:
            yield arrivals
            arrivals.append((self.state, None))
        except Left:
            pass
        finally:
            targets.pop()
        self._merge(arrivals)

    def _merge(self, arrivals: Arrivals) -> None:
        if not arrivals:
            raise Left
        state, _question = arrivals[-1]
        for earlier, question in reversed(arrivals[:-1]):
            self.budget.hold(len(state.variables))
            state = merged(earlier, state, question)
        self.state = state


def written_file(variables: dict[str, Variable], path: Text) -> Text | None:
    variable = variables.get(_file_key(variables, path))
    return None if variable is None else variable.value


def callers_arguments() -> Variable:
    """Return the positional parameters of a script whose caller is not known."""
    return Variable((Text([Unknown("$@", FROM_THE_CALLER, input="1", is_list=True)]),), is_array=True)


def _file_key(variables: dict[str, Variable], path: Text) -> str:
    folder = variables["PWD"].value if "PWD" in variables else EMPTY
    runs = [unknown.input for unknown in path.unknowns if "\n" in unknown.input]  # each `$(mktemp)` is another file
    return FILE_PREFIX + os.path.normpath(os.path.join(folder.shown, path.shown)).replace("$PWD/", "") + "".join(runs)
