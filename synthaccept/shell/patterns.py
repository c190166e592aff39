"""Glob patterns, as `case`, `[[ == ]]` and `${NAME#pattern}` use them."""

from __future__ import annotations

import fnmatch
import glob
import re

from synthaccept.shell.values import MASK, Text

EXTENDED = r"[?*+@!]\(|\[:"
"""Matches what Python's globs lack: the groups of `extglob`, and classes such as `[:digit:]`."""
LONGEST_SUBJECT = 1000


class Pattern:
    """`text` has its quotes removed. `glob` is None if the pattern is not known, or not understood."""

    def __init__(self, parts: list[tuple[Text, bool]]) -> None:
        """Each part comes with whether it is quoted."""
        self.text = Text(part for text, _is_quoted in parts for part in text.parts)
        unquoted = "".join(text.shown for text, is_quoted in parts if not is_quoted)
        self.is_plain = not re.search(r"[*?[(]", unquoted)

        self.glob = None
        if self.text.known is not None and not re.search(EXTENDED, unquoted):
            spellings = [
                glob.escape(text.shown) if quoted else text.shown.replace("[^", "[!") for text, quoted in parts
            ]
            self.glob = "".join(spellings)

    def matches(self, subject: str) -> bool:
        assert self.glob is not None
        return fnmatch.fnmatchcase(subject, self.glob)


def trimmed(value: Text, operator: str, pattern: Pattern) -> Text | None:
    """Return `${value#pattern}`, or the same with `##`, `%` or `%%`. None if that cannot be told."""
    if pattern.glob is None or len(value.shown) > LONGEST_SUBJECT:
        return None
    if value.known is None:
        return _trimmed_around_unknowns(value, operator, pattern)

    text = value.known
    cuts = list(range(len(text) + 1))
    if operator in ("##", "%"):
        cuts.reverse()
    for cut in cuts:
        if operator.startswith("#") and pattern.matches(text[:cut]):
            return value.cut(cut)
        if operator.startswith("%") and pattern.matches(text[cut:]):
            return value.cut(0, cut)
    return value


def replaced(value: Text, operator: str, pattern: Pattern, replacement: Text) -> Text | None:
    """Return `${value/pattern/replacement}`, or the same with `//`. Only a pattern without wildcards is followed."""
    is_followed = operator in ("/", "//") and pattern.is_plain and "&" not in replacement.shown
    if not is_followed or value.known is None or not pattern.text.known:
        return None

    parts = []
    start = 0
    for match in re.finditer(re.escape(pattern.text.known), value.known):
        parts += [*value.cut(start, match.start()).parts, *replacement.parts]
        start = match.end()
        if operator == "/":
            break
    return Text([*parts, *value.cut(start).parts])


def _trimmed_around_unknowns(value: Text, operator: str, pattern: Pattern) -> Text | None:
    """Follow the two common cases in which the known end of a value decides."""
    known_end = value.masked.rpartition(MASK)[2]
    if operator == "##" and pattern.glob == "*/" and "/" in known_end:
        return value.cut(value.masked.rindex("/") + 1)
    if operator.startswith("%") and pattern.is_plain and len(known_end) >= len(pattern.text.shown):
        return value.cut(0, len(value.masked.removesuffix(pattern.text.shown)))
    return None
