"""Splits a shell script into commands and words, with the positions that `shlex` does not give."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from synthaccept.text.splice import Edited, Span, Splice

INNERMOST_BRACKETS = r"\([^()]*\)"
"""Round brackets with no others inside."""

BRACKETS = r"\((?:[^()]|" * 3 + INNERMOST_BRACKETS + r")*\)" * 3
"""Round brackets that nest up to four deep. A regular expression cannot count, so each level is written out."""

WORD_PIECE = rf"""(?:
      '[^']*'               # a string in single quotes
    | "(?:[^"\\]|\\.)*"     # a string in double quotes
    | \\.                   # an escaped character
    | [$<>]{BRACKETS}       # $(command), <(command) or >(command)
    | \$\{{[^{{}}]*\}}      # a variable in braces
    | `[^`]*`               # `command`
    | [^\s'"\\;&|<>()]      # any character that has no meaning to the shell
)"""

HERE_DOCUMENT = r"""<<-?[ \t]*['"]?(?P<delimiter>\w+)\b(?:.*?\n[ \t]*(?P=delimiter)(?=\n|$)|.*)"""
"""From `<<EOF` to the line that holds `EOF`, or to the end of the script if there is no such line."""

REDIRECTION = rf"\d*(?:&>|[<>])+(?!\()&?[ \t]*{WORD_PIECE}*"
"""An operator with its target, such as `> log` or `2>&1`."""

TOKEN = rf"""(?xs)
      {HERE_DOCUMENT}
    | \\\n                      # a line continuation
    | \#[^\n]*                  # a comment
    | {REDIRECTION}
    | (?P<separator>[;&|()\n])  # the end of a command
    | (?P<word>{WORD_PIECE}+)
"""
"""One token of a script. Those without a name are matched only to be skipped."""

PLAIN_TOKEN = r"""(?s)(?P<operator>[;&|<>])|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$\{[^{}]*\}|[^\s'"\\;&|<>])+"""
"""One word of a command that is split like a shell's but that no shell runs, or the operator that ends the command."""

COMMENT_OR_STRING = r"""\\.|'[^'\r\n]*'|"(?:[^"\\\r\n]|\\.)*"|(?<!\S)(?P<comment>\#(?!SBATCH|PBS)[^\r\n]*)"""
"""A comment, or an escape or a string, in which `#` starts none. A scheduler's directives only look like comments."""

ASSIGNMENT = r"(?s)([A-Za-z_]\w*)=(.*)"
"""`NAME=value`, with the name and the value as groups."""

ASSIGNMENT_OR_APPEND = r"(?s)(?P<name>[A-Za-z_]\w*)(?P<append>\+?)=(?P<value>.*)"
"""`NAME=value` or `NAME+=value`."""

SPECIAL_IN_DOUBLE_QUOTES = r'["\\$`]'
"""A character that needs a backslash in double quotes."""

SPECIAL_OUTSIDE_QUOTES = r"[^\w.:/=-]"
"""A character that may need a backslash outside quotes."""

KEYWORDS = ("then", "else", "do", "{", "export", "declare", "readonly", "local")
"""The words that can stand before an assignment."""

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

        return edited.carried(spans, lambda new_text, offset: _escaped(new_text, quote_at[offset]))


class Assignment(NamedTuple):
    name: str
    value: str | None
    """None where the variable is unset, or appended to."""
    word: Word


def commands(script: str) -> list[list[Word]]:
    """Return the words of each command. Comments, redirections and here-documents are left out."""
    word_lists: list[list[Word]] = [[]]
    for token in re.finditer(TOKEN, script):
        if token["separator"]:
            word_lists.append([])
        elif token["word"]:
            word_lists[-1].append(_read_word(script, token.start(), token.end()))
    return [words for words in word_lists if words]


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


def assignments(earlier: Sequence[Sequence[Word]]) -> Iterator[Assignment]:
    """Yield what the commands may do to the shell's variables."""
    for command in earlier:
        yield from _assignments_of(command)


def _assignments_of(command: Sequence[Word]) -> list[Assignment]:
    words = [word for word in command if word.text not in KEYWORDS]
    if words and words[0].text == "unset":
        return [Assignment(word.text, None, word) for word in words[1:]]

    is_export = any(word.text == "export" for word in command)
    made = []
    for word in words:
        match = re.fullmatch(ASSIGNMENT_OR_APPEND, word.text)
        if match:
            made.append(Assignment(match["name"], None if match["append"] else match["value"], word))
        elif not word.text.startswith("-") and not is_export:
            return []  # `NAME=value program` sets the variable for that program alone
    return made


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


def _escaped(text: str, quote: str) -> str:
    """Return the text as it must be written inside the given quote, or outside quotes if that is empty."""
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote == '"':
        return re.sub(SPECIAL_IN_DOUBLE_QUOTES, r"\\\g<0>", text)
    return re.sub(SPECIAL_OUTSIDE_QUOTES, r"\\\g<0>", text)
