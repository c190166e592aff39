"""Finds the calls of an injector whose failure would not stop a launcher."""

from __future__ import annotations

import re

from synthaccept.errors import Place
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.reading import Reading
from synthaccept.shell.interpreter import follow
from synthaccept.shell.limits import Budget
from synthaccept.shell.questions import Answers
from synthaccept.shell.syntax import Command
from synthaccept.shell.trace import Call
from synthaccept.shell.values import joined


def with_ignored_failure(reading: Reading) -> list[Place]:
    """Follow the script once for each call, which is made to fail, and see whether it goes on."""
    if reading.script is None:
        return []

    answers_by_command: dict[Command, Answers] = {}
    for trace in reading.traces:
        for call in trace.calls:
            if _has_words(call, vocabulary.INJECTORS):
                answers_by_command.setdefault(call.command, trace.answers)

    places = []
    budget = Budget()
    for command, answers in answers_by_command.items():
        trace = follow(reading.script, reading.variables, answers, reading.surroundings, budget, failing=command)
        launches = any(call.after_failure and _launches(call) for call in trace.calls)
        if launches or trace.goes_on_after_failure:
            places.append(trace.failed_at or command.span.place)
    return places


def _launches(call: Call) -> bool:
    return _has_words(call, vocabulary.LAUNCHERS) or vocabulary.names_a_server(joined(call.words).shown)


def _has_words(call: Call, pattern: str) -> bool:
    return re.search(pattern, joined(call.words).shown) is not None
