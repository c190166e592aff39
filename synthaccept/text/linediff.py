"""A unified diff that stays quick on long files of repeated lines, where difflib alone takes quadratic time."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

LINE = r"[^\n]*\n|[^\n]+"
"""A line as `patch` counts it. `str.splitlines` would also break at a form feed."""
MOST_COMPARISONS = 1_000_000
"""A stretch between two landmarks that would need more is compared line by line, or else shown as replaced whole."""


class _LandmarkMatcher(difflib.SequenceMatcher[str]):
    """Matches the lines that occur once in each text, and leaves only the stretches between them to difflib."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old = old
        self._new = new

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks: list[difflib.Match] = []
        old_start = new_start = 0
        for old_index, new_index in [*self._landmarks(), (len(self._old), len(self._new))]:
            for block in _matches(self._old[old_start:old_index], self._new[new_start:new_index]):
                _extend(blocks, old_start + block.a, new_start + block.b, block.size)
            if old_index < len(self._old):
                _extend(blocks, old_index, new_index, 1)
            old_start, new_start = old_index + 1, new_index + 1
        return [*blocks, difflib.Match(len(self._old), len(self._new), 0)]

    def _landmarks(self) -> Iterator[tuple[int, int]]:
        old_counts = Counter(self._old)
        new_counts = Counter(self._new)
        new_indexes = {line: index for index, line in enumerate(self._new)}

        last_new_index = -1
        for old_index, line in enumerate(self._old):
            if old_counts[line] == new_counts[line] == 1 and new_indexes[line] > last_new_index:
                last_new_index = new_indexes[line]
                yield old_index, last_new_index


def unified(old_text: str, new_text: str, path: str) -> str:
    old = re.findall(LINE, old_text)
    new = re.findall(LINE, new_text)

    lines = []
    for hunk in _LandmarkMatcher(old, new).get_grouped_opcodes():
        _, old_first, _, new_first, _ = hunk[0]
        _, _, old_last, _, new_last = hunk[-1]
        lines.append(f"@@ -{_line_range(old_first, old_last)} +{_line_range(new_first, new_last)} @@\n")
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                lines += _marked(" ", old[old_start:old_end])
            else:
                lines += _marked("-", old[old_start:old_end]) + _marked("+", new[new_start:new_end])

    if not lines:
        return ""
    return "".join([f"--- {path}\n+++ {path}\n", *lines])


def _matches(old: Sequence[str], new: Sequence[str]) -> list[difflib.Match]:
    if len(old) * len(new) <= MOST_COMPARISONS:
        return difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    if len(old) != len(new):
        return []
    return [difflib.Match(index, index, 1) for index, line in enumerate(old) if line == new[index]]


def _extend(blocks: list[difflib.Match], old_start: int, new_start: int, size: int) -> None:
    """Add a block of equal lines. One that touches the last block becomes a part of it."""
    if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (old_start, new_start):
        blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + size)
    elif size:
        blocks.append(difflib.Match(old_start, new_start, size))


def _line_range(start: int, end: int) -> str:
    """Spell some lines as a hunk's heading does. An empty range is named by the line before it."""
    if end - start == 1:
        return str(end)
    if end == start:
        return f"{start},0"
    return f"{start + 1},{end - start}"


def _marked(mark: str, lines: Sequence[str]) -> list[str]:
    marked = []
    for line in lines:
        marked.append(mark + line)
        if not line.endswith("\n"):
            marked.append("\n\\ No newline at end of file\n")
    return marked
