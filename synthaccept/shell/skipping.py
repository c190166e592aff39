"""Tells from its text alone whether a statement can be passed over. Few of a script's lines bear on its servers.

Whatever such a statement may assign becomes unknown, with the question `Follow(name)`. If that value is needed after
all, the script is followed again, and this time through every statement that may assign the variable.
"""

from __future__ import annotations

import functools
import re
import string
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from synthaccept.shell.questions import Follow
from synthaccept.shell.state import Variable
from synthaccept.shell.syntax import Block, Function, Statement
from synthaccept.shell.values import CLOSE, OPEN, OR, Text, Unknown

STATUS = "?"
"""Any statement sets this variable, so to follow it is to pass over nothing."""
COMMENT = re.compile(r"""(?m)^[ \t]*#.*|(?<!\\) # [^\n"'}]*$""")
"""Matches a line that is a comment, or a comment at the end of one that cannot be part of a string."""
MESSAGE = re.compile(r"""echo "[^"\n$]*(?:\$(?!\(\(|\{\w+:?=)[^"\n$]*)*"(?= >&2|[ \t]*(?:[;\n]|\Z))""")
"""Matches a message such as `echo "K=$K"`, which assigns nothing."""
SPACES_FOR_SIGNS = {ord(sign): " " for sign in string.punctuation if sign != "_"}
SPACES_FOR_SEPARATORS = {ord(sign): " " for sign in ";&|()`"}
REFERENCE = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)")
ASSIGNMENT = re.compile(r"""(?xs)
    (?<![\w$-]) ([A-Za-z_]\w*) (?:\[[^\n=]*\])? (?: \ *(?:[-+*/:%&|^]|<<|>>)?=(?!=) | \+\+ | -- )
    (?= ( \( (?:[^()]|\([^()]*\))* \) | "(?:[^"\\]|\\.)*" (?![^\s;]) | (?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\n;])* ) )""")
"""Matches whatever may assign a variable. The groups are its name, and about the text that it is given."""
INCREMENTED = re.compile(r"(?:\+\+|--) *([A-Za-z_]\w*)")
WRITTEN_TO = re.compile(r"""> "?\$\{?(\w+)\}?"?(?!\S)""")
ARGUMENT = re.compile(r"\$\{?[1-9@*#]|\bfor \w+\s*(;|do\b)|\bgetopts\b")
COMPUTED_COMMAND = re.compile(r"""(?:[;&|]|\{ |[^\\]\n|\bthen |\bdo |\belse )[ \t]*"?[\w-]*\$(?!\()""")
"""Matches the start of a command whose name comes from a variable, unless it is at the start of the text."""
NAMING_COMMANDS = {"unset", "read", "mapfile", "readarray", "getopts", "for", "export", "printf", "let"}
SET_WITHOUT_NAMING = {"=~": "BASH_REMATCH", "read": "REPLY", "getopts": "OPTARG"}
NAMED_BY_A_COMMAND = re.compile(r"\b(?:unset|read|mapfile|readarray|getopts|for|export|let|printf\s+-v)\s([^\n;&|<]*)")
NAME_AS_AN_ARGUMENT = re.compile(r"""(?<!\S)["']?([A-Za-z_]\w*)(?![^\s"'[)])""")
CHANGES_THE_SHELL = re.compile(r"""(?mx)
      (?<![^\s;&|{(]) (?:eval|source|(?<!\w\s)\.) [ \t]+ [^\s;&|]
    | (?:export|declare|unset) [ \t]+ (?:[^\s;&|"'(]+[ \t]+)* "?\w*\$      # the variable's name is computed
    | (?:read|printf\s+-v) \s+ (?:-\w+\s+)? "?\w*\$
    | (?:declare|local) \s+ -\w*n | \b set \s+ [-+]\w*[eao] | \b unset \s+ (?:-f|IFS)
    | \b IFS= (?! (?:'[^']*'|"[^"]*"|[^\s'"])* [ \t]+ read \b )
""")
MAY_CHANGE_THE_SHELL = {"eval", "source", ".", "export", "declare", "unset", "read", "printf", "local", "set", "IFS"}
"""A quick first test for that."""
CHANGE_THE_FOLDER = {"cd", "pushd", "popd"}
ACT_ON_THE_CALLER = {*CHANGE_THE_FOLDER, "return", "local", "declare", "typeset", "shift", "set", "exec"}
"""A statement with one of these is always followed, though a call of a function that has one need not be."""
WITHOUT_EFFECT = re.compile(r"(\{ )?set [-+]x(; \} 2>/dev/null)?|trap \w+( [A-Z]+)+")
DEFINES_A_FUNCTION = re.compile(r"\(\)\s*[{(]|function\s+\w+\s*\{")
FUNCTION_NAME = re.compile(r"([\w-]+) ?\(\)|function ([\w-]+)")
BEFORE_A_VALUE = r"""(?:[="'-]|=\(|[\w"](?<!\bif)(?<!\bthen)(?<!\belse)(?<!\bdo)(?<!\bfunction) +)"""
LOCAL = re.compile(r"\n(?:    |\t|  )local (?:-\w+ )?(\w+)")
"""Matches a `local` at the top level of a function, which no condition guards."""
STARTS_A_LOOP = re.compile(r"(for|while|until)\b")
MAY_LEAVE_AN_OUTER_LOOP = re.compile(r"\b(break|continue) +[^\s;&|]|\bdone *(&&|\|\|)")
IS_CONDITIONAL = re.compile(r"(?m)^(if|case|for|while|until)\b|&&|\|\|")
ENDS_WITH_EXIT = re.compile(r"\bexit\b[^\n;]*[\s;]*\}\Z")


