"""The values that were meant to force a server, in a script whose servers all run real."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from synthaccept.engine_api import registry
from synthaccept.formats import mentions
from synthaccept.formats.scripts import rewriting, statements, vocabulary
from synthaccept.shell.trace import Trace
from synthaccept.shell.values import Origin
from synthaccept.text import splice
from synthaccept.text.textfile import TextFile
from synthaccept.values import number


class Stranded(NamedTuple):
    name: str
    assignment: Origin


def in_file(file: TextFile, traces: Iterable[Trace]) -> list[Stranded]:
    """Return the assignments of a switch, or of a number under a name such as ACCEPT_LEN."""
    stranded = []
    for trace in traces:
        for name, variable in trace.assigned:
            text = " ".join(item.hint for item in variable.items)
            is_a_switch = any(mention.may_force for mention in mentions.in_text(f"{name}={text}", registry.every()))
            is_a_length = re.search(vocabulary.NAMES_A_LENGTH, name) and (number(text) or 0) > 1
            if (is_a_switch or is_a_length) and variable.origin and variable.origin.place.file == file.file:
                stranded.append(Stranded(name, variable.origin))
    return list(dict.fromkeys(stranded))


def without_unused(file: TextFile, sourced: Sequence[TextFile], stranded: Iterable[Stranded]) -> str:
    """Return a script's text without those of the values that are plain numbers, and that nothing can read."""
    everything = "\n".join(each.text for each in [file, *sourced])
    unused = []
    for name, assignment in stranded:
        plain_assignments = re.findall(rf"""(?<!export )\b{name}=[\d."']+(?!\S)""", everything)
        if len(plain_assignments) == len(re.findall(rf"\b{name}\b", everything)) and "set -a" not in everything:
            unused.append(assignment)

    try:
        return splice.apply(file.text, rewriting.splices_in(file, statements.without_variables(unused)))
    except rewriting.NotExact:
        return file.text
