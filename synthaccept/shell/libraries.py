"""Tells which functions of a sourced file need not be followed.

A library such as InferenceX's has thousands of lines, and few of them bear on a server. A function whose text does not
matter is passed over, and whatever it may assign becomes unknown. If such a value is needed, it is entered after all.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from synthaccept.shell.questions import Enter
from synthaccept.shell.state import Variable
from synthaccept.shell.syntax import Function
from synthaccept.shell.values import Text, Unknown

COMMENT_LINE = r"(?m)^[ \t]*#.*"
NAME = r"[A-Za-z_][\w:.-]*"
ASSIGNED = r"(?<![\w$])([A-Za-z_]\w*)(?:\[[^]\n]*\])?(?:\s*[-+*/:]?=|\+\+|--)"
NAMING_COMMAND = r"\b(?:unset|read|mapfile|readarray|getopts|for|export|printf\s+-v)\s([^\n;&|<]*)"
"""Matches a command that sets the variables which it names."""
LOCAL = r"(?m)^\s*local\s+(?:-\w+\s+)?(\w+)"
ALWAYS_FOLLOWED = r"""(?mx)
      (^|[;&|{]) \s* (eval|source|\.|cd|pushd) \s
    | \b (export|declare|unset|read|printf\s+-v) \s+ (-\w+\s+)? "?\$    # the variable's name is computed
    | \b (declare|local) \s+ -\w*n
    | \b exit \b [^\n;]* [\s;]* \} \Z                                   # it ends the script, as a `die` does
"""


class Summary(NamedTuple):
    """What the text of a function, and of those that it may call, says of it."""

    text: str
    words: frozenset[str]
    changed: frozenset[str]
    is_always_followed: bool


def summary(function: Function, defined: Mapping[str, Function]) -> Summary:
    reached = {function.name: function}
    waiting = [function]
    while waiting:
        for name in _own_summary(waiting.pop()).words.intersection(defined).difference(reached):
            reached[name] = defined[name]
            waiting.append(defined[name])
    return _joint_summary(frozenset(reached.values()))


@functools.lru_cache(maxsize=1024)
def mentions(text: str, pattern: re.Pattern[str]) -> bool:
    return pattern.search(text) is not None


@functools.lru_cache(maxsize=1024)
def after_skipping(function: Function, changed: frozenset[str]) -> dict[str, Variable]:
    """Return the variables as they are after a call that is not followed."""
    variables = {}
    for name in changed:
        unknown = Unknown(f"${name}", f"may be set by {function.name}", function.span.origin, Enter(function.name))
        variables[name] = Variable((Text([unknown]),), is_exported=True)
    return variables


@functools.lru_cache(maxsize=1024)
def _joint_summary(functions: frozenset[Function]) -> Summary:
    summaries = [_own_summary(function) for function in functions]
    return Summary(
        text="\n".join(each.text for each in summaries),
        words=frozenset().union(*(each.words for each in summaries)),
        changed=frozenset().union(*(each.changed for each in summaries)),
        is_always_followed=any(each.is_always_followed for each in summaries),
    )


@functools.lru_cache(maxsize=1024)
def _own_summary(function: Function) -> Summary:
    text = re.sub(COMMENT_LINE, "", function.span.text)
    changed = set(re.findall(ASSIGNED, text))
    for arguments in re.findall(NAMING_COMMAND, text):
        changed.update(re.findall(r"(?<![\w${-])[A-Za-z_]\w*", arguments))
    changed.difference_update(re.findall(LOCAL, text), ["IFS"])

    words = frozenset(re.findall(NAME, text)) | frozenset(re.findall(r"\w+", text))
    return Summary(text, words, frozenset(changed), re.search(ALWAYS_FOLLOWED, text) is not None)
