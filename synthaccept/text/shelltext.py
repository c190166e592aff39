"""Splits a command that no shell runs into words, with the positions that `shlex` does not give.

A script, which a shell does run, is read by `synthaccept.shell`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from synthaccept.text.splice import Edited, Span, Splice

PLAIN_TOKEN = r"""(?s)(?P<operator>[;&|<>])|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^{}]*\}|[^\s'"\\;&|<>])+"""
"""One word of a command that is split like a shell's but that no shell runs, or the operator that ends the command."""

COMMENT_OR_STRING = r"""\\.|'[^'\r\n]*'|"(?:[^"\\\r\n]|\\.)*"|(?<!\S)(?P<comment>\#(?!SBATCH|PBS)[^\r\n]*)"""
"""A comment, or an escape or a string, in which `#` starts none. A scheduler's directives only look like comments."""

ASSIGNMENT = r"(?s)([A-Za-z_]\w*)=(.*)"
"""`NAME=value`, with the name and the value as groups."""

SPECIAL_IN = {"": r"[^\w.:/=-]", '"': r'["\\$`]', "<<": r"[\\$`]"}
"""The characters that may need a backslash outside quotes, in double quotes, and in a here-document that expands."""

LINE_CONTINUATION = "\\\n"


class WordCharacter(NamedTuple):
    """Where the script spells one character of a word. The span includes a backslash that escapes it."""

    start: int
    end: int
    quote: str
    """The quote that the character stands in, or the empty string."""


class Word(NamedTuple):
    """One word of a command, with its offsets in the script."""

    text: str
    """The word without its quotes. Variables are not expanded."""
    start: int
    end: int
    chars: list[WordCharacter]
    """One item for each character of `text`."""

    def splices(self, edited: Edited) -> list[Splice]:
        """Return the splices of the script that make this word read as `edited`."""
        spans = []
        quote_at = {}
        for letter, char in zip(self.text, self.chars, strict=True):
            if letter.isspace():
                continue
            spans.append(Span(char.start, char.end))
            quote_at[char.start] = char.quote
            quote_at[char.end] = char.quote

        return edited.carried(spans, lambda new_text, offset: escaped(new_text, quote_at[offset]))


def split(command: str) -> list[Word]:
    """Return the words of a command that no shell runs, as Compose splits it. A line break is only white space."""
    words = []
    for token in re.finditer(PLAIN_TOKEN, command):
        if token["operator"]:
            break
        words.append(_read_word(command, token.start(), token.end()))
    return words


def without_comments(text: str) -> str:
    """Return a text with spaces in place of its `#` comments, so that all offsets stay as they were."""

    def blanked(token: re.Match[str]) -> str:
        if token["comment"]:
            return " " * len(token[0])
        return token[0]

    if "#" not in text:
        return text
    return re.sub(COMMENT_OR_STRING, blanked, text)


def _read_word(script: str, start: int, end: int) -> Word:
    """Return the word at a span of the script, with its quotes and escapes taken off."""
    text = ""
    chars = []
    quote = ""
    offset = start
    while offset < end:
        spelling = script[offset]
        if spelling == "\\" and _is_escape(script, offset, quote):
            spelling += script[offset + 1]

        if spelling == quote:
            quote = ""
        elif not quote and spelling in ("'", '"'):
            quote = spelling
        elif spelling != LINE_CONTINUATION:
            text += spelling[-1]
            chars.append(WordCharacter(offset, offset + len(spelling), quote))
        offset += len(spelling)
    return Word(text, start, end, chars)


def _is_escape(script: str, backslash: int, quote: str) -> bool:
    """Return whether the backslash at an offset escapes the next character, or stands for itself."""
    if quote == "'":
        return False
    if quote == '"':
        return script[backslash + 1] in '"\\$`\n'
    return True


def escaped(text: str, quote: str) -> str:
    """Return the text as it must be written inside the given quote, or outside quotes if that is empty."""
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote in SPECIAL_IN:
        return re.sub(SPECIAL_IN[quote], r"\\\g<0>", text)
    return text  # a here-document that expands nothing
