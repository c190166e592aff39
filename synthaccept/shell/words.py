"""Reads the words of one command.

tree-sitter-bash 0.25 finds the statements, but it cuts words such as `$A/$B/c` apart and loses their expansions.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from synthaccept.shell.code import Code
from synthaccept.shell.limits import NotFollowed
from synthaccept.shell.syntax import (
    Assignment,
    Calculation,
    CommandParts,
    Literal,
    Parameter,
    Redirect,
    Span,
    Statement,
    Substitution,
    Word,
    WordPart,
)
from synthaccept.shell.values import EMPTY, MASK, Piece, Text, Unknown, joined

HERE_DOCUMENT = "<<"
"""Stands for the quoting of a here-document that expands variables."""
DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")

BLANKS = re.compile(r"(?:\s|\\\n|#[^\n]*)*")
WORD_END = " \t\n;&|<>()"
REDIRECTION = re.compile(r"(?:\d*|\{\w+\})(?:<<<|<>|&>>|&>|>>|>&|<&|>\||<|>)(?!\()")
ASSIGNMENT_START = re.compile(r"(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?:\[(?P<index>[^]\n]*)\])?(?P<append>\+?)=")
TEST_OPERATOR = re.compile(r"&&|\|\||[()<>]")
SIMPLE_PARAMETER = re.compile(r"\$([A-Za-z_][A-Za-z0-9_]*|[-0-9@*#?$!])")
BRACED_PARAMETER = re.compile(r"\$\{(?P<prefix>[#!](?=[\w@*]))?(?P<name>\w+|[-@*#?$!])")
OPERATOR = re.compile(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|:|@")
ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
BRACE_EXPANSION = re.compile(r"\{[^{}]*(,|\.\.)[^{}]*\}")
NUMBER_RANGE = re.compile(r"\{([1-9]?\d)\.\.([1-9]?\d)\}")
ESCAPED_IN = {'"': '"\\$`\n', HERE_DOCUMENT: "\\$`\n"}
SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}

FindCommands = Callable[[int], tuple[Statement, int]]
"""Given the offset of a `$(`, `<(` or backtick, returns the commands in it and the offset after them."""


class WordReader:
    """Reads on from an offset of some code, up to an end."""

    def __init__(self, code: Code, start: int, end: int, find_commands: FindCommands) -> None:
        self._code = code
        self._text = code.text
        self._at = start
        self._end = end
        self._find_commands = find_commands

    def command(self, has_name: bool = False) -> CommandParts:
        """Read a simple command, or with `has_name` a later part of one."""
        parts = CommandParts([], [], [])
        takes_assignments = not has_name
        while self._skip_blanks_in_line():
            redirection = self._take(REDIRECTION)
            if redirection:
                parts.redirects.append(self._redirect(redirection[0]))
                continue

            assignment = takes_assignments and self._assignment()
            if assignment and parts.words:
                parts.words.append(assignment)
            elif assignment:
                parts.assignments.append(assignment)
            else:
                words = self._word_or_range()
                if not parts.words:
                    takes_assignments = not has_name and words[0].span.text in DECLARATIONS
                parts.words.extend(words)
        return parts

    def words(self) -> list[Word]:
        """Read a list of words, up to the end or a closing bracket."""
        words = []
        while self._skip_blanks() and self._text[self._at] != ")":
            words += self._word_or_range()
        return words

    def test_words(self) -> list[Word]:
        """Read what stands within `[[ ]]`. An operator is a word too."""
        words: list[Word] = []
        while self._skip_blanks():
            start = self._at
            if words and words[-1].span.text == "=~":
                words.append(self._word(" \t\n"))
            elif self._take(TEST_OPERATOR):
                words.append(self._made([self._literal(start, self._at, "")], start))
            else:
                words.append(self._nonempty_word())
        return words

    def whole(self, quote: str = "") -> Word:
        """Read all that is left as one word."""
        return self._word("", quote)

    def _redirect(self, operator: str) -> Redirect:
        self._skip_blanks()
        target = self._nonempty_word()
        if operator == "<<<":
            newline = Literal(Text.of("\n"), is_quoted=True)
            return Redirect(HERE_DOCUMENT, Word((*target.parts, newline), target.span))
        return Redirect(operator, target)

    def _assignment(self) -> Assignment | None:
        start = self._at
        head = self._take(ASSIGNMENT_START)
        if not head:
            return None

        index = None
        if head["index"] is not None:
            index = WordReader(self._code, *head.span("index"), self._find_commands).whole()

        value: Word | list[Word]
        if self._text.startswith("(", self._at):
            self._at += 1
            value = self.words()
            self._expect(")")
        else:
            value = self._word(WORD_END)
        span = Span(self._code, start, self._at)
        return Assignment(head["name"], index, bool(head["append"]), value, span, span.origin)

    def _word_or_range(self) -> list[Word]:
        """Read a word. Of bash's brace expansions, only a range of small numbers is followed."""
        word = self._nonempty_word()
        if "{" not in word.span.text:
            return [word]

        numbers = NUMBER_RANGE.fullmatch(word.span.text)
        if numbers and int(numbers[1]) <= int(numbers[2]):
            texts = [Text.of(str(number)) for number in range(int(numbers[1]), int(numbers[2]) + 1)]
            return [Word((Literal(text, False),), word.span, text) for text in texts]

        unquoted = [part.text.shown for part in word.parts if isinstance(part, Literal) and not part.is_quoted]
        if not BRACE_EXPANSION.search("_".join(unquoted)):
            return [word]
        reason = "has braces outside quotes, which bash expands into several words"
        text = Text([Unknown("$WORD", reason, word.span.origin, hint=word.span.text, is_list=True)])
        return [Word((Literal(text, False),), word.span, text)]

    def _nonempty_word(self) -> Word:
        word = self._word(WORD_END)
        if word.span.start == word.span.end:
            raise self._error()
        return word

    def _word(self, stops: str, quote: str = "") -> Word:
        start = self._at
        return self._made(self._parts(stops, quote), start)

    def _made(self, parts: list[WordPart], start: int) -> Word:
        literals = [part.text for part in parts if isinstance(part, Literal)]
        constant = None
        if len(literals) == len(parts):
            constant = literals[0] if len(literals) == 1 else joined(literals, EMPTY)
        return Word(tuple(parts), Span(self._code, start, self._at), constant)

    def _parts(self, stops: str, quote: str) -> list[WordPart]:
        """Read up to one of some characters."""
        plain = _plain_text(stops, quote)
        parts: list[WordPart] = []
        while self._at < self._end:
            start = self._at
            character = self._text[start]
            if self._take(plain):
                parts.append(self._literal(start, self._at, quote))
            elif not quote and self._text.startswith(("<(", ">("), start):
                _commands, self._at = self._find_commands(start)
                parts.append(self._unknown(start, "is a pipe from another program"))
            elif character in stops:
                break
            elif character == "\\":
                parts += self._escape(quote)
            elif character == "'":
                parts.append(self._single_quotes())
            elif character == '"':
                parts += self._double_quotes()
            else:
                parts += self._expansion(quote)
        return parts

    def _escape(self, quote: str) -> list[WordPart]:
        start = self._at
        escaped = self._text[start + 1 : start + 2]
        if not escaped or escaped == MASK or (quote and escaped not in ESCAPED_IN[quote]):
            self._at += 1
            return [self._literal(start, self._at, quote)]

        self._at += 2
        if escaped == "\n":
            return []
        return [Literal(Text([Piece(escaped, self._code.origin(start, self._at, quote))]), is_quoted=True)]

    def _single_quotes(self) -> Literal:
        start = self._at + 1
        end = self._text.find("'", start, self._end)
        if end < 0:
            raise self._error()
        self._at = end + 1
        return self._literal(start, end, "'")

    def _double_quotes(self) -> list[WordPart]:
        self._at += 1
        parts = self._parts('"', '"')
        self._expect('"')
        return parts or [Literal(EMPTY, is_quoted=True)]

    def _expansion(self, quote: str) -> list[WordPart]:
        """Read what starts with `$` or a backtick."""
        start = self._at
        is_quoted = bool(quote)
        if name := self._take(SIMPLE_PARAMETER):
            return [Parameter(name[1], is_quoted, self._code.origin(start, self._at))]
        if head := self._take(BRACED_PARAMETER):
            return [self._braced_parameter(head, quote)]
        if self._text.startswith("$((", start):
            return [self._calculation(is_quoted)]
        if self._text.startswith(("$(", "`"), start):
            commands, self._at = self._find_commands(start)
            return [Substitution(commands, is_quoted)]
        if self._text.startswith(("${", "$["), start):
            raise self._error()
        if not quote and (string := self._take(ANSI_STRING)):
            return [self._ansi_string(string)]

        self._at += 1
        if not quote and self._text.startswith('"', self._at):  # `$"text"` is only translated
            return []
        return [self._literal(start, self._at, quote)]

    def _braced_parameter(self, head: re.Match[str], quote: str) -> Parameter:
        index = None
        if self._text.startswith("[", self._at):
            self._at += 1
            index = self._word("]")
            self._expect("]")

        found = self._take(OPERATOR)
        operator = found[0] if found else ""
        operands = []
        if operator[-1:] in ("-", "=", "?", "+"):
            operands.append(self._word("}", quote))
        elif operator:  # quotes around the whole do not count for a pattern
            separator = operator[0] if operator[0] in "/:" else ""
            operands.append(self._word("}" + separator))
            if separator and self._text.startswith(separator, self._at):
                self._at += 1
                operands.append(self._word("}"))
        self._expect("}")

        origin = self._code.origin(head.start(), self._at)
        return Parameter(head["name"], bool(quote), origin, head["prefix"] or "", index, operator, tuple(operands))

    def _calculation(self, is_quoted: bool) -> Calculation:
        start = self._at + len("$((")
        depth = 0
        for bracket in re.compile(r"[()]").finditer(self._text, start, self._end):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                self._at = bracket.end()
                self._expect(")")
                expression = WordReader(self._code, start, bracket.start(), self._find_commands).whole('"')
                return Calculation(expression, is_quoted)
        raise self._error()

    def _ansi_string(self, string: re.Match[str]) -> Literal:
        if any(escaped not in SIMPLE_ESCAPES for escaped in re.findall(r"(?s)\\(.)", string[1])):
            return self._unknown(string.start(), "has an escape that is not followed")
        text = re.sub(r"(?s)\\(.)", lambda escape: SIMPLE_ESCAPES[escape[1]], string[1])
        return Literal(Text.of(text, self._code.origin(*string.span(1), "'")), is_quoted=True)

    def _literal(self, start: int, end: int, quote: str) -> Literal:
        if start == end:
            return Literal(EMPTY, bool(quote))
        return Literal(Text(self._code.literal(start, end, quote)), bool(quote))

    def _unknown(self, start: int, reason: str) -> Literal:
        unknown = Unknown("$WORD", reason, self._code.origin(start, self._at), hint=self._text[start : self._at])
        return Literal(Text([unknown]), is_quoted=True)

    def _skip_blanks(self) -> bool:
        """Move to the next word, and return whether there is one."""
        self._take(BLANKS)
        return self._at < self._end

    def _skip_blanks_in_line(self) -> bool:
        """Do the same within a simple command, which the grammar may wrongly have joined to the next line."""
        start = self._at
        has_word = self._skip_blanks()
        if has_word and "\n" in self._text[start : self._at].replace("\\\n", ""):
            raise syntax_error(self._code, start)
        return has_word

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at, self._end)
        if match:
            self._at = match.end()
        return match

    def _expect(self, character: str) -> None:
        if not self._text.startswith(character, self._at, self._end):
            raise self._error()
        self._at += 1

    def _error(self) -> NotFollowed:
        return syntax_error(self._code, min(self._at, self._end - 1))


def syntax_error(code: Code, offset: int) -> NotFollowed:
    return NotFollowed("the script has a syntax error, or syntax that is not understood", code.place(offset))


@functools.cache
def _plain_text(stops: str, quote: str) -> re.Pattern[str]:
    """Return the pattern for a run of characters that stand for themselves."""
    special = {"": "\\$`'\"", '"': '\\$`"', HERE_DOCUMENT: "\\$`"}[quote]
    return re.compile(f"[^{re.escape(special + stops)}]+")