class Summary(NamedTuple):
    """What can be told of some code from its text."""

    text: str
    words: frozenset[str]
    changed: dict[str, Variable]
    """The variables that it may assign, as they are after it has been passed over."""
    changes_the_shell: bool
    defines_a_function: bool


class Skipper:
    """Decides for one path. `matters` tells whether a text holds what the caller looks for."""

    def __init__(self, script: Statement, matters: Callable[[str], bool], asked_for: Iterable[str]) -> None:
        self.names_that_matter: set[str] = set()  # the variables and files that hold such text
        self.matters = matters
        self._code = script.span.code
        self._passes_functions_around = _passes_functions_around(script)
        self.has_own_arguments = False  # `$1` and `$@` are a function's, or others than the script's caller gave
        self._followed = _with_their_sources(script, frozenset(asked_for) | _beside_what_matters(script, matters))

    def changes_if_skipped(self, statement: Statement, functions: Mapping[str, Function]) -> list[Summary] | None:
        """Return the summaries of a statement and of the functions that it may call, or None if it must be followed."""
        return self._changes(_summary(statement), statement, functions)

    def library_changes_if_skipped(self, script: Statement, functions: dict[str, Function]) -> list[Summary] | None:
        """Do the same for a whole file that is sourced. If it is passed over, its functions are still defined."""
        defined, summary = _library(script)
        summaries = self._changes(summary, script, functions | defined)
        if summaries is not None:
            functions.update(defined)
        return summaries

    def follow_calls_of(self, *definitions: Function) -> None:
        """Follow each call of a function that has several definitions, if any of them assigns or starts something."""
        for definition in definitions:
            summary = _summary(definition.body)
            if summary.changed or self._must_be_followed(summary):
                self.names_that_matter.add(definition.name)

    def _changes(self, own: Summary, statement: Statement, functions: Mapping[str, Function]) -> list[Summary] | None:
        if STATUS in self._followed:
            return None
        if WITHOUT_EFFECT.fullmatch(own.text):
            return []
        acts_on_the_caller = not own.words.isdisjoint(ACT_ON_THE_CALLER)
        if acts_on_the_caller or self._must_be_followed(own) or own.defines_a_function or _may_leave_a_loop(own):
            return None
        if (self.has_own_arguments and ARGUMENT.search(own.text)) or self._may_call_by_variable(statement):
            return None

        summaries = [own]
        may_exit = "exit" in own.words
        reached: set[str] = set()
        for summary in summaries:  # which grows as functions are reached
            for name in summary.words.intersection(functions).difference(reached):
                reached.add(name)
                called = _summary(functions[name].body)
                if self._must_be_followed(called) or self._may_call_by_variable(functions[name].body):
                    return None
                is_own = functions[name].span.code is statement.span.code
                may_exit = may_exit or ("exit" in called.words and (is_own or bool(ENDS_WITH_EXIT.search(called.text))))
                summaries.append(called)

        # An `exit` rules paths out, which matters if it is sure to come, or if it tests a value that is followed.
        tests_what_is_followed = may_exit and any(each.words & self._followed for each in summaries)
        if tests_what_is_followed or (may_exit and not IS_CONDITIONAL.search(own.text)):
            return None
        return summaries

    def _may_call_by_variable(self, statement: Statement) -> bool:
        return self._passes_functions_around and statement.span.code is self._code and _has_computed_command(statement)

    def _must_be_followed(self, summary: Summary) -> bool:
        if summary.changes_the_shell or not self._followed.isdisjoint(summary.changed):
            return True
        may_write_a_followed_file = ">" in summary.words and not summary.words.isdisjoint(self._followed)
        if may_write_a_followed_file and not self._followed.isdisjoint(WRITTEN_TO.findall(summary.text)):
            return True
        return not summary.words.isdisjoint(self.names_that_matter) or self.matters(summary.text)


def _may_leave_a_loop(summary: Summary) -> bool:
    if "break" not in summary.words and "continue" not in summary.words:
        return False
    return not STARTS_A_LOOP.match(summary.text) or MAY_LEAVE_AN_OUTER_LOOP.search(summary.text) is not None


@functools.lru_cache(maxsize=64)
def _passes_functions_around(script: Statement) -> bool:
    """Return whether the name of one of a script's functions may get into a variable, or be built from one."""
    lines = [line.strip() for line in script.span.text.split("\n")]
    for definition in [line for line in lines if "()" in line or "function " in line]:
        for name in map("".join, FUNCTION_NAME.findall(definition)):
            stem = re.split("[-_]", name)[0]
            uses = "\n".join([line for line in lines if stem in line and not line.startswith(("#", "trap "))])
            if re.search(rf"{BEFORE_A_VALUE}{name}(?![\w(-])|(?<![\w$/{{-]){stem}[\w-]*\$", uses):
                return True
    return False


