"""Follows the compound statements of a script: its sequences, branches, loops and subshells."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from synthaccept.shell import comparisons, conditions, options, syntax
from synthaccept.shell.arithmetic import Calculator
from synthaccept.shell.expansion import Expander
from synthaccept.shell.limits import MAX_ROUNDS, NotFollowed
from synthaccept.shell.machine import Arrivals, Left, Machine
from synthaccept.shell.questions import Question, Status, Undecided, negated
from synthaccept.shell.state import ARGUMENTS, FILE_PREFIX, UNSET, State, Variable, differing, merged
from synthaccept.shell.syntax import Redirect, Statement
from synthaccept.shell.values import EMPTY, Text, Unknown, joined
from synthaccept.shell.words import HERE_DOCUMENT

TO_A_FILE = (">", "1>", ">|", "&>", ">>", "1>>", "&>>")
TO_A_DESCRIPTOR = (">&", "1>&")


class ControlFlow:
    """A subclass follows the simple commands."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.expander = Expander(machine, self._output_of)
        self.functions: dict[str, syntax.Function] = {}
        self.redefined_under: dict[str, Undecided] = {}  # the functions that may still have an earlier definition
        self.stdin: Text | None = None

        # Where each kind of jump leads, with the innermost target last.
        self.exits: list[Arrivals] = []
        self.returns: list[Arrivals] = []
        self.breaks: list[Arrivals] = []
        self.continues: list[Arrivals] = []

        self._is_tested = False  # a failure is then no reason for `set -e` to end the script

    def run_command(self, command: syntax.Command) -> None:
        raise NotImplementedError

    def run(self, statement: Statement) -> None:
        try:
            self.machine.budget.step()
            self._run(statement)
        except NotFollowed as refusal:
            if refusal.place:
                raise
            raise refusal.at(statement.span.place) from None

    @contextlib.contextmanager
    def subshell(self) -> Iterator[None]:
        """Keep what a block does to variables from the shell around it. Its output, status and files remain."""
        machine = self.machine
        outer = machine.state.variables.copy()
        outer_functions = self.functions.copy()
        outer_jumps = self.returns, self.breaks, self.continues
        self.returns, self.breaks, self.continues = [], [], []
        try:
            with machine.landing(self.exits):
                yield
        except Left:  # as by `${NAME:?}`
            machine.state = machine.state.copy()
            machine.state.status = False
        self.functions = outer_functions
        self.returns, self.breaks, self.continues = outer_jumps
        machine.state.variables = outer | machine.written_files()

    def run_redirected(self, redirects: Sequence[Redirect], run: Callable[[], None]) -> None:
        outer_stdin = self.stdin
        target = None
        for redirect in redirects:
            if redirect.operator == HERE_DOCUMENT:
                self.stdin = self.expander.string(redirect.target)
            elif redirect.operator in ("<", "0<"):
                self.stdin = self.machine.file(self.expander.string(redirect.target))
            elif redirect.operator in TO_A_FILE + TO_A_DESCRIPTOR:
                target = redirect

        try:
            if target is None:
                run()
            else:
                self._run_into(target, run)
        finally:
            self.stdin = outer_stdin

    def _run_into(self, redirect: Redirect, run: Callable[[], None]) -> None:
        path = self.expander.string(redirect.target)
        if path.shown == "/dev/stdout" or (redirect.operator in TO_A_DESCRIPTOR and path.shown == "1"):
            run()
            return

        is_file = redirect.operator in TO_A_FILE and not path.shown.startswith("/dev/")
        output = self._printed_by(run, is_kept=is_file)
        if is_file:
            self.machine.watch_file(redirect.target, output)
            self.machine.write_file(path, output, appends=redirect.operator.endswith(">>"))

    def _printed_by(self, run: Callable[[], None], is_kept: bool = True) -> Text:
        outer_output = self.machine.state.output
        self.machine.state.output = EMPTY if is_kept else None
        try:
            run()
            return self.machine.state.output or EMPTY
        finally:
            self.machine.state.output = outer_output

    def _run(self, statement: Statement) -> None:
        machine = self.machine
        match statement:
            case syntax.Deferred():
                self._run_or_skip(statement)
            case syntax.Command():
                self.run_command(statement)
                self._end_on_failure()
            case syntax.Function():
                self._define(statement)
            case syntax.Block():
                if not statement.statements:
                    machine.state.status = True
                for inner in statement.statements:
                    self.run(inner)
            case syntax.If():
                self._run_if(statement)
            case syntax.Conditional():
                status = conditions.of_double_brackets(machine, self.expander, statement.span, statement.words)
                self._finish_with(status)
            case syntax.AndOr():
                self._run_and_or(statement)
            case syntax.Not():
                status = self._status_of(statement.body)
                machine.state.status = negated(status)
            case syntax.Arithmetic():
                expression = self.expander.string(statement.expression)
                self._finish_with(Calculator(machine, statement.span).status(expression))
            case syntax.Case():
                self._run_case(self.expander.string(statement.subject), statement.items)
            case syntax.Redirected():
                self.run_redirected(statement.redirects, lambda: self.run(statement.body))
            case syntax.Subshell():
                self._run_in_subshell(statement.body)
                self._finish_with(statement.in_background or machine.state.status)
            case syntax.Pipeline():
                self._run_pipeline(statement.commands)
            case syntax.For():
                self._run_for(statement)
            case syntax.While():
                self._run_while(statement)

    @property
    def may_skip(self) -> bool:
        """Whether nothing needs the present statement's output or status."""
        return self.machine.state.output is None and not self._is_tested and not self.machine.state.has_failed

    def _run_or_skip(self, deferred: syntax.Deferred) -> None:
        machine = self.machine
        summaries = machine.skipper.changes_if_skipped(deferred, self.functions) if self.may_skip else None
        if summaries is None:
            self._run(deferred.statement)
        else:
            machine.skip(summaries)

    def _define(self, function: syntax.Function) -> None:
        machine = self.machine
        early_returns = [Undecided(question) for arrivals in self.returns for _state, question in arrivals]
        guards = [*early_returns, *machine.guards]
        if guards and self.functions.get(function.name, function) is not function:
            self.redefined_under[function.name] = guards[-1]
            machine.skipper.follow_calls_of(self.functions[function.name], function)
        self.functions[function.name] = function
        machine.state.status = True

    def _finish_with(self, status: Status) -> None:
        self.machine.state.status = status
        self._end_on_failure()

    def _end_on_failure(self) -> None:
        if self.machine.state.status is False and not self._is_tested and self.machine.is_on("errexit"):
            self.machine.jump(self.exits[-1])

    def _status_of(self, condition: Statement) -> Status:
        was_tested = self._is_tested
        self._is_tested = True
        try:
            self.run(condition)
        finally:
            self._is_tested = was_tested
        return self.machine.state.status

    def _succeed(self) -> None:
        self.machine.state.status = True

    def _run_if(self, statement: syntax.If) -> None:
        otherwise = functools.partial(self.run, statement.otherwise) if statement.otherwise else self._succeed
        self.machine.branch(self._status_of(statement.condition), lambda: self.run(statement.then), otherwise)

    def _run_and_or(self, statement: syntax.AndOr) -> None:
        status = self._status_of(statement.left)
        if statement.is_and:
            self.machine.branch(status, lambda: self.run(statement.right), lambda: None)
        else:
            self.machine.branch(status, lambda: None, lambda: self.run(statement.right))

    def _run_case(self, subject: Text, items: Sequence[syntax.CaseItem]) -> None:
        for index, item in enumerate(items):
            patterns = [self.expander.pattern(word) for word in item.patterns]
            status = comparisons.any_of([comparisons.with_pattern(self.machine, subject, each) for each in patterns])
            if status is not False:
                others = functools.partial(self._run_case, subject, items[index + 1 :])
                self.machine.branch(status, functools.partial(self.run, item.body), others)
                return
        self._succeed()

    def _run_in_subshell(self, statement: Statement) -> None:
        with self.subshell():
            self.run(statement)

    def _run_pipeline(self, commands: Sequence[Statement]) -> None:
        outer_stdin = self.stdin
        statuses = []
        for command in commands[:-1]:
            self.stdin = self._printed_by(functools.partial(self._run_in_subshell, command))
            statuses.append(self.machine.state.status)
        self._run_in_subshell(commands[-1])
        self.stdin = outer_stdin

        if not self.machine.is_on("pipefail"):
            statuses.clear()
        self._finish_with(comparisons.all_of([*statuses, self.machine.state.status]))

    def _output_of(self, body: Statement) -> Text:
        """Return the value of a command substitution."""

        def run() -> None:
            with self.subshell():
                self.machine.set_option("errexit", False)
                self.run(body)

        output = self._printed_by(run)
        output = output.cut(0, len(output.masked.rstrip("\n")))

        # What a program prints is as good as an input, so that two tests of it agree.
        unknown = output.sole_unknown
        if unknown and not unknown.question and not unknown.input:
            name = f"{unknown.text}\n{self.machine.occurrence(body.span)}"
            return self.machine.input(unknown._replace(input=name, is_list=False))
        return output

    # Loops.

    def _run_for(self, loop: syntax.For) -> None:
        machine = self.machine
        items = list(machine.arguments) if loop.words is None else self.expander.items(loop.words)

        def run_round(item: Text) -> None:
            machine.assign(loop.name, Variable((item,), origin=item.origin()))
            with machine.landing(self.continues):
                self.run(loop.body)

        self._succeed()
        everything = joined(items)
        with machine.landing(self.breaks):
            if everything.is_list or len(items) > MAX_ROUNDS:
                reason = "takes values that are not known"
                item = Text([Unknown(f"${loop.name}", reason, loop.span.origin, everything.question, everything.hint)])
                self._repeat(lambda: run_round(item), everything.question)
            else:
                for item in items:
                    run_round(item)

    def _run_while(self, loop: syntax.While) -> None:
        machine = self.machine

        def run_body() -> None:
            with machine.landing(self.continues):
                self.run(loop.body)
            if loop.step:
                self._status_of(loop.step)

        def run_round() -> None:
            machine.branch(self._status_of(loop.condition), run_body, self._succeed)

        def run_any_number_of_rounds() -> None:
            run_body()
            self._repeat(run_round, None)

        before = machine.state.copy()
        with machine.landing(self.breaks) as breaks:
            for round_number in range(MAX_ROUNDS + 1):
                status = self._status_of(loop.condition)
                if status is not True or breaks or round_number == MAX_ROUNDS:
                    machine.branch(status, run_any_number_of_rounds, self._succeed)
                    break
                run_body()

        if options.are_read_by(loop.condition) and any(word.is_list for word in before.variables[ARGUMENTS].items):
            options.make_inputs(machine, before)

    def _repeat(self, run_round: Callable[[], None], question: Question | None) -> None:
        """Follow a loop of any number of rounds, until all that a round can change has become unknown."""
        machine = self.machine
        changed: set[str] = set()
        machine.guards.append(Undecided(question))
        while True:
            before = machine.state.copy()
            try:
                run_round()
            except Left:
                machine.state = before
                break

            newly_changed = _with_other_values(before, machine.state) - changed
            machine.state = merged(before, machine.state, question)
            if not newly_changed:
                break
            changed |= newly_changed
        machine.guards.pop()


def _with_other_values(before: State, after: State) -> set[str]:
    """Leave out new files, since each round may write one with another name."""
    names = set()
    for name in differing(before, after):
        old = before.variables.get(name, UNSET)
        is_new_file = name.startswith(FILE_PREFIX) and name not in before.variables
        if old.items != after.variables.get(name, UNSET).items and not is_new_file:
            names.add(name)
    return names
