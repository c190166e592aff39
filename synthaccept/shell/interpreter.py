"""Follows one path through a script, and records the programs that it would start. Nothing is run.

    trace = follow(parse(Code.of_file(file)), variables, Answers(), observer, Budget())

A value that the path does not settle is an `Unknown`, which may name a question. The caller can then follow the script
again with `answers.next(questions)`. machine.py explains why that is cheaper than forking at every condition.
"""

from __future__ import annotations

import contextlib
import fnmatch
import os
import re
from collections.abc import Sequence

from synthaccept.shell import comparisons, conditions, printing
from synthaccept.shell.arithmetic import Calculator
from synthaccept.shell.code import Code
from synthaccept.shell.limits import Budget, NotFollowed
from synthaccept.shell.machine import Left, Machine, callers_arguments
from synthaccept.shell.parser import parse_value
from synthaccept.shell.programs import EVAL, Programs, output_of_program, shell_options
from synthaccept.shell.questions import Answers, Follow
from synthaccept.shell.skipping import Skipper, assigned_names
from synthaccept.shell.state import ARGUMENTS, UNSET, State, Variable
from synthaccept.shell.syntax import Command, CommandParts, Function, Statement, Word
from synthaccept.shell.trace import Gap, Observer, Trace
from synthaccept.shell.values import MASK, Text, joined
from synthaccept.shell.words import DECLARATIONS

WITHOUT_EFFECT = (":", "true", "trap", "shopt", "ulimit", "umask", "sleep", "mkdir", "disown")
"""These are taken to succeed, and to print nothing."""
CHANGE_VARIABLES = (*DECLARATIONS, "eval", "source", ".", "unset", "read", "printf", "let", "set", "cd")
SET_ANYTHING = ("export", "unset", "eval")
ASSIGNS_IN_A_WORD = re.compile(r"\$\(\(|\$\{\w+:?=")


def follow(
    script: Statement,
    variables: dict[str, Variable],
    answers: Answers,
    observer: Observer,
    budget: Budget,
    failing: Command | None = None,
) -> Trace:
    """Follow a script that starts with some variables. With `failing`, see what becomes of that command's failure."""
    state = State({ARGUMENTS: callers_arguments(), **_own_name(script.span.code), **variables})
    skipper = Skipper(script, observer.matters, answers.names())
    skipper.names_that_matter.update(name for name in variables if observer.matters(variables[name].value.hint))
    machine = Machine(state, answers, budget, skipper)
    trace = Trace(answers, assigned=machine.assigned, exports=machine.exports, inputs_read=machine.inputs_read)
    interpreter = _Interpreter(machine, observer, trace, script.span.code, failing)

    try:
        with contextlib.suppress(Left), machine.landing(interpreter.exits):
            interpreter.run(script)
    except RecursionError:
        raise NotFollowed("the script nests too deep to be followed", script.span.place) from None
    trace.goes_on_after_failure = machine.state.has_failed and machine.state.status is not False
    return trace


def _own_name(code: Code) -> dict[str, Variable]:
    if code.file is None:
        return {}
    path = Text.of(os.path.abspath(code.file.file))
    return {"0": Variable((path,)), "BASH_SOURCE": Variable((path,), is_array=True)}


