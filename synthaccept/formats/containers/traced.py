"""A container's words, variables and files as a shell gets them, each with the way back to the YAML that holds it."""

from __future__ import annotations

import functools
from typing import NamedTuple

from synthaccept.errors import Place
from synthaccept.formats.containers.container import Container, MountedFile
from synthaccept.formats.containers.words import CommandWord
from synthaccept.formats.scripts.surroundings import text_of_file
from synthaccept.shell import state
from synthaccept.shell.values import Origin, Part, Piece, Text, Unknown
from synthaccept.text.data import DataPath, get
from synthaccept.text.textfile import TextFile
from synthaccept.text.yamltree import Tree


class YamlString:
    """One scalar of a file. It is a `Holder`."""

    def __init__(self, tree: Tree, path: DataPath) -> None:
        self.path = path
        self.text = str(get(tree.data, *path))
        self._tree = tree

    def place(self, offset: int) -> Place:
        return self._tree.locate_within(self.path, offset)


class Assumed(NamedTuple):
    """Holds a value that is not written in the file as it is, and so cannot be edited."""

    text: str
    where: Place
    doubt: str = ""
    """Why it may be another at launch."""

    def place(self, offset: int) -> Place:
        return self.where


def of_word(container: Container, word: CommandWord) -> Text:
    """Return a word with the references filled in that Kubernetes or Compose fills in."""
    holder = _yaml_string(container.tree, word.path)
    written = Text.of(word.text, Origin(holder, 0, len(word.text)))
    if word.split_off:
        characters = zip(word.text, word.split_off.chars, strict=True)
        written = _runs([Piece(letter, Origin(holder, *char[:2], (char.quote,))) for letter, char in characters])

    parts: list[Part] = []
    end = 0
    for reference in container.references(word.text):
        parts += written.cut(end, reference.start).parts
        end = reference.end
        origin = written.cut(reference.start, end).span()
        text, doubt = reference.expansion
        if reference.variable:
            parts += of_variable(container, reference.variable).value.parts
        elif text.startswith("$("):  # Kubernetes leaves it for the shell
            parts += written.cut(reference.start, end).parts
        elif doubt and "$" in text:
            parts.append(Unknown(text, doubt.removeprefix(text).strip(), origin))
        elif doubt:
            parts += _assumed(text, holder.place(reference.start), doubt).parts
        else:
            parts.append(Piece(text, origin))
    return Text([*parts, *written.cut(end).parts])


def of_variable(container: Container, name: str) -> state.Variable:
    variable = container.definitions[name][-1]
    place = container.tree.locate(variable.entry_path)
    text = str(variable.value)

    value = _assumed(text, place, container.assumptions.get(variable.entry_path, ""))
    if variable.value is None:
        value = Text([Unknown(f"${name}", "is not defined in this file", value.origin())])
    elif variable.value_path:
        holder = _yaml_string(container.tree, variable.value_path)
        if holder.text == variable.value_prefix + text:
            value = Text.of(text, Origin(holder, len(variable.value_prefix), len(holder.text)))
    return state.Variable((value,), is_exported=True)


def of_file(container: Container, file: MountedFile) -> Text:
    if file.path is None:
        return text_of_file(TextFile(file.text, file.name))
    return Text.of(file.text, Origin(_yaml_string(container.tree, file.path), 0, len(file.text)))


@functools.lru_cache(maxsize=4096)
def _yaml_string(tree: Tree, path: DataPath) -> YamlString:
    return YamlString(tree, path)


def _assumed(text: str, place: Place, doubt: str) -> Text:
    return Text.of(text, Origin(Assumed(text, place, doubt), 0, len(text)))


def _runs(characters: list[Piece]) -> Text:
    """Join the characters that are written side by side, without an escape."""
    runs: list[Piece] = []
    for character in characters:
        last = runs[-1].origin if runs else None
        own = character.origin
        if (
            last
            and own
            and (last.end, last.quotes) == (own.start, own.quotes)
            and own.end - last.start == len(runs[-1].text) + 1
        ):
            character = Piece(runs.pop().text + character.text, last._replace(end=own.end))
        runs.append(character)
    return Text(runs)
