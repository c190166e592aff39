"""Tells quickly whether `check` needs to follow a script. Most scripts start no server, or force none."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.surroundings import SOME_FOLDER, Checkout
from synthaccept.shell.values import Text

DRAFTING_WORDS = ("speculative", "--spec-", " -sc ", " -sc=", " -sc.")
SOURCE = r"(?:^|[;&|({]|\bthen|\belse|\bdo)\s*(?:source|\.)[ \t]+([^#;&|]+)"
"""Matches a `source`. The group is what it is given."""
BELOW_A_FOLDER = r"""(?:.*(?:[)}]|\$\w+)"?/|["']?)(?P<path>[\w.-][\w./-]*)["']?\s*"""
"""Matches a path that is written out, but for a folder at its start."""
TAKES_IN_TEXT = {
    "eval ": r"""(?<![\w-])eval ["'$]""",
    "$(cat ": r"\$\(cat [^<]",
    "$(<": "",
    "--env-file": "",
}
"""The ways in which a switch may come from elsewhere. Each has a word that is quick to look for, and a pattern."""
AGENTIC = r"(?i)(?<![a-z])agentic(?![a-z])"


class Signs(NamedTuple):
    """What the words of a script, and of the files that it sources, say of it."""

    server: bool
    drafting: bool
    forcing: bool
    """It has a switch or something like one, or it calls an injector."""
    hidden_switch: bool
    """A switch may come from a file or a program that has not been looked at."""

    @property
    def may_force(self) -> bool:
        return self.forcing or (self.hidden_switch and (self.server or self.drafting))

    @property
    def surely_runs_real(self) -> bool:
        return self.server and not self.may_force


class Screen:
    """It remembers the signs of each file, since many scripts source the same library."""

    def __init__(self) -> None:
        self._signs: dict[str, Signs] = {}

    def signs(self, path: str) -> Signs:
        if path not in self._signs:
            self._signs[path] = Signs(False, False, False, hidden_switch=True)  # if it sources itself, or is unreadable
            with contextlib.suppress(Refusal):
                self._signs[path] = self._read(path)
        return self._signs[path]

    def _read(self, path: str) -> Signs:
        code = _code(files.read(path))
        server = vocabulary.names_a_server(code)
        drafting = any(word in code for word in DRAFTING_WORDS)
        loads_a_config = server and ".y" in code and "<<" not in code
        takes_in_text = drafting and any(word in code and re.search(use, code) for word, use in TAKES_IN_TEXT.items())
        signs = Signs(server, drafting, vocabulary.is_about_forcing(code), loads_a_config or takes_in_text)

        for written in _sourced_paths(code):
            below = re.fullmatch(BELOW_A_FOLDER, written)
            file = below and Checkout(path).find(Text.of(below["path"]), SOME_FOLDER)
            if file:
                signs = Signs(*(own or its for own, its in zip(signs, self.signs(file), strict=True)))
            else:
                signs = signs._replace(hidden_switch=True)
        return signs


def is_agentic(path: str, text: str) -> bool:
    """Return whether a script is an agentic benchmark of InferenceX's: by its folder or name, or by its client."""
    folder, name = os.path.split(os.path.abspath(path))
    if "nosynthetic" in name:
        return False
    return bool(re.search(AGENTIC, f"{os.path.basename(folder)}/{name}")) or "run_agentic_replay" in _code(text)


def _sourced_paths(code: str) -> Iterator[str]:
    for line in code.split("\n"):
        if "source" in line or ". " in line:
            yield from re.findall(SOURCE, line)


@functools.lru_cache(maxsize=8)
def _code(text: str) -> str:
    """Return a script without the lines that are comments."""
    return "\n".join([line for line in text.split("\n") if not line.lstrip().startswith("#")])
