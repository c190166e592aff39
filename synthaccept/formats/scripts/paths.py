"""Follows a script along each path that can change how its servers draft, and collects the servers.

A script is followed as a throughput job, and again as an evaluation if it reads EVAL_ONLY or RUN_EVAL. Within either,
a path forks only when a server's draft length, switch or start depends on a condition.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from synthaccept.formats.scripts import servers, vocabulary
from synthaccept.formats.scripts.servers import ScriptServer
from synthaccept.formats.scripts.surroundings import Surroundings
from synthaccept.model import EVAL_ONLY, RUN_EVAL, Remark
from synthaccept.shell.interpreter import follow
from synthaccept.shell.limits import MAX_PATHS, Budget, NotFollowed
from synthaccept.shell.questions import Answers, Condition, Default, InputTest, Question
from synthaccept.shell.state import Variable
from synthaccept.shell.syntax import Statement
from synthaccept.shell.trace import Call, Gap, Trace
from synthaccept.shell.values import joined

EVALUATION_FLAGS = (EVAL_ONLY, RUN_EVAL)
THROUGHPUT = Answers({InputTest(name, "=", "false", default="false"): True for name in EVALUATION_FLAGS})
SETS_UP_TOOLS = r"activate|conda|mamba|pyenv|direnv|bashrc|profile|\.cargo|\.local/bin|modules?\b|lmod|setvars|spack"
"""Matches a `source` or `eval` that sets up a virtual environment or the like, and so is taken to force nothing."""
LONGEST_COMMAND_SHOWN = 60


class Start(NamedTuple):
    """A server on one path."""

    server: ScriptServer
    answers: Answers
    """Those that make the path."""
    accuracy: Remark | None
    """What evaluates with this server, if anything does."""
    is_evaluation_path: bool
    doubts: list[Remark]

    @property
    def conditions(self) -> list[str]:
        """The forks of the path, in words."""
        forks = [(each, answer) for each, answer in self.answers.given.items() if each not in THROUGHPUT.given]
        return [question.worded(answer) for question, answer in forks if isinstance(question, Condition)]


class Reading:
    """All that the paths of one script start. `framework` names the engine behind a program of the user's own."""

    def __init__(
        self, script: Statement, variables: dict[str, Variable], surroundings: Surroundings, framework: str | None
    ) -> None:
        self.script = script
        self.variables = variables
        self.surroundings = surroundings
        self.budget = Budget()
        self.starts: list[Start] = []
        self.traces: list[Trace] = []
        self.doubts: list[Remark] = []  # those that belong to no server
        self.unknown_calls: list[Call] = []  # programs that are no known server, but have flags for drafting
        self.evaluation_flags: list[str] = []  # such as `EVAL_ONLY=true`
        self._framework = framework
        self._maybe_evaluated: list[Start] = []  # on evaluation paths, in a script that has no plain test for those
        self._forks = 0
        self._has_given_up = False

        self._follow_all(THROUGHPUT, evaluation=None)
        names_read = set(re.findall(r"\$\{?(EVAL_ONLY|RUN_EVAL)\b", script.span.text))
        names_read.update(*(trace.inputs_read for trace in self.traces))
        read = [name for name in EVALUATION_FLAGS if name in names_read]
        if read and self.starts and not self._has_given_up:
            self._follow_evaluation(read)

        self._drop_overridden_by_caller()
        self.doubts = list(dict.fromkeys(self.doubts))

    def _follow_evaluation(self, names: list[str]) -> None:
        code = self.script.span.code
        tests = []
        for reference in re.finditer(rf"({'|'.join(names)}).*", code.text):
            before = code.text[code.text.rfind("\n", 0, reference.start()) + 1 : reference.start()]
            if re.match(r"[^#]*(\b(if|case|test) |\[ )", before):
                tests.append(reference)
        is_numbered = tests and all(re.search(r"\b[01]\b", test[0]) and "true" not in test[0] for test in tests)
        value = "1" if is_numbered else "true"

        self.evaluation_flags = [f"{name}={value}" for name in names]
        evaluation = Remark("", code.place(0))
        if tests:
            evaluation = Remark(f"{tests[-1][1]}={value} makes this an evaluation", code.place(tests[-1].start(1)))
        # The paths of the throughput job are a head start, since an evaluation mostly asks the same questions.
        flags = {InputTest(name, "=", value): True for name in names}
        for trace in list(self.traces):
            answers = {each: answer for each, answer in trace.answers.given.items() if not _is_about_evaluation(each)}
            self._follow_all(Answers(flags | answers), evaluation)

        # The script may only pass the variable on. But if its servers draft otherwise, it tests it in some other way.
        usual = [_drafting_settings(start.server) for start in self.starts]
        if any(_drafting_settings(start.server) not in usual for start in self._maybe_evaluated):
            accuracy = Remark(f"{self.evaluation_flags[0]} makes this an evaluation", code.place(0))
            self.starts += [start._replace(accuracy=accuracy) for start in self._maybe_evaluated]

    def _follow_all(self, first: Answers, evaluation: Remark | None) -> None:
        """Follow each path from some first answers. `evaluation` is given if these ask for one."""
        waiting = [first]
        while waiting:
            answers = waiting.pop()
            trace = follow(self.script, self.variables, answers, self.surroundings, self.budget)
            found = {index: self._server(call) for index, call in enumerate(trace.calls)}

            questions = list(_questions(trace, found, evaluation is not None))
            if any(gap.is_eval and not re.search(SETS_UP_TOOLS, gap.hint) for gap in _before_a_server(trace, found)):
                questions.clear()  # no answer would make the server certain
                self._has_given_up = True

            branches = answers.next(questions)
            waiting += reversed(branches)
            self._forks += len(branches) > 1
            if self._forks >= MAX_PATHS:
                cause = f"the script has over {MAX_PATHS} paths that may differ in how a server drafts"
                raise NotFollowed(cause, self.script.span.place)
            if not branches:
                self._add_path(trace, found, evaluation)

    def _server(self, call: Call) -> ScriptServer | None:
        if _starts_nothing(call):
            return None
        server = servers.read_server(call, self.surroundings)
        return server or servers.read_behind_wrapper(call, self.surroundings, self._framework)

    def _add_path(self, trace: Trace, found: dict[int, ScriptServer | None], evaluation: Remark | None) -> None:
        self.traces.append(trace)
        gaps = [gap for gap in trace.gaps if not re.search(SETS_UP_TOOLS, gap.hint)]
        has_servers = any(found.values())
        for gap in gaps:
            if _may_start_a_server(gap.hint) or (not has_servers and vocabulary.is_about_forcing(gap.hint)):
                self.doubts.append(Remark(gap.reason, gap.place))

        evaluated = _evaluated(trace, found)
        for index, server in found.items():
            call = trace.calls[index]
            if server is None:
                self._add_unknown_call(call)
                continue

            accuracy = evaluated.get(index)
            if evaluation and evaluation.text:
                accuracy = evaluation
            doubts = [*_gaps_before(gaps, index), *server.doubts()]
            starts = self._maybe_evaluated if evaluation and not accuracy else self.starts
            starts.append(Start(server, trace.answers, accuracy, evaluation is not None, doubts))

    def _add_unknown_call(self, call: Call) -> None:
        if not _starts_nothing(call) and _may_start_a_server(_hint(call)):
            self.unknown_calls.append(call)
            command = shortened(joined(call.words).shown)
            self.doubts.append(Remark(f"`{command}` is not read as a known server", call.command.span.place))

    def _drop_overridden_by_caller(self) -> None:
        """The paths that are left then assume those defaults, so that a caller who gives the value is followed anew."""
        kept = []
        defaults: dict[Question, bool] = {}
        for start in self.starts:
            if self._is_overridden_by_caller(start):
                defaults |= {Default(unknown.input): True for unknown in start.server.needed}
            else:
                kept.append(start)
        if defaults:
            self.starts = [start._replace(answers=Answers(start.answers.given | defaults)) for start in kept]

    def _is_overridden_by_caller(self, start: Start) -> bool:
        """Return whether a path differs from another only in that the caller gives what has a default there."""
        needed = start.server.needed
        if not needed or not all(f"{unknown.input}!=''" in start.conditions for unknown in needed):
            return False
        return any(other.server.call.command is start.server.call.command and not other.doubts for other in self.starts)


