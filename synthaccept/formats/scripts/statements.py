"""Adds and removes the statements that give a server its variables."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from synthaccept.errors import Refusal
from synthaccept.formats import docker
from synthaccept.formats.scripts.rewriting import BLANKS, WORD, Edit, NotExact, after_word, as_code, text_before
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
TEST = r"\[\[? [^][`(]* \]\]?"
SIMPLE_IF = rf"if {TEST}( (&&|\|\|) {TEST})*\s*;\s*then"
"""Matches an `if` that does nothing but test."""
ENVIRONMENT_OPTION = rf"({BLANKS})?(-e|--env|-x) \Z"
FURTHER_WORD = r"(?:[ \t]|\\\r?\n)+(?=[^\s;&|#)])"
NEXT_STATEMENT = r" *(;|&&) *(?=[^\s;])"


def with_variables(
    server: ScriptServer, variables: Mapping[str, str], evaluation_flags: Mapping[str, str], is_only_server: bool
) -> Edit:
    """Return the edit that gives a server new variables, unless one of `evaluation_flags` has its value."""
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    command = server.call.command.span.origin
    if command is None:
        raise NotExact

    words = server.words[: server.first_argument]
    if "run" in words and docker.find(server.words):
        options = [word for name, value in variables.items() for word in ("-e", f"{name}={value}")]
        return after_word(server.call.words[words.index("run")].span(), options)

    for name in variables:
        wrapper = server.wrapper_that_drops(name)
        if wrapper:
            raise Refusal(f"`{wrapper}` does not pass {name} on, so the server would run real")

    text = command.holder.text
    line_start = text.rfind("\n", 0, command.start) + 1
    indent = text[line_start : command.start]
    has_own_line = not indent.strip() and not re.search(CONTINUED, text_before(text, line_start))
    if not has_own_line or len(command.quotes) > 1 or not (is_only_server or evaluation_flags):
        return as_code(command._replace(end=command.start), " ".join(assignments) + " ")

    lines = [f"export {assignment}" for assignment in assignments]
    if evaluation_flags:
        tests = ['[ "${' + name + f':-}}" != {value} ]' for name, value in evaluation_flags.items()]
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
    if assignment.quote in ("'", '"'):
        if text[start - 1] != assignment.quote:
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
    before = text_before(text, start)
    option = re.search(ENVIRONMENT_OPTION, before)
    if option:
        return Splice(start - len(option[0]), end)

    further_word = re.compile(FURTHER_WORD).match(text, end)
    if further_word:
        return Splice(start, further_word.end())

    head = re.search(rf"(?m){STATEMENT_START}(?P<export>export +|declare -x +)?\Z", before)
    if head and not re.search(r"\\\r?\n\Z", before[: head.start()]):
        return _removal_of_statement(text, start - len(head["export"] or ""), end)
    blanks = re.search(rf"({BLANKS})?\Z", before)
    assert blanks is not None  # it matches even the empty string
    return Splice(start - len(blanks[0]), end)


def _removal_of_statement(text: str, start: int, end: int) -> Splice:
    """Where a statement is a part of a larger one, as in `test && statement`, a `:` takes its place."""
    if re.search(CONTINUED, text_before(text, start)):
        return Splice(start, end, ":")

    line_start = text.rfind("\n", 0, start) + 1
    line_end = re.compile(r"[ \t]*(\r?\n|\Z)").match(text, end)
    if line_end and not text[line_start:start].strip():
        return Splice(line_start, line_end.end())

    next_statement = re.compile(NEXT_STATEMENT).match(text, end)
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
