"""Tells quickly whether `check` needs to follow a script. Most scripts start no server, or force none."""

from __future__ import annotations

import functools
import re

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.formats.scripts import vocabulary
from synthaccept.formats.scripts.surroundings import Checkout
from synthaccept.shell.values import Text, Unknown

COMMENT_LINE = r"(?m)^[ \t]*#.*"
SOURCE = r"(?:source|\.)[ \t]+([^\n#]+)"
"""Matches a `source`. The group is the rest of its line."""
BELOW_A_FOLDER = r"""(?:.*(?:[)}]|\$\w+)"?/|["']?)(?P<path>[\w.-][\w./-]*)["']?\s*"""
"""Matches a path that is written out, but for a folder at its start."""
TAKES_IN_TEXT = r"""(?m)(^|[;&|])[ \t]*eval[ \t]|\$\((cat [^<]|<)|(speculative.config|-sc)[ =]"?\$[({]?[a-z]"""
"""Matches `eval`, or a value that comes from a file or a program."""
AGENTIC = r"(?i)(?<![a-z])agentic(?![a-z])"
SOME_FOLDER = Text([Unknown("$FOLDER", "is not known")])


def is_agentic(path: str, text: str) -> bool:
    """Return whether a script is one of InferenceX's agentic benchmarks, by its folder or by the client that it runs."""
    *_, folder, name = f"//{path}".split("/")
    is_twin = "nosynthetic" in name
    return not is_twin and bool(re.search(AGENTIC, f"{folder}/{name}") or "run_agentic_replay" in _code(text))


@functools.lru_cache(maxsize=512)
def may_force(path: str, text: str) -> bool:
    """Return whether a script may force a server, or call an injector: by its own text, or by a file that it takes in."""
    if not vocabulary.matters(text):
        return False
    code = _code(text)
    if vocabulary.is_about_forcing(code):
        return True
    if names_drafting(text) and re.search(TAKES_IN_TEXT, code):
        return True
    return (vocabulary.names_a_server(code) or names_drafting(text)) and _may_take_in_a_switch(path, code, {path})


def names_drafting(text: str) -> bool:
    return re.search(f"speculative|{vocabulary.DRAFTING_FLAG}", _code(text)) is not None


def _may_take_in_a_switch(path: str, code: str, seen: set[str]) -> bool:
    for line in _sourced_paths(code):
        below = re.fullmatch(BELOW_A_FOLDER, line)
        file = below and Checkout(path).find(Text.of(below["path"]), SOME_FOLDER)
        if not file:
            return True
        if file not in seen:
            try:
                sourced = _code(files.read(file))
            except Refusal:
                return True
            if _is_about_forcing(sourced) or _may_take_in_a_switch(file, sourced, seen | {file}):
                return True
    return False


@functools.lru_cache(maxsize=8)
def _sourced_paths(code: str) -> list[str]:
    paths = []
    for source in re.finditer(SOURCE, code):
        before = code[code.rfind("\n", 0, source.start()) + 1 : source.start()]
        if re.search(r"(^|[;&|({]|then|else|do)\s*$", before):
            paths.append(source[1])
    return paths


@functools.lru_cache(maxsize=8)
def _code(text: str) -> str:
    return re.sub(COMMENT_LINE, "", text)


@functools.lru_cache(maxsize=8)
def _is_about_forcing(code: str) -> bool:
    return vocabulary.is_about_forcing(code)