def shortened(command: str) -> str:
    command = " ".join(command.replace("\\\n", " ").split())
    if len(command) > LONGEST_COMMAND_SHOWN:
        return f"{command[:LONGEST_COMMAND_SHOWN]}..."
    return command


def _questions(trace: Trace, found: dict[int, ScriptServer | None], is_evaluation: bool) -> Iterator[Question | None]:
    """Yield the questions whose answers may change what a path starts."""
    yield from (gap.question for gap in _before_a_server(trace, found))
    for index, server in found.items():
        call = trace.calls[index]
        if server:
            yield call.question
            yield from (unknown.question for unknown in server.needed + server.wanted)
        elif _may_start_a_server(_hint(call)) and not _starts_nothing(call):
            yield from (word.question for word in call.words if _may_be_a_program(word.hint, call))
        elif _is_evaluator(call) and not is_evaluation:
            yield call.question


def _drafting_settings(server: ScriptServer) -> dict[str, object]:
    settings = {**server.worker.args, **server.worker.env}
    return {
        name: value
        for name, value in settings.items()
        if re.search(vocabulary.ABOUT_DRAFTS, name) or vocabulary.is_about_a_switch(name)
    }


def _may_be_a_program(hint: str, call: Call) -> bool:
    return _may_start_a_server(hint) or hint in [word.hint for word in call.words[:3]]


