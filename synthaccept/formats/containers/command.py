"""Finds the words that start a server in a container: among its own words, or in the script of an `sh -c`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags, wrappers
from synthaccept.formats.containers.container import Container, Expansion, Variable
from synthaccept.formats.containers.words import CommandWord
from synthaccept.formats.flags import Flag
from synthaccept.model import Remark
from synthaccept.text import shelltext
from synthaccept.text.data import get
from synthaccept.text.shelltext import Word

SHELLS = ("sh", "bash", "dash", "zsh")
PRINTING_COMMANDS = ("echo", "printf")
MAX_SERVERS = 16

SCRIPT_OPTION = r"-[a-z]*c[a-z]*"
"""Matches a shell's `-c`, alone or among other letters, as in `-lc` and `-ce`."""
CHANGES_PARAMETERS = r"\bshift\b|\bset\s+--|\(\)\s*\{"
"""Matches what can make `$@` other than the script's own arguments: `shift`, `set --`, or a function."""
QUOTE_OR_EXPANSION = r"""[$`'"\\]"""
"""Matches a character that quotes, escapes or expands something in a shell."""


class ContainerCommand:
    """The command line of one server of a container, and the variables that it sees.

    A script can start several servers, such as a leader and a follower, and `server_index` chooses among them. If it
    starts no known server, its last command is taken, since that may be a wrapper for one.
    """

    def __init__(self, container: Container, server_index: int = 0) -> None:
        self.container = container.fork()
        self.doubts = list(container.doubts)
        self.words = container.words
        self.server_count = 1

        script_index = _script_index(self.texts)
        self.is_in_script = script_index is not None
        if script_index is not None:
            self._enter_script(script_index, server_index)

        self.injector: Injector | None = None
        self.first_argument = 0
        recognised = flags.recognise(self.texts)
        if recognised:
            self.injector, self.first_argument = recognised
            self._assign_leading_variables()
        elif not container.replaces_entry_point:
            self.injector = container.injector or flags.injector_of_image(container.image or "")
        self.flags = flags.parse(self.texts, self.first_argument)

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    def expanded_word(self, index: int) -> Expansion:
        word = self.words[index]
        return self.container.expand(word.text, word.is_expanded_by_shell)

    def expanded_value(self, flag: Flag) -> Expansion:
        """Return the value of a flag that has one."""
        return self.container.expand(str(flag.value), self.words[flag.indexes[-1]].is_expanded_by_shell)

    def word_place(self, index: int, *members: str) -> Place:
        """Return the place of a word, or of a member of the JSON that the word holds."""
        tree = self.container.tree
        word = self.words[index]
        span = word.span
        if span is None:
            return tree.locate((*word.path, *members))

        offset = span.start
        if members:
            offset = max(offset, get(tree.data, *word.path).find(members[0], span.start, span.end))
        return tree.locate_within(word.path, offset)

    def variable_behind(self, flag_name: str) -> Variable | None:
        """Return the variable that is the whole value of a flag, as in `--name $(VARIABLE)`, or None."""
        named = flags.named(self.flags, flag_name)
        if not named:
            return None
        word = self.words[named[-1].indexes[-1]]
        return self.container.variable_named_by(str(named[-1].value), word.is_expanded_by_shell)

    def wrapper_that_drops(self, name: str) -> str | None:
        """Return the program that would keep a variable from the server. It matters where the variable is set."""
        start = 0
        variable = self.container.variable(name)
        if variable and variable.word in self.words:
            start = self.words.index(variable.word)
        return wrappers.dropping(self.texts[start : self.first_argument], [name], self.container.values())

    def later_word_that_repeats(self, flag_name: str) -> int | None:
        """Return the index of a word such as `$MORE_ARGS` that would override a flag which is written before it."""
        for flag in flags.named(self.flags, flag_name)[-1:]:
            for index in range(flag.indexes.stop, len(self.words)):
                expanded = self.expanded_word(index).text
                if expanded != self.words[index].text and flags.named(flags.parse(expanded.split()), flag_name):
                    return index
        return None

    def flags_in_variables(self) -> dict[int, list[Flag]]:
        """Return the flags that the shell splits out of a word such as `$MORE_ARGS`, by the index of that word.

        They count as weaker than the flags that are written out. A variable that would override a flag before it is
        therefore left out.
        """
        first_index: dict[str, int] = {}
        for flag in self.flags:
            first_index.setdefault(flag.name, flag.indexes[0])

        flags_by_word = {}
        for index in range(self.first_argument, len(self.words)):
            split_flags = self._split_into_flags(self.words[index])
            overrides_earlier = any(first_index.get(flag.name, index) < index for flag in split_flags)
            if split_flags and not overrides_earlier:
                flags_by_word[index] = split_flags
        return flags_by_word

    def _split_into_flags(self, word: CommandWord) -> list[Flag]:
        """Return the flags in a word that is one unquoted variable. Any other word gives none."""
        variable = word.is_split_by_shell and self.container.variable_named_by(word.text, by_shell=True)
        if not variable or variable.value is None:
            return []

        text = str(variable.value)
        if re.search(QUOTE_OR_EXPANSION, text):  # what becomes of these depends on who expands the variable
            return []
        return flags.parse(text.split())

    def _enter_script(self, script_index: int, server_index: int) -> None:
        """Take the words of one command of the script, in place of the words that start the shell."""
        script = self.words[script_index]
        place = self.container.tree.locate(script.path)
        after_script = self.words[script_index + 1 :]

        commands = [words for words in shelltext.commands(script.text) if words[0].text not in PRINTING_COMMANDS]
        server_positions = _server_positions(commands)
        self.server_count = len(server_positions)
        position = len(commands) - 1
        if server_positions:
            position = server_positions[server_index]
            # `shelltext` follows brackets only to some depth. Beyond it, the command seems to end at an opening one.
            is_cut_short = script.text.startswith("(", commands[position][-1].end)
            if self.server_count > MAX_SERVERS or is_cut_short:
                cause = f"the script starts over {MAX_SERVERS} servers, or nests brackets too deep to be followed"
                raise Refusal(cause, place, "start the server through `synthaccept exec`")

        self.words = []
        if commands:
            self.words = [script.part(word) for word in commands[position]]
        for assignment in shelltext.assignments(commands[:position]):
            self.container.assign(assignment.name, assignment.value, script.part(assignment.word))

        passing = [index for index, text in enumerate(self.texts) if text in self.container.all_parameters]
        if len(passing) == 1 and not re.search(CHANGES_PARAMETERS, shelltext.without_comments(script.text)):
            self.words[passing[0] : passing[0] + 1] = after_script[1:]  # the first one is the script's name, `$0`
        elif after_script:
            self.doubts.append(Remark("the words after the shell's script are not followed", place))

    def _assign_leading_variables(self) -> None:
        """Define the variables that stand before the server, as in `NAME=value server` and `env NAME=value server`."""
        for word in self.words[: self.first_argument]:
            if re.fullmatch(shelltext.ASSIGNMENT, word.text):
                name, _, text = word.text.partition("=")
                self.container.assign(name, text, word)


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
    positions = []
    for index, words in enumerate(commands):
        if flags.recognise([word.text for word in words]):
            positions.append(index)
    return positions
