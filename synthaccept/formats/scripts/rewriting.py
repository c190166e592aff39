"""Edits to the text that spells a value or a flag, quoted as that place needs it."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from synthaccept.shell.values import Holder, Origin, Piece, Text
from synthaccept.text import shelltext
from synthaccept.text.splice import Splice

BLANKS = r"(?:[ \t\r\n]|\\\r?\n)+"
EXPANSION = r"""\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\) | \$\{[^{}]*\} | `[^`]*`"""
WORD = rf"""(?x: '[^']*' | "(?:[^"\\]|\\[\s\S])*" | \\[^\r\n] | {EXPANSION} | [^\s'"\\;&|<>()] )+"""
WORD_IN_A_STRING = {
    '"': rf"""(?x: \\[^\r\n] | {EXPANSION} | [^\s"\\] )+""",
    "'": r"[^\s']+",
}
"""A word of a string that is split later, as in `FLAGS="--a 1 --b 2"`."""
NEARBY = 200


class NotExact(Exception):
    """There is no edit that would surely do what is meant."""


class Edit(NamedTuple):
    holder: Holder
    splice: Splice


def replacement(origin: Origin, text: str) -> Edit:
    """Return the edit that gives a span a new text. It keeps to Windows line ends, and never parts one."""
    written = origin.holder.text
    start, end = (offset - written.startswith("\r\n", max(0, offset - 1)) for offset in (origin.start, origin.end))
    if "\r\n" in written:
        text = text.replace("\n", "\r\n")
    for quote in origin.quotes:
        text = shelltext.escaped(text, quote)
    return Edit(origin.holder, Splice(start, end, text))


def carried(value: Text, splice: Splice) -> Edit:
    """Return the edit that makes a splice to a value. A part of it may stand in a variable, as in `{"k": $K}`."""
    old = value.cut(splice.start, splice.end)
    following = value.cut(splice.end, splice.end + 1).span()
    if splice.text and old.parts:
        if not _is_written_out(old):
            raise NotExact
        return replacement(_required(old.span()), splice.text)

    # An insertion or a removal ends where the next character is written.
    end = _required(following)
    start = _required(old.cut(0, 1).span()) if old.parts else end
    if old.parts and start.quotes == ('"',):  # or else with its string, as in `JSON+=", \"k\": $K"`
        string_end = _end_of_string(start)
        if end.start < start.start or "\n" in start.holder.text[string_end : end.start]:
            return replacement(start._replace(end=string_end), "")
    if start.holder is not end.holder or start.quotes != end.quotes or start.start > end.start:
        raise NotExact
    return replacement(start._replace(end=end.start), splice.text)


def without_flag(flag: Text, word_count: int) -> Edit:
    """Return the edit that removes a flag and its value, with the blanks before them or else those after them."""
    origin = _written_flag(flag, word_count)
    text = origin.holder.text
    before = re.search(rf"{BLANKS}\Z", text_before(text, origin.start))
    if before:
        return Edit(origin.holder, Splice(origin.start - len(before[0]), origin.end))
    rest = text[origin.end : origin.end + NEARBY]
    return Edit(origin.holder, Splice(origin.start, origin.end + len(rest) - len(rest.lstrip(" \t"))))


def after_flag(flag: Text, word_count: int, words: Sequence[str]) -> Edit:
    origin = _written_flag(flag, word_count)
    if not origin.quote:
        return after_word(origin, words)
    return replacement(origin._replace(start=origin.end), " " + " ".join(words))


def after_word(origin: Origin | None, words: Sequence[str]) -> Edit:
    origin = _required(origin)
    return as_code(origin._replace(start=origin.end), " " + shlex.join(words))


def as_code(origin: Origin, code: str) -> Edit:
    """Return the edit that puts shell code in the place of some, which may itself stand in a string."""
    return replacement(origin._replace(quotes=origin.quotes[1:]), code)


def splices_in(holder: Holder, edits: Iterable[Edit]) -> list[Splice]:
    """Return the splices of some edits, which must all be to one text and must not contradict each other."""
    edits = list(edits)
    if any(edit.holder.text != holder.text for edit in edits):
        raise NotExact

    splices = sorted({edit.splice for edit in edits})
    for earlier, later in itertools.pairwise(splices):
        if earlier.end > later.start or earlier[:2] == later[:2]:
            raise NotExact
    return splices


def text_before(text: str, offset: int) -> str:
    return text[max(0, offset - NEARBY) : offset]


def _written_flag(flag: Text, word_count: int) -> Origin:
    """Return where a flag and its value are written. Its first kind of quote is that of a string around both."""
    origin = _required(flag.origin())
    text = origin.holder.text
    quote, *outer_quotes = origin.quotes or ("",)
    if quote not in ("", '"', "'"):
        raise NotExact

    start = origin.start
    word = WORD_IN_A_STRING.get(quote, WORD)
    is_quoted_alone = quote and text[start - 1] == quote and re.compile(word + quote).match(text, start)
    if is_quoted_alone:  # as in `"--flag" "2"`
        start, word, quote = start - 1, WORD, ""

    written = re.compile(BLANKS.join([word] * word_count)).match(text, start)
    if not written:
        raise NotExact
    return Origin(origin.holder, start, written.end(), (quote, *outer_quotes))


def _end_of_string(origin: Origin) -> int:
    """Return the offset of the double quote that closes the string in which something is written."""
    rest = re.compile(r'(?s)(?:[^"\\]|\\.)*').match(origin.holder.text, origin.start)
    assert rest is not None  # it matches even the empty string
    return rest.end()


def _is_written_out(value: Text) -> bool:
    """Return whether all of a value stands in one place, and was not computed."""
    if not all(isinstance(part, Piece) and part.origin for part in value.parts):
        return False
    span = value.span()
    return span is not None and span.written.replace("\\", "") == value.shown.replace("\\", "")


def _required(origin: Origin | None) -> Origin:
    if origin is None:
        raise NotExact
    return origin
