"""Finds the calls of an injector whose failure would not stop a launcher."""

from __future__ import annotations

import re

from synthaccept.errors import Place
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.paths import THROUGHPUT, Reading
from synthaccept.shell.interpreter import follow
from synthaccept.shell.trace import Call
from synthaccept.shell.values import joined


def with_ignored_failure(reading: Reading) -> list[Place]:
    """Follow the script once for each call, which is made to fail, and see whether it goes on."""
    commands = {}
    for trace in reading.traces:
        for call in trace.calls:
            if _has_words(call, vocabulary.INJECTORS):
                commands[call.command] = trace.answers if reading.starts else THROUGHPUT

    places = []
    for command, answers in commands.items():
        trace = follow(reading.script, reading.variables, answers, reading.surroundings, reading.budget, command)
        launches = any(call.after_failure and _launches(call) for call in trace.calls)
        if launches or trace.goes_on_after_failure:
            places.append(trace.failed_at or command.span.place)
    return places


def _launches(call: Call) -> bool:
    return _has_words(call, vocabulary.LAUNCHERS) or vocabulary.names_a_server(joined(call.words).shown)


def _has_words(call: Call, pattern: str) -> bool:
    return re.search(pattern, joined(call.words).shown) is not None
