"""The words of a container's command, each of which knows the way back to the file.

A word is an item of a list, or a part of a string that is split as a shell would split it.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept.formats.flags import WordEdits
from synthaccept.text.data import DataPath
from synthaccept.text.shelltext import Word
from synthaccept.text.splice import Edited, Span, Splice, insertion, without


class CommandWord(NamedTuple):
    text: str
    path: DataPath
    """Of the YAML string that is this word, or holds it."""
    split_off: Word | None = None
    """How that string spells it, if it is only a part of that string."""

    @property
    def span(self) -> Span | None:
        """Where it stands in its YAML string. None if it is all of that string."""
        return self.split_off and Span(self.split_off.start, self.split_off.end)


def string_splices(words: Sequence[CommandWord], edits: WordEdits) -> dict[DataPath, list[Splice]]:
    """Return the splices that make the edits to those words that are parts of strings, by the path of each string."""
    words_by_path: dict[DataPath, dict[int, Word]] = {}
    for index, word in enumerate(words):
        if word.split_off:
            words_by_path.setdefault(word.path, {})[index] = word.split_off

    splices_by_path = {}
    for path, its_words in words_by_path.items():
        spans = [(word.start, word.end) for word in its_words.values()]
        removed = [position for position, index in enumerate(its_words) if edits.replaced.get(index, "") is None]
        splices = without(spans, removed)

        for index, spelled in its_words.items():
            new_word = edits.replaced.get(index)
            if isinstance(new_word, Edited):
                splices += spelled.splices(new_word)
        if edits.appended and len(words) - 1 in its_words:
            splices.append(insertion(spans[-1][1], f" {shlex.join(edits.appended)}"))
        splices_by_path[path] = splices
    return splices_by_path