class _Interpreter(Programs):
    """Follows the simple commands that act on the shell itself: assignments, builtins, functions and `source`."""

    def __init__(self, machine: Machine, observer: Observer, trace: Trace, code: Code, failing: Command | None) -> None:
        super().__init__(machine, observer, trace, failing)
        self._own_code = code
        if code.text.startswith("#!"):  # as in `#!/bin/bash -e`
            options = shell_options(code.text.partition("\n")[0].split())
            self._assigner.set([option for option in options if option.shown.startswith("-")])

    def run_command(self, command: Command) -> None:
        parts = command.parts
        if command.span.code is self._own_code:
            self._own_call = command
        if parts.redirects:
            self.run_redirected(parts.redirects, lambda: self._run_parts(command, parts))
        else:
            self._run_parts(command, parts)

    def _run_parts(self, command: Command, parts: CommandParts) -> None:
        machine = self.machine
        first = parts.words[0].span.text if parts.words else ""
        if first in DECLARATIONS:
            self._note_unknown_names(command, first, self._assigner.declare(first, parts.words[1:]))
            machine.state.status = True
            return

        only_prints = first == "echo" or (first == "printf" and " -v" not in command.span.text)
        if only_prints and machine.state.output is None and not ASSIGNS_IN_A_WORD.search(command.span.text):
            self._trace.inert.append(command.span)
            machine.state.status = True
            return

        words = self.expander.words([word for word in parts.words if isinstance(word, Word)])
        if not words:
            self._run_assignments(command, parts)
        elif parts.assignments:
            with machine.restoring({each.name: machine.state.variables.get(each.name) for each in parts.assignments}):
                for assignment in parts.assignments:
                    self._assigner.assign(assignment)
                    machine.export(assignment.name)
                self._run_words(command, words)
        else:
            self._run_words(command, words)

    def _run_assignments(self, command: Command, parts: CommandParts) -> None:
        for assignment in parts.assignments:
            self._assigner.assign(assignment)
        if not re.search(r"\$\((?!\()|`", command.span.text):  # otherwise its status is that of the substitution
            self.machine.state.status = True
        if parts.redirects and not parts.assignments and parts.redirects[0].operator == "<":  # `$(< file)`
            self._run_program(command, [Text.of("cat")])

    def _run_words(self, command: Command, words: list[Text]) -> None:
        if words[0].known in ("time", "builtin") and words[1:]:
            words = words[1:]
        name = words[0].known or ""
        if not name and self._may_run_in_this_shell(words[0]):
            self._add_gap(f"{words[0].shown} may name a function or a builtin", command, words[0])

        if name in self.functions:
            self._call(command, self.functions[name], words)
        elif name in DECLARATIONS:  # it is not written as a plain first word, so its arguments are expanded as any are
            arguments = [Word((), command.span, word) for word in words[1:]]
            self._note_unknown_names(command, name, self._assigner.declare(name, arguments))
        elif name == "command" and words[1:] and words[1].known in CHANGE_VARIABLES:
            self._run_words(command, words[1:])
        elif len(words) == 1 and words[0].sole_unknown and not self._matters(words):  # as in `if $USE_DRAFTS`
            self.machine.state.status = comparisons.of_strings(self.machine, words[0], Text.of("true"))
            self.machine.print(output_of_program(command.span, words[0].shown, []))
        elif not self._run_jump(name, words[1:]) and not self._run_builtin(command, name, words[1:]):
            self._run_program(command, words)

    def _may_run_in_this_shell(self, word: Text) -> bool:
        unknown = word.sole_unknown
        if unknown and isinstance(unknown.question, Follow) and (not unknown.hint or "$" in unknown.hint):
            return bool(self.functions)
        if unknown:
            return any(name in self.functions or name in SET_ANYTHING for name in re.findall(r"[\w-]+", unknown.hint))
        pattern = re.sub(f"{MASK}+", "*", word.masked)
        return bool(word.unknowns and fnmatch.filter(self.functions, pattern))

    def _note_unknown_names(self, command: Command, builtin: str, names: Sequence[Text]) -> None:
        for name in names:
            if name.unknowns and "[" not in name.masked:
                self._add_gap(f"`{builtin}` is given {name.unknowns[0].text}, which may set anything", command, name)

    def _run_jump(self, name: str, arguments: list[Text]) -> bool:
        machine = self.machine
        if name in ("exit", "return"):
            if arguments:
                machine.state.status = comparisons.of_strings(machine, arguments[0], Text.of("0"))
                machine.has_other_statuses |= arguments[0].known not in ("0", "1")
            machine.jump(self.returns[-1] if name == "return" and self.returns else self.exits[-1])

        targets = {"break": self.breaks, "continue": self.continues}.get(name)
        if targets:
            levels = int(arguments[0].shown) if arguments and re.fullmatch("[1-9]", arguments[0].shown) else 1
            machine.state.status = True
            machine.jump(targets[-min(levels, len(targets))])
        return targets is not None

    def _run_builtin(self, command: Command, name: str, arguments: list[Text]) -> bool:
        """Follow a builtin, and return whether the name is that of one."""
        machine = self.machine
        span = command.span
        machine.state.status = name != "false"
        match name:
            case "[" | "test":
                machine.state.status = conditions.of_test(machine, span, arguments[:-1] if name == "[" else arguments)
            case "set":
                self._assigner.set(arguments)
            case "unset" if arguments and arguments[0].shown == "-f":
                for function in arguments[1:] if not machine.guards else ():
                    self.functions.pop(function.shown, None)
            case "unset":
                self._note_unknown_names(command, name, arguments)
                self._assigner.unset(arguments)
                self._trace.inert.append(span)
            case "shift":
                self._assigner.shift(arguments)
            case "cd" | "pushd" | "popd":
                self._assigner.cd(arguments, span)
            case "pwd":
                machine.print(machine.variable("PWD").value + printing.NEWLINE)
            case "read" | "mapfile" | "readarray" | "getopts":
                self._note_unknown_names(command, name, arguments[-1:])
                self._assigner.read(arguments, self.stdin, span)
            case "let":
                for expression in arguments:
                    machine.state.status = Calculator(machine, span).status(expression)
            case "printf" if len(arguments) > 1 and arguments[0].shown == "-v":
                value = printing.printf(arguments[2:]) or output_of_program(span, name, arguments)
                self._note_unknown_names(command, name, arguments[1:2])
                machine.assign(arguments[1].shown, Variable((value,), origin=span.origin))
            case "source" | "." if arguments:
                self._source(command, arguments)
            case "eval":
                self._evaluate(command, joined(arguments))
            case "exec" if arguments:
                self._run_program(command, arguments)
                machine.jump(self.exits[-1])
            case _:
                return name in (*WITHOUT_EFFECT, "false", "exec")
        return True

    def _call(self, command: Command, function: Function, words: list[Text]) -> None:
        machine = self.machine
        if self._observer.stands_for_itself(function.name, function.span.text):
            self._run_program(command, words)
            return

        guard = self.redefined_under.get(function.name)
        if guard:
            reason = f"`{function.name}` has more than one definition"
            self._trace.gaps.append(Gap(reason, command.span.place, "", len(self._trace.calls), guard.question, False))

        outer_loops = self.breaks, self.continues
        self.breaks, self.continues = [], []
        saved: dict[str, Variable | None] = {ARGUMENTS: machine.state.variables[ARGUMENTS]}
        try:
            with self._nested(), machine.restoring(saved), machine.function_scope(), machine.landing(self.returns):
                machine.set_arguments(words[1:])
                self.run(function.body)
        finally:
            self.breaks, self.continues = outer_loops

    def _source(self, command: Command, arguments: list[Text]) -> None:
        path = arguments[0]
        try:
            script = self._sourced_script(command, path)
        except NotFollowed as refusal:
            self._add_gap(f"{path.shown} is not followed: {refusal.cause} ({refusal.place})", command, path)
            return
        if script is None:
            self._add_gap(f"{path.shown} is sourced, but is not found in the repository", command, path)
            return

        self._trace.sourced.append(script)
        summaries = self.machine.skipper.library_changes_if_skipped(script, self.functions) if self.may_skip else None
        if summaries is None:
            self._run_sourced(script, arguments)
        else:
            self.machine.skip(summaries)

    def _run_sourced(self, script: Statement, arguments: list[Text]) -> None:
        machine = self.machine
        callers = machine.state.variables.get("BASH_SOURCE", UNSET)
        saved: dict[str, Variable | None] = {"BASH_SOURCE": callers}
        if arguments[1:]:
            saved[ARGUMENTS] = machine.state.variables[ARGUMENTS]
            machine.set_arguments(arguments[1:])
        own_path = _own_name(script.span.code).get("0", Variable((arguments[0],))).value
        machine.state.variables["BASH_SOURCE"] = Variable((own_path, *callers.items), is_array=True)
        with self._nested(), machine.restoring(saved), machine.landing(self.returns):
            self.run(script)

    def _sourced_script(self, command: Command, path: Text) -> Statement | None:
        written = self.machine.file(path)
        if written is None:
            return self._observer.sourced(path, self.machine.variable("PWD").value)
        if written.known is None:
            raise NotFollowed(written.unknowns[0].explanation, command.span.place)
        return parse_value(written, command.span.place)

    def _evaluate(self, command: Command, text: Text) -> None:
        self._add_gap(EVAL, command, text)
        for name in assigned_names(text.hint):
            self.machine.assign_unknown(name, "may be set by `eval`", command.span.origin)
        self.machine.print(output_of_program(command.span, "eval", []))
        self.machine.state.status = self.machine.outcome(command.span)
