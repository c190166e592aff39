"""Tells which parts of a sourced file need not be followed.

A library such as InferenceX's has thousands of lines, and few of them bear on a server. A function whose text does not
matter is passed over, and whatever it may assign becomes unknown. If such a value is needed, it is entered after all.
The same goes for the statements outside its functions.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from synthaccept.shell.syntax import Block, Function, Statement

COMMENT_LINE = r"(?m)^[ \t]*#.*"
NAME = r"[A-Za-z_][\w:.-]*"
ASSIGNED = r"(?<![\w$])([A-Za-z_]\w*)(?:\[[^]\n]*\])?(?:\s*[-+*/:]?=|\+\+|--)"
NAMING_COMMAND = r"\b(?:unset|read|mapfile|readarray|getopts|for|export|printf\s+-v)\s([^\n;&|<]*)"
"""Matches a command that sets the variables which it names."""
LOCAL = r"(?m)^\s*local\s+(?:-\w+\s+)?(\w+)"
ALWAYS_FOLLOWED = r"""(?mx)
      (^|[;&|{]) \s* (eval|source|\.|cd|pushd) \s
    | \b (export|declare|unset|read|printf\s+-v) \s+ (-\w+\s+)? "?\$    # the variable's name is computed
    | \b set \s+ [-+]\w*[eao] | \b IFS=\S*$
    | \n [^\n]* \(\) \s* [{(] | \n \s* function \s                        # it defines another function
    | \b (declare|local) \s+ -\w*n
    | \b exit \b [^\n;]* [\s;]* \} \Z                                   # it ends the script, as a `die` does
"""


class Summary(NamedTuple):
    """What the text of a function, and of those that it may call, says of it."""

    texts: tuple[str, ...]
    words: frozenset[str]
    changed: frozenset[str]
    is_always_followed: bool


class Functions:
    """The functions that are defined at some point. It never changes, so what is learnt of them can be kept."""

    def __init__(self, by_name: Mapping[str, Function]) -> None:
        self.by_name = by_name
        self.summary = functools.cache(self._summary)

    def _summary(self, text: str) -> Summary:
        """Sum up some code, together with the functions that it may call."""
        summaries = [_own_summary(text)]
        reached: set[str] = set()
        for summary in summaries:  # which grows as functions are reached
            for name in sorted(summary.words.intersection(self.by_name) - reached):
                reached.add(name)
                summaries.append(_own_summary(self.by_name[name].span.text))

        return Summary(
            texts=tuple(text for each in summaries for text in each.texts),
            words=frozenset().union(*(each.words for each in summaries)),
            changed=frozenset().union(*(each.changed for each in summaries)),
            is_always_followed=any(each.is_always_followed for each in summaries),
        )


class Library(NamedTuple):
    """A sourced file, divided into the functions that it defines and all else."""

    functions: tuple[Function, ...]
    other_text: str


NO_FUNCTIONS = Functions({})


@functools.lru_cache(maxsize=256)
def with_functions(earlier: Functions, more: tuple[Function, ...]) -> Functions:
    return Functions({**earlier.by_name, **{function.name: function for function in more}})


@functools.lru_cache(maxsize=16)
def library(script: Statement) -> Library:
    statements = script.statements if isinstance(script, Block) else [script]
    functions = tuple(statement for statement in statements if isinstance(statement, Function))
    others = [statement.span.text for statement in statements if not isinstance(statement, Function)]
    return Library(functions, "\n".join(others))


@functools.lru_cache(maxsize=1024)
def _own_summary(text: str) -> Summary:
    text = re.sub(COMMENT_LINE, "", text)
    changed = set(re.findall(ASSIGNED, text))
    for arguments in re.findall(NAMING_COMMAND, text):
        changed.update(re.findall(r"(?<![\w${-])[A-Za-z_]\w*", arguments))
    changed.difference_update(re.findall(LOCAL, text), ["IFS"])

    words = frozenset(re.findall(NAME, text)) | frozenset(re.findall(r"\w+", text))
    return Summary((text,), words, frozenset(changed), re.search(ALWAYS_FOLLOWED, text) is not None)
