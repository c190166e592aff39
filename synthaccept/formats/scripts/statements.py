"""Adds and removes the statements that give a server its variables."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from synthaccept.formats import docker
from synthaccept.formats.scripts.rewriting import BLANKS, WORD, Edit, NotExact, after_word, as_code
from synthaccept.formats.scripts.servers import ScriptServer
from synthaccept.shell.values import Holder, Origin
from synthaccept.text.splice import Splice

INDENT = "    "
BETWEEN_ASSIGNMENTS = r"(?:[ \t]|\\\r?\n)+(?:-e )?"
CONTINUED = r"(\\|&&|\|)\s*\Z"
"""Matches the text before a line that goes on with the statement of the line above."""
STATEMENT_START = r"(?:^|(?<=[;&|({])|(?<=\bthen )|(?<=\belse )|(?<=\bdo ))[ \t]*"
OPENS_A_BLOCK = r"(^|[\s;])(then|else|do)$|[{(]$"
CLOSES_A_BLOCK = r"(fi|else|elif|done)\b|[})]"
SIMPLE_IF = r"if \[.*\]\s*;\s*then"
"""Matches an `if` that does nothing but test."""


def with_variables(
    server: ScriptServer, variables: Mapping[str, str], evaluation_flags: Sequence[str], is_only_server: bool
) -> Edit:
    """Return the edit that gives a server new variables, unless one of `evaluation_flags`, such as `A=true`, is set."""
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    command = server.call.command.span.origin
    if command is None:
        raise NotExact

    words = server.words[: server.first_argument]
    if "run" in words and docker.find(server.words):
        options = [word for name, value in variables.items() for word in ("-e", f"{name}={value}")]
        return after_word(server.call.words[words.index("run")].span(), options)

    text = command.holder.text
    line_start = text.rfind("\n", 0, command.start) + 1
    indent = text[line_start : command.start]
    has_own_line = not indent.strip() and not re.search(CONTINUED, text[max(0, line_start - 80) : line_start])
    if not has_own_line or len(command.quotes) > 1 or not (is_only_server or evaluation_flags):
        return as_code(command._replace(end=command.start), " ".join(assignments) + " ")

    lines = [f"export {assignment}" for assignment in assignments]
    if evaluation_flags:
        tests = ['[ "${{{}:-}}" != {} ]'.format(*flag.split("=")) for flag in evaluation_flags]
        lines = [f"if {' && '.join(tests)}; then", *(INDENT + line for line in lines), "fi"]
    newline = "\r\n" if "\r\n" in text else "\n"
    return Edit(command.holder, Splice(line_start, line_start, "".join(indent + line + newline for line in lines)))


def without_variables(assignments: Sequence[Origin]) -> list[Edit]:
    """Return the edits that remove some assignments, and any `if` that held nothing else."""
    spans_by_holder: dict[Holder, set[tuple[int, int]]] = {}
    for assignment in assignments:
        spans_by_holder.setdefault(assignment.holder, set()).add(_whole_word(assignment))

    edits = []
    for holder, spans in spans_by_holder.items():
        removals = [_removal(holder.text, *span) for span in _joined(holder.text, sorted(spans), BETWEEN_ASSIGNMENTS)]
        lines = [removal[:2] for removal in removals if _is_whole_lines(holder.text, removal)]
        edits += [Edit(holder, removal) for removal in removals if not _is_whole_lines(holder.text, removal)]
        edits += [Edit(holder, splice) for splice in _without_lines(holder.text, _joined(holder.text, lines, ""))]
    return edits


def _whole_word(assignment: Origin) -> tuple[int, int]:
    """Return the span of the word that spells `NAME=value`, with any quotes around it."""
    text = assignment.holder.text
    start = assignment.start
    if assignment.quotes[:1] in (("'",), ('"',)):
        if text[start - 1] != assignment.quotes[0]:
            raise NotExact
        start -= 1

    word = re.compile(WORD).match(text, start)
    if not word or not re.match(r"""["']?\w+=""", word[0]) or text[start - 1 : start] in (",", "="):
        raise NotExact
    return word.span()


def _joined(text: str, spans: Sequence[tuple[int, int]], between: str) -> list[tuple[int, int]]:
    """Join the spans that have only some pattern between them."""
    joined: list[tuple[int, int]] = []
    for start, end in spans:
        if joined and re.fullmatch(between, text[joined[-1][1] : start]):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _removal(text: str, start: int, end: int) -> Splice:
    """Return the splice that removes some words of one command, or all of the command if it has no others."""
    line_start = text.rfind("\n", 0, start) + 1
    before = text[line_start:start]
    option = re.search(rf"({BLANKS})?(-e|--env|-x) \Z", text[max(0, start - 200) : start])
    if option:
        return Splice(start - len(option[0]), end)

    following = re.compile(r"(?:[ \t]|\\\r?\n)+(?=[^\s;&|#)])").match(text, end)
    if following:
        return Splice(start, following.end())

    head = re.search(rf"{STATEMENT_START}(?P<export>export +|declare -x +)?\Z", before)
    if not head or re.search(r"\\\r?\n\Z", text[:line_start][-3:]):  # it is the last of several words
        blanks = re.search(rf"{BLANKS}\Z", text[max(0, start - 200) : start])
        return Splice(start - len(blanks[0]) if blanks else start, end)

    start -= len(head["export"] or "")
    rest = re.compile(r"[ \t]*(\r?\n|\Z)").match(text, end)
    if rest and not text[line_start:start].strip():
        return Splice(line_start, rest.end())
    next_statement = re.compile(r" *(;|&&) *(?=[^\s;])").match(text, end)
    if next_statement and not re.match(CLOSES_A_BLOCK, text[next_statement.end() :]):
        return Splice(start, next_statement.end())
    return Splice(start, end, ":")


def _is_whole_lines(text: str, removal: Splice) -> bool:
    starts_a_line = removal.start == 0 or text[removal.start - 1] == "\n"
    return starts_a_line and not removal.text and (removal.end == len(text) or text[removal.end - 1] == "\n")


def _without_lines(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[Splice]:
    """Yield the splices that remove whole lines. bash allows no empty block, so one is removed or is given a `:`."""
    for start, end in spans:
        above = text[:start].splitlines(keepends=True)
        below = text[end:].splitlines(keepends=True)
        previous, following = "".join(above[-1:]), "".join(below[:1])

        if following.strip() == "fi" and re.fullmatch(SIMPLE_IF, previous.strip()):
            yield Splice(start - len(previous), end + len(following))
        elif following.strip() == "fi" and previous.strip() == "else":
            yield Splice(start - len(previous), end)
        elif re.search(OPENS_A_BLOCK, _first_code(reversed(above))) and re.match(CLOSES_A_BLOCK, _first_code(below)):
            removed = text[start:end]
            yield Splice(start + len(removed) - len(removed.lstrip()), start + len(removed.rstrip()), ":")
        else:
            yield Splice(start, end)


def _first_code(lines: Iterable[str]) -> str:
    for line in lines:
        if line.strip() and not line.lstrip().startswith("#"):
            return line.strip()
    return ""
