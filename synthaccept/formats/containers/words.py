"""The words of a container's command, each of which knows the way back to the file.

A word may be an item of a list, a part of a string that is split like a shell's, or a part of a script. These nest:

    command: bash -c "server --drafts '{\\"k\\": 2}'"      the JSON is a word of a script, which is a word of a string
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
    nesting: tuple[Word, ...] = ()
    """The shell words that lead from that string to this word, which is the last of them."""
    in_script: bool = False

    def part(self, word: Word) -> CommandWord:
        """Return one word of the script that this word holds."""
        return CommandWord(word.text, self.path, (*self.nesting, word), in_script=True)

    @property
    def is_expanded_by_shell(self) -> bool:
        """Whether a shell expands variables in it. It leaves alone what stands in single quotes."""
        if not self.in_script:
            return False
        for letter, char in zip(self.text, self.nesting[-1].chars, strict=True):
            if letter == "$" and char.quote != "'":
                return True
        return False

    @property
    def is_split_by_shell(self) -> bool:
        """Whether a shell would split its expansion into words, since it has no quotes."""
        return self.in_script and not any(char.quote for char in self.nesting[-1].chars)

    @property
    def span(self) -> Span | None:
        """Where it stands in its YAML string. None if it is all of that string."""
        if not self.nesting:
            return None
        start, end = self.nesting[-1].start, self.nesting[-1].end
        for outer in reversed(self.nesting[:-1]):
            start, end = outer.chars[start].start, outer.chars[end - 1].end
        return Span(start, end)


def string_splices(words: Sequence[CommandWord], edits: WordEdits) -> dict[DataPath, list[Splice]]:
    """Return the splices that make the edits to those words that are parts of strings, by the path of each string."""
    # One string may hold both the words of a script and, less deeply, the arguments that follow the script.
    indexes_by_text: dict[tuple[DataPath, int], list[int]] = {}
    for index, word in enumerate(words):
        if word.nesting:
            indexes_by_text.setdefault((word.path, len(word.nesting)), []).append(index)

    splices_by_path: dict[DataPath, list[Splice]] = {}
    for (path, _depth), indexes in indexes_by_text.items():
        own_edits = WordEdits()
        for position, index in enumerate(indexes):
            if index in edits.replaced:
                own_edits.replaced[position] = edits.replaced[index]
        if indexes[-1] == len(words) - 1:
            own_edits.appended = edits.appended

        splices = _shell_splices([words[index].nesting[-1] for index in indexes], own_edits)
        for outer in reversed(words[indexes[0]].nesting[:-1]):
            splices = outer.splices(Edited.of(outer.text, splices))
        splices_by_path.setdefault(path, []).extend(splices)
    return splices_by_path


def _shell_splices(words: list[Word], edits: WordEdits) -> list[Splice]:
    """Return the splices in a shell text that make these edits to the words of one of its commands."""
    spans = [(word.start, word.end) for word in words]
    removed = [index for index, new_word in edits.replaced.items() if new_word is None]
    splices = without(spans, removed)

    for index, new_word in edits.replaced.items():
        if isinstance(new_word, Edited):
            splices += words[index].splices(new_word)

    if edits.appended:
        splices.append(insertion(words[-1].end, f" {shlex.join(edits.appended)}"))
    return splices
