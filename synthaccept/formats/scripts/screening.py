"""Tells quickly whether `check` needs to follow a script. Most scripts start no server, or force none."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.surroundings import Checkout
from synthaccept.shell.values import Text, Unknown

DRAFTING_WORDS = ("speculative", "--spec-", " -sc ", " -sc=", " -sc.")
SOURCE = r"(?:^|[;&|({]|\bthen|\belse|\bdo)\s*(?:source|\.)[ \t]+([^#]+)"
"""Matches a `source`. The group is the rest of its line."""
BELOW_A_FOLDER = r"""(?:.*(?:[)}]|\$\w+)"?/|["']?)(?P<path>[\w.-][\w./-]*)["']?\s*"""
"""Matches a path that is written out, but for a folder at its start."""
TAKES_IN_TEXT = {"eval ": r"(?<![\w-])eval [\"'$]", "$(cat ": r"\$\(cat [^<]", "$(<": ""}
"""The ways in which a switch may come from another file. Each has a word that is quick to look for, and a pattern."""
AGENTIC = r"(?i)(?<![a-z])agentic(?![a-z])"
SOME_FOLDER = Text([Unknown("$FOLDER", "is not known")])


def is_agentic(path: str, text: str) -> bool:
    """Return whether a script is one of InferenceX's agentic benchmarks, by its folder or by the client that it runs."""
    *_, folder, name = f"//{path}".split("/")
    is_twin = "nosynthetic" in name
    return not is_twin and bool(re.search(AGENTIC, f"{folder}/{name}") or "run_agentic_replay" in _code(text))


def names_drafting(text: str) -> bool:
    code = _code(text)
    return any(word in code for word in DRAFTING_WORDS)


class Screen:
    """It remembers what it has learnt of each file, since many scripts source the same library."""

    def __init__(self) -> None:
        self.may_force = functools.cache(self._may_force)
        self._may_give_a_switch: dict[str, bool] = {}  # by the path of a sourced file

    def _may_force(self, path: str, text: str) -> bool:
        """Return whether a script may force a server or call an injector: by its own text, or by what it takes in."""
        code = _code(text)
        if vocabulary.is_about_forcing(code):
            return True
        if names_drafting(text) and any(word in code and re.search(use, code) for word, use in TAKES_IN_TEXT.items()):
            return True
        return (names_drafting(text) or vocabulary.names_a_server(code)) and self._may_source_a_switch(path, code)

    def _may_source_a_switch(self, path: str, code: str) -> bool:
        for written in _sourced_paths(code):
            below = re.fullmatch(BELOW_A_FOLDER, written)
            file = below and Checkout(path).find(Text.of(below["path"]), SOME_FOLDER)
            if not file or self._gives_a_switch(file):
                return True
        return False

    def _gives_a_switch(self, file: str) -> bool:
        if file not in self._may_give_a_switch:
            self._may_give_a_switch[file] = True  # for a file that sources itself, or that cannot be read
            with contextlib.suppress(Refusal):
                code = _code(files.read(file))
                self._may_give_a_switch[file] = vocabulary.is_about_forcing(code) or self._may_source_a_switch(
                    file, code
                )
        return self._may_give_a_switch[file]


def _sourced_paths(code: str) -> Iterator[str]:
    for line in code.split("\n"):
        if "source" in line or ". " in line:
            yield from re.findall(SOURCE, line)


@functools.lru_cache(maxsize=8)
def _code(text: str) -> str:
    """Return a script without the lines that are comments."""
    return "\n".join([line for line in text.split("\n") if not line.lstrip().startswith("#")])
