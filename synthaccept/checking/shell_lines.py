"""Finds the lines of a shell script, a Dockerfile or an `.env` file that a comment can stand above.

Two of these are not bash, so its parser cannot serve. A mistake would change the file, so nested quotes are followed
exactly, and a text that is not understood has no such lines.
"""

from __future__ import annotations

import re

# What an offset can lie within. Each is named by the text that opens it.
COMMANDS = "("
ARITHMETIC = "(("
DOUBLE_QUOTES = '"'
EXPANSION = "${"

CLOSERS = {COMMANDS: ")", ARITHMETIC: ")", DOUBLE_QUOTES: '"', EXPANSION: "}"}

SKIPPED_ANYWHERE = r"\\[ \t]*\r?\n | \\. | `(?:[^`\\]|\\.)*` | \$\$"
"""A continuation (which Docker lets spaces follow), an escape, a command in backticks, or the process's number."""
SINGLE_QUOTES = r"\$'(?:[^'\\]|\\.)*' | '[^']*'"
COMMENT = r"(?<![^\s;&|()])\#[^\n]*"
HERE_DOCUMENT = r"""<<(?P<strips_tabs>-?)[ \t]*(?P<delimiter>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)"""
OPENERS = r"""(?P<opener>\$\(\(|\$\(|\$\{|")"""

TOKENS = {
    COMMANDS: rf"""(?xs) {SKIPPED_ANYWHERE} | {SINGLE_QUOTES} | {COMMENT} | <<< | {HERE_DOCUMENT} | {OPENERS}
        | (?P<bracket>\(\(?) | \bcase\s | [)\n'`]""",
    ARITHMETIC: rf"(?xs) {SKIPPED_ANYWHERE} | {SINGLE_QUOTES} | {OPENERS} | (?P<bracket>\() | [)'`]",
    DOUBLE_QUOTES: rf"(?xs) {SKIPPED_ANYWHERE} | {OPENERS} | `",
    EXPANSION: rf"(?xs) {SKIPPED_ANYWHERE} | {SINGLE_QUOTES} | {OPENERS} | [}}'`]",
}
"""The tokens that matter within each of these. All other text is passed over."""

UNCLOSED_QUOTES = ("'", "`")
ESCAPE_DIRECTIVE = r"(?im)^#\s*escape\s*=\s*`"
"""With this, a Dockerfile continues its lines with a backtick."""


def free_line_starts(script: str) -> list[int]:
    """Return the offset of each line that starts outside strings and here-documents, and that continues no other."""
    if re.search(ESCAPE_DIRECTIVE, script):
        return []

    starts = [0]
    opened: list[str] = []
    here_documents: list[re.Match[str]] = []
    offset = 0
    while token := re.compile(TOKENS[_innermost(opened)]).search(script, offset):
        offset = token.end()
        if _is_not_understood(token[0], opened):
            return []

        if token[0] == "\n":
            while here_documents:
                offset = _end_of_here_document(script, offset, here_documents.pop(0))
            if all(kind == COMMANDS for kind in opened):
                starts.append(offset)
        elif token.lastgroup == "delimiter":
            here_documents.append(token)
        elif opened and token[0] == CLOSERS[opened[-1]]:
            opened.pop()
        elif token.lastgroup in ("opener", "bracket"):
            opened += _opened_by(token[0], _innermost(opened))

    if opened:
        return []
    return starts


def _innermost(opened: list[str]) -> str:
    return opened[-1] if opened else COMMANDS


def _is_not_understood(token: str, opened: list[str]) -> bool:
    """Return whether a token is a quote that never closes, or a `case` in a string, where `)` is ambiguous."""
    return token in UNCLOSED_QUOTES or (token.startswith("case") and DOUBLE_QUOTES in opened)


def _opened_by(token: str, innermost: str) -> list[str]:
    """Return what a token opens, with one item for each character that it takes to close."""
    if token.endswith(ARITHMETIC):
        return [ARITHMETIC, ARITHMETIC]
    if token == "(":
        return [innermost]
    if token == "$(":
        return [COMMANDS]
    return [token]


def _end_of_here_document(script: str, start: int, opening: re.Match[str]) -> int:
    """Return the offset after the line that closes a here-document, or the end of the script if none does."""
    delimiter = re.sub(r"""['"\\]""", "", opening["delimiter"])
    indent = r"\t*" if opening["strips_tabs"] else ""
    closing = re.compile(rf"(?m)^(?<!\\\n){indent}{re.escape(delimiter)}\r?\n").search(script, start)
    return closing.end() if closing else len(script)