@functools.lru_cache(maxsize=8192)
def _has_computed_command(statement: Statement) -> bool:
    return COMPUTED_COMMAND.search(f";{_summary(statement).text}") is not None


def after_skipping(new: Variable, old: Variable) -> Variable:
    """Return a variable that may have kept its old value."""
    (unknown,) = new.value.unknowns
    if not unknown.hint:
        return new
    old_hint = " ".join(item.hint for item in old.items)
    return new._replace(items=(Text([unknown._replace(hint=f"{OPEN}{old_hint}{OR}{unknown.hint}{CLOSE}")]),))


def assigned_names(text: str) -> list[str]:
    return [name for name, _value in ASSIGNMENT.findall(text)]


@functools.lru_cache(maxsize=8192)
def _summary(statement: Statement) -> Summary:
    return _summary_of_text(statement.span.text)


@functools.lru_cache(maxsize=16)
def _library(script: Statement) -> tuple[dict[str, Function], Summary]:
    """Return the functions that a file defines, and the summary of all its other statements."""
    statements = script.statements if isinstance(script, Block) else [script]
    functions = {statement.name: statement for statement in statements if isinstance(statement, Function)}
    others = [statement.span.text for statement in statements if not isinstance(statement, Function)]
    return functions, _summary_of_text("\n".join(others))


def _summary_of_text(text: str) -> Summary:
    if "#" in text:
        text = COMMENT.sub("", text)
    code = MESSAGE.sub("", text) if "echo" in text else text
    words = frozenset(code.translate(SPACES_FOR_SIGNS).split() + code.translate(SPACES_FOR_SEPARATORS).split())

    values: dict[str, list[str]] = {}  # what each variable may be given, if the text says so
    for name, value in ASSIGNMENT.findall(code) if "=" in code or "((" in code or "++" in code else ():
        values.setdefault(name, []).append(value)
    if "((" in code or "let" in words:
        values = {name: [] for name in INCREMENTED.findall(code)} | values
    if not words.isdisjoint(NAMING_COMMANDS):
        for arguments in NAMED_BY_A_COMMAND.findall(text):
            values |= {name: [] for name in NAME_AS_AN_ARGUMENT.findall(arguments)}
    for word in words.intersection(SET_WITHOUT_NAMING):
        values[SET_WITHOUT_NAMING[word]] = []
    values.pop("IFS", None)
    if not words.isdisjoint(CHANGE_THE_FOLDER):
        values["PWD"] = []

    # These do not outlast a call. A statement that has a `local` of its own is never passed over.
    is_a_subshell = code.startswith("(") and code.endswith("\n)") and "\n(" not in code
    if is_a_subshell:
        values.clear()
    if "local" in words:
        for name in LOCAL.findall(code):
            values.pop(name, None)

    changed = {name: _unknown(name, texts) for name, texts in values.items()}
    may_change_the_shell = not is_a_subshell and not words.isdisjoint(MAY_CHANGE_THE_SHELL)
    changes_the_shell = may_change_the_shell and CHANGES_THE_SHELL.search(code) is not None
    defines_a_function = ("()" in code or "function" in words) and DEFINES_A_FUNCTION.search(code) is not None
    return Summary(text, words, changed, changes_the_shell, defines_a_function)


def _unknown(name: str, values: list[str]) -> Variable:
    """A reference in its hint gets braces, so that it is not taken for an unknown that has been followed."""
    hint = ""
    if values:
        hint = OPEN + OR.join(value.strip("() \n") for value in values) + CLOSE
        hint = hint.replace('"', "").replace("'", "").replace("${", "$").replace("`", "$").replace("$", "${")
    unknown = Unknown(f"${name}", "is set where the script was not followed", None, Follow(name), hint, is_list=True)
    return Variable((Text([unknown]),), is_exported=True, export_doubt=unknown)


@functools.lru_cache(maxsize=64)
def _beside_what_matters(script: Statement, matters: Callable[[str], bool]) -> frozenset[str]:
    """Guess which variables will be needed, to save asking for them: those that are read right after what matters."""
    text = script.span.text
    names = set()
    for line in text.split("\n"):
        if "$" in line and not line.lstrip().startswith(("#", "echo")) and matters(line):
            for reference in REFERENCE.finditer(line):
                if matters(" ".join(line[max(0, reference.start() - 80) : reference.end()].split()[-2:])):
                    names.add(reference[1])
    return frozenset(names)


@functools.lru_cache(maxsize=256)
def _with_their_sources(script: Statement, names: frozenset[str]) -> frozenset[str]:
    """Add the variables from which some are assigned."""
    text = script.span.text
    found = list(names)
    for name in found:  # which grows
        for after in text.split(f"{name}=")[1:]:
            found += set(REFERENCE.findall(after.partition("\n")[0])).difference(found)
    return frozenset(found)