def _is_about_evaluation(question: Question) -> bool:
    return isinstance(question, InputTest | Default) and question.name in EVALUATION_FLAGS


def _evaluated(trace: Trace, found: dict[int, ScriptServer | None]) -> dict[int, Remark]:
    """Return what evaluates with each server. An evaluator is taken to use the last one that was started."""
    evaluated = {}
    last_server = None
    for index, call in enumerate(trace.calls):
        server = found[index]
        if server and server.worker.generates:
            last_server = index
        elif last_server is not None and _is_evaluator(call):
            evaluated[last_server] = Remark("the script evaluates with this server", call.command.span.place)
    return evaluated


def _before_a_server(trace: Trace, found: dict[int, ScriptServer | None]) -> list[Gap]:
    last_server = max((index for index, server in found.items() if server), default=-1)
    return [gap for gap in trace.gaps if gap.calls_before <= last_server]


def _gaps_before(gaps: list[Gap], call_index: int) -> list[Remark]:
    return [Remark(gap.reason, gap.place) for gap in gaps if gap.calls_before <= call_index]


def _hint(call: Call) -> str:
    return joined([*call.words, call.stdin] if call.stdin else call.words).hint


def _starts_nothing(call: Call) -> bool:
    words = [word.shown.rpartition("/")[2] for word in call.words[:4] if word.shown != "sudo"]
    return bool(words) and (
        words[0] in vocabulary.STARTS_NOTHING or words[:2] == ["command", "-v"] or "install" in words
    )


def _may_start_a_server(text: str) -> bool:
    return bool(vocabulary.names_a_server(text) or re.search(vocabulary.DRAFTING_FLAG, text))


def _is_evaluator(call: Call) -> bool:
    leading_words = " ".join(word.shown for word in call.words[:4] if not word.shown.startswith("--"))
    return re.search(vocabulary.EVALUATORS, leading_words) is not None and not _starts_nothing(call)
