"""Tells quickly whether `check` needs to follow a script. Most scripts start no server, or force none."""

from __future__ import annotations

import functools
import os
import re
from typing import NamedTuple

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.surroundings import SOME_FOLDER, Checkout
from synthaccept.model import Remark
from synthaccept.shell.values import Text

DRAFTING_WORDS = ("speculative", "--spec-", " -sc ", " -sc=", " -sc.")
SOURCE = r"(?:^|[;&|({]|\bthen|\belse|\bdo)\s*(?:source|\.)[ \t]+([^#;&|]+)"
"""Matches a `source`. The group is what it is given."""
BELOW_A_FOLDER = r"""(?:.*(?:[)}]|\$\w+)"?/|["']?)(?P<path>[\w.-][\w./-]*)["']?\s*"""
"""Matches a path that is written out, but for a folder at its start."""
EVAL = r"""(?:^|[;&|({]|\bthen|\belse|\bdo)\s*eval[ \t]"""
READS_A_FILE = ("$(cat $", '$(cat "', "$(cat .", "$(cat /", "$(<", "--env-file")
AGENTIC = r"(?i)(?<![a-z])agentic(?![a-z])"


class Signs(NamedTuple):
    """What the words of a script, and of the files that it sources, say of it."""

    server: bool = False
    drafting: bool = False
    may_force: bool = False
    """It has a switch or something like one, it calls an injector, or its server is given the text of a file."""
    gaps: tuple[Remark, ...] = ()
    """Each `eval`, and each `source` of a file that is not found. Following the script would not get past these."""

    @property
    def doubts(self) -> tuple[Remark, ...]:
        """The gaps that may hide a switch."""
        return self.gaps if self.server else ()

    @property
    def surely_runs_real(self) -> bool:
        return self.server and not self.may_force and not self.gaps

    def plus(self, sourced: Signs) -> Signs:
        """Add the signs of a sourced file. One with gaps is in doubt as it is, and is followed by itself."""
        return Signs(
            server=self.server or sourced.server,
            drafting=self.drafting or sourced.drafting,
            may_force=self.may_force or (sourced.may_force and not sourced.gaps),
            gaps=self.gaps + sourced.gaps,
        )


class Screen:
    """It remembers the signs of each file, since many scripts source the same library."""

    def __init__(self) -> None:
        self._signs: dict[str, Signs] = {}

    def signs(self, path: str) -> Signs:
        if path not in self._signs:
            self._signs[path] = Signs()  # for a file that sources itself
            try:
                self._signs[path] = self._read(path)
            except Refusal as refusal:
                self._signs[path] = Signs(gaps=(Remark(refusal.cause, refusal.place or Place(path)),))
        return self._signs[path]

    def _read(self, path: str) -> Signs:
        code = _code(files.read(path))
        server = vocabulary.names_a_server(code)
        drafting = any(word in code for word in DRAFTING_WORDS)
        reads_a_file = drafting and any(word in code for word in READS_A_FILE)
        loads_a_config = server and "<<" not in code and _has_config_flag(code)
        signs = Signs(server, drafting, vocabulary.is_about_forcing(code) or reads_a_file or loads_a_config)

        for number, line in enumerate(code.split("\n"), start=1):
            if "source " in line or ". " in line or (drafting and "eval " in line):
                signs = signs.plus(self._of_line(line, Place(path, number, 1), drafting))
        return signs

    def _of_line(self, line: str, place: Place, drafting: bool) -> Signs:
        source = re.search(SOURCE, line)
        if not (source or (drafting and re.search(EVAL, line))) or re.search(vocabulary.SETS_UP_TOOLS, line):
            return Signs()
        if source is None:
            return Signs(gaps=(Remark("`eval` is not followed", place),))

        below = re.fullmatch(BELOW_A_FOLDER, source[1])
        file = below and Checkout(place.file).find(Text.of(below["path"]), SOME_FOLDER)
        if file:
            return self.signs(file)
        return Signs(gaps=(Remark(f"{source[1].strip()} is sourced, but is not found in the repository", place),))


def is_agentic(path: str, text: str) -> bool:
    """Return whether a script is an agentic benchmark of InferenceX's: by its folder or name, or by its client."""
    folder, name = os.path.split(os.path.abspath(path))
    if "nosynthetic" in name:
        return False
    return bool(re.search(AGENTIC, f"{os.path.basename(folder)}/{name}")) or "run_agentic_replay" in _code(text)


def _has_config_flag(code: str) -> bool:
    flags = [flag for injector in registry.every() for flag in injector.config_flags]
    names = "|".join(flags).replace("-", "[-_]")
    return re.search(rf"--({names})[ =]\S*[$.]", code) is not None


@functools.lru_cache(maxsize=8)
def _code(text: str) -> str:
    """Return a script with empty lines in place of those that are comments."""
    return "\n".join(["" if line.lstrip().startswith("#") else line for line in text.split("\n")])
