"""Finds the words that start a server in a container: in `command` and `args`, or in the script of an `sh -c`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags
from synthaccept.formats.flags import Flag
from synthaccept.formats.kubernetes.environment import (
    POD_REFERENCE,
    SHELL_REFERENCE,
    ConfigMaps,
    ContainerEnvironment,
    Variable,
)
from synthaccept.model import Remark
from synthaccept.text import shelltext
from synthaccept.text.data import DataPath, get, list_at
from synthaccept.text.shelltext import Word
from synthaccept.text.yamltree import Tree

SHELLS = ("sh", "bash", "dash", "zsh")
PRINTING_COMMANDS = ("echo", "printf")
MAX_SERVERS = 16

SCRIPT_OPTION = r"-[a-z]*c[a-z]*"
"""Matches a shell's `-c`, alone or among other letters, as in `-lc` and `-ce`."""
QUOTE_OR_EXPANSION = r"""[$`'"\\]"""
"""Matches a character that quotes, escapes or expands something in a shell."""


class ContainerCommand:
    """The command line of one server of a container, and the variables that it sees.

    A script can start several servers, such as a leader and a follower, and `server_index` chooses among them. If it
    starts no known server, its last command is taken, since that may be a wrapper for one.
    """

    def __init__(self, tree: Tree, path: DataPath, config_maps: ConfigMaps, server_index: int = 0) -> None:
        self.tree = tree
        self.path = path  # of the container
        self.environment = ContainerEnvironment(tree, path, config_maps)
        self.doubts = list(self.environment.doubts)

        self.word_paths = _word_paths(tree, path)  # in a script, the only path is that of the script
        self.words = [str(get(tree.data, *word_path)) for word_path in self.word_paths]
        self.script_words: list[Word] = []  # in a script, the same words with their positions in it
        self.server_count = 1
        script_index = _script_index(self.words)
        if script_index is not None:
            self._enter_script(script_index, server_index)

        self.injector: Injector | None
        recognised = flags.recognise(self.words)
        if recognised:
            self.injector, self.first_argument = recognised
            self._assign_leading_variables()
        else:
            self.injector = self._injector_of_image()
            self.first_argument = 0
        self.flags = flags.parse(self.words, self.first_argument)

    @property
    def reference_pattern(self) -> str:
        """The references to variables that are expanded in these words."""
        if self.script_words:
            return SHELL_REFERENCE
        return POD_REFERENCE

    def expand(self, text: Any) -> Any:
        return self.environment.expand(text, self.reference_pattern)

    def place(self, *path: Any) -> Place:
        """Return the place of the container, or of a path within it."""
        return self.tree.locate((*self.path, *path))

    def word_place(self, index: int, *members: str) -> Place:
        """Return the place of a word, or of a member of the JSON that the word holds."""
        if not self.script_words:
            return self.tree.locate((*self.word_paths[index], *members))

        # A script is one string, in whose text `Tree.locate` looks for the next step of the path.
        script_path = self.word_paths[0]
        if members:
            return self.tree.locate((*script_path, *members))
        name, _, _value = self.words[index].partition("=")
        return self.tree.locate((*script_path, name))

    def variable_behind(self, flag_name: str) -> Variable | None:
        """Return the variable that is the whole value of a flag, as in `--name $(VARIABLE)`, or None."""
        value = flags.arguments(self.flags).get(flag_name)
        reference = re.fullmatch(self.reference_pattern, str(value))
        if reference is None:
            return None
        return self.environment.referred_to(reference)

    def flags_in_variables(self) -> dict[int, list[Flag]]:
        """Return the flags that the shell splits out of a word such as `$MORE_ARGS`, by the index of that word.

        They count as weaker than the flags that are written out. A variable that would override a flag before it is
        therefore left out.
        """
        first_index: dict[str, int] = {}
        for flag in self.flags:
            first_index.setdefault(flag.name, flag.indexes[0])

        flags_by_word = {}
        for index in range(self.first_argument, len(self.script_words)):
            split_flags = self._split_into_flags(self.script_words[index])
            overrides_earlier = any(first_index.get(flag.name, index) < index for flag in split_flags)
            if split_flags and not overrides_earlier:
                flags_by_word[index] = split_flags
        return flags_by_word

    def _split_into_flags(self, word: Word) -> list[Flag]:
        """Return the flags in a word that is one unquoted variable. Any other word gives none."""
        if not re.fullmatch(SHELL_REFERENCE, word.text):
            return []
        _start, _end, quote = word.chars[0]
        if quote:
            return []

        text = self.expand(word.text)
        if re.search(QUOTE_OR_EXPANSION, text):  # what becomes of these depends on who expands the variable
            return []
        return flags.parse(text.split())

    def _enter_script(self, script_index: int, server_index: int) -> None:
        """Take the words of one command of the script, in place of the words that start the shell."""
        script = self.words[script_index]
        script_path = self.word_paths[script_index]
        if script_index + 1 < len(self.words):
            doubt = Remark("the words after the shell's script are not followed", self.tree.locate(script_path))
            self.doubts.append(doubt)

        commands = [words for words in shelltext.commands(script) if words[0].text not in PRINTING_COMMANDS]
        server_positions = _server_positions(commands)
        position = len(commands) - 1
        if server_positions:
            position = server_positions[server_index]

        self.server_count = len(server_positions)
        self.word_paths = [script_path]
        self.script_words = commands[position] if commands else []
        self.words = _texts(self.script_words)
        if server_positions:
            self._refuse_unless_followed(script)

        for name, text in shelltext.assignments(commands[:position]):
            self.environment.assign(name, text, script_path, SHELL_REFERENCE)

    def _refuse_unless_followed(self, script: str) -> None:
        # `shelltext` follows brackets only to some depth. Beyond it, the command seems to end at an opening one.
        is_cut_short = script.startswith("(", self.script_words[-1].end)
        if self.server_count > MAX_SERVERS or is_cut_short:
            cause = f"the script starts over {MAX_SERVERS} servers, or nests brackets too deep to be followed"
            raise Refusal(cause, self.tree.locate(self.word_paths[0]), "start the server through `synthaccept exec`")

    def _assign_leading_variables(self) -> None:
        """Define the variables that stand before the server, as in `NAME=value server` and `env NAME=value server`."""
        for word in self.words[: self.first_argument]:
            if re.fullmatch(shelltext.ASSIGNMENT, word):
                name, _, text = word.partition("=")
                self.environment.assign(name, text, self.word_paths[0], self.reference_pattern)

    def _injector_of_image(self) -> Injector | None:
        """Return the injector whose server is the entry point of the container's image, as in vLLM's own images."""
        if list_at(self.tree.data, *self.path, "command"):  # in Kubernetes, this replaces the entry point
            return None

        image = str(get(self.tree.data, *self.path, "image"))
        for injector in registry.every():
            with_any_registry_and_tag = rf"(.*/)?{injector.server_images}([:@].*)?"
            if injector.server_images and re.fullmatch(with_any_registry_and_tag, image):
                return injector
        return None


def _word_paths(tree: Tree, container_path: DataPath) -> list[DataPath]:
    paths = []
    for field in ("command", "args"):
        for index in range(len(list_at(tree.data, *container_path, field))):
            paths.append((*container_path, field, index))
    return paths


def _script_index(words: Sequence[str]) -> int | None:
    """Return the index of the word that a shell runs as its script, or None if there is no shell with `-c`."""
    option_index = _script_option_index(words)
    if option_index is None:
        return None
    if not any(os.path.basename(word) in SHELLS for word in words[:option_index]):
        return None

    for index in range(option_index, len(words)):
        if not words[index].startswith("-"):  # further options, or `--`, may come before the script
            return index
    return option_index


def _script_option_index(words: Sequence[str]) -> int | None:
    for index, word in enumerate(words[:-1]):
        if re.fullmatch(SCRIPT_OPTION, word):
            return index
    return None


def _server_positions(commands: Sequence[Sequence[Word]]) -> list[int]:
    """Return the indexes of the commands that start a known server."""
    return [index for index, words in enumerate(commands) if flags.recognise(_texts(words))]


def _texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]
