"""Splits a shell script into commands and words, with the positions that `shlex` does not give."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from synthaccept.text.splice import Edited, Splice

BRACKETS = r"\((?:[^()]|" * 3 + r"\([^()]*\)" + r")*\)" * 3
SUBSTITUTION = rf"[$<>]{BRACKETS}|\$\{{[^{{}}]*\}}|`[^`]*`"
PIECE = rf"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|{SUBSTITUTION}|[^\s'"\\;&|<>()]"""
HERE_DOCUMENT = r"""<<-?[ \t]*['"]?(?P<end>\w+)\b(?:.*?\n[ \t]*(?P=end)(?=\n|$)|.*)"""
REDIRECTION = rf"\d*(?:&>|[<>])+(?!\()&?[ \t]*(?:{PIECE})*"
TOKEN = rf"{HERE_DOCUMENT}|\\\n|#[^\n]*|{REDIRECTION}|(?P<stop>[;&|()\n])|(?P<word>(?:{PIECE})+)"

ASSIGNMENT = r"(?s)([A-Za-z_]\w*)=(.*)"
KEYWORDS = ("then", "else", "do", "{", "export", "declare", "readonly", "local")


class Word(NamedTuple):
    text: str
    """Without its quotes. Variables are not expanded."""
    start: int
    end: int
    chars: list[tuple[int, int, str]]
    """The span of each character, and the quote that it stands in."""

    def splices(self, edited: Edited) -> list[Splice]:
        solid = [char for char, text in zip(self.chars, self.text, strict=True) if not text.isspace()]
        quote_at = {end: quote for _, end, quote in solid} | {start: quote for start, _, quote in solid}
        return edited.carried([char[:2] for char in solid], lambda new, at: _escape(new, quote_at[at]))


def commands(script: str) -> list[list[Word]]:
    found: list[list[Word]] = [[]]
    for token in re.finditer(TOKEN, script, re.DOTALL):
        if token["stop"]:
            found.append([])
        elif token["word"]:
            found[-1].append(_word(script, *token.span()))
    return [words for words in found if words]


def assignments(earlier: Sequence[Sequence[Word]]) -> Iterator[tuple[str, str | None]]:
    """The variables that some commands may leave set. The value is None where one is unset, or appended to."""
    for command in earlier:
        words = [word.text for word in command if word.text not in KEYWORDS] or [""]
        found = [re.fullmatch(r"(?s)([A-Za-z_]\w*)(\+?)=(.*)", word) for word in words if not word.startswith("-")]
        if words[0] == "unset":
            yield from ((name, None) for name in words[1:])
        elif all(found) or "export" in (word.text for word in command):  # not `NAME=value program`
            yield from ((each[1], None if each[2] else each[3]) for each in found if each)


def _word(script: str, start: int, end: int) -> Word:
    chars, quote, at = [], "", start
    while at < end:
        char, width = script[at], 1
        if char == "\\" and (not quote or (quote == '"' and script[at + 1] in '"\\$`\n')):
            width = 2
        if char in "'\"" and quote in ("", char):
            quote = "" if quote else char
        elif script[at : at + width] != "\\\n":
            chars.append((at, at + width, quote))
        at += width
    return Word("".join(script[stop - 1] for _, stop, _ in chars), start, end, chars)


def _escape(text: str, quote: str) -> str:
    if quote == "'":
        return text.replace("'", "'\\''")
    return re.sub(r'["\\$`]' if quote else r"[^\w.:/=-]", r"\\\g<0>", text)
