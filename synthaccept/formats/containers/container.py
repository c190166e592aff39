"""What a file gives one container: its words, its variables and its mounted files. Each format has a subclass."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats.containers.words import CommandWord
from synthaccept.model import Remark
from synthaccept.text import shelltext, splice
from synthaccept.text.data import DataPath, get, list_at
from synthaccept.text.splice import Splice
from synthaccept.text.yamltree import Tree


class Variable(NamedTuple):
    """One definition of a variable."""

    value: Any
    """None if the file does not hold it."""
    entry_path: DataPath
    """The entry that defines it. Removing that entry unsets it, unless a word of the command assigns it."""
    value_path: DataPath | None
    """Where to write a new value, or None if that cannot be done."""
    value_prefix: str = ""
    """What stands before the value there, as in a list of `NAME=value`."""
    word: CommandWord | None = None
    """The word of the container's command that assigns it."""


class Expansion(NamedTuple):
    """A text with its variables filled in. One whose value the file does not hold stays as it is."""

    text: str
    doubt: str | None = None
    """Why the text may be another at launch."""


class Reference(NamedTuple):
    """A span of a text that the format's own program replaces, such as `$(NAME)`."""

    start: int
    end: int
    expansion: Expansion
    variable: str | None = None
    """The container's variable whose value takes its place, if it is one of those."""


class MountedFile(NamedTuple):
    name: str
    """What messages call it."""
    text: str
    path: DataPath | None = None
    """Where its text stands, if that is within the file that describes the container."""


class Container:
    """A subclass fills in the attributes as it is made, and implements the last three methods."""

    def __init__(self, tree: Tree, path: DataPath, name: str) -> None:
        self.tree = tree
        self.path = path
        self.name = name
        self.words: list[CommandWord] = []
        self.replaces_entry_point = False
        self.injector: Injector | None = None  # whose server takes `words`, if the file says so outside them
        self.role: str | None = None  # PREFILL or DECODE, if the file says so outside the command
        self.models: list[str] = []  # what the file calls the model outside the command
        self.definitions: dict[str, list[Variable]] = {}  # by the variable's name; the last one is in force
        self.doubts: list[Remark] = []
        self.values_from_files: dict[str, str] = {}  # which its script sees, but which are not edited
        self.assumptions: dict[DataPath, str] = {}  # why a variable may have another value, by its entry
        self._expanded_size = 0

    @property
    def image(self) -> str | None:
        image = get(self.tree.data, *self._field_path("image"))
        if not isinstance(image, str):
            return None
        return self.expand(image).text

    def place(self, *path: Any) -> Place:
        """Return the place of the container, or of a path within it."""
        return self.tree.locate((*self.path, *path))

    def expand(self, text: str) -> Expansion:
        """Fill in the variables of a text, as the format's own program does."""
        splices = []
        doubts = []
        for reference in self.references(text):
            splices.append(Splice(reference.start, reference.end, self._counted(reference.expansion.text)))
            if reference.expansion.doubt:
                doubts.append(reference.expansion.doubt)
        return Expansion(splice.apply(text, splices), next(iter(doubts), None))

    def variable_named_by(self, text: str) -> Variable | None:
        """Return the container's variable to which a text refers, if the text is nothing but that reference."""
        for reference in self.references(text):
            if reference.variable and (reference.start, reference.end) == (0, len(text)):
                return self.variable(reference.variable)
        return None

    def fork(self) -> Container:
        """Return a copy in which a command can assign variables of its own."""
        forked = copy.copy(self)
        forked.definitions = {name: list(definitions) for name, definitions in self.definitions.items()}
        return forked

    def define(self, name: str, variable: Variable) -> None:
        self.definitions.setdefault(name, []).append(variable)

    def assign(self, name: str, text: str, word: CommandWord) -> None:
        """Define a variable that a word of the command sets."""
        self.define(name, Variable(self.expand(text).text, word.path, value_path=None, word=word))

    def variable(self, name: str) -> Variable | None:
        """Return the definition of a variable that is in force."""
        if name not in self.definitions:
            return None
        return self.definitions[name][-1]

    def values(self) -> dict[str, Any]:
        """Return the value in force of each variable, where the file holds it."""
        values = {}
        for name, definitions in self.definitions.items():
            if definitions[-1].value is not None:
                values[name] = definitions[-1].value
        return values

    def _field_path(self, field: str) -> DataPath:
        return (*self.path, field)

    def _listed_words(self, path: DataPath) -> list[CommandWord]:
        return [CommandWord(str(item), (*path, index)) for index, item in enumerate(list_at(self.tree.data, *path))]

    def _split_words(self, path: DataPath) -> list[CommandWord]:
        return [CommandWord(word.text, path, word) for word in shelltext.split(get(self.tree.data, *path))]

    def _counted(self, expansion: str) -> str:
        """Return the text that replaces a reference. Variables can multiply each other, so the total has a limit."""
        self._expanded_size += len(expansion)
        if self._expanded_size > files.MAX_BYTES:
            raise Refusal("the container's variables expand above the limit of 8 MB", self.place())
        return expansion

    def references(self, text: str) -> Iterator[Reference]:
        """Yield what the format's own program fills in, in the order of the text."""
        raise NotImplementedError

    def mounted(self, file: str) -> MountedFile | None:
        """Return the file that has this path in the container, or None if its content cannot be known."""
        raise NotImplementedError

    def new_variable(self, name: str, value: str) -> tuple[DataPath, Any]:
        """Return the list or mapping in which a new variable goes, and the items or entries that define it."""
        raise NotImplementedError
