"""Assignments, and the builtins that set or remove variables."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from synthaccept.shell.expansion import Expander
from synthaccept.shell.machine import Machine
from synthaccept.shell.state import NOT_FOLLOWED, UNSET, Variable
from synthaccept.shell.syntax import Assignment, Span, Word
from synthaccept.shell.values import MASK, Origin, Text, Unknown, joined

NAME_AND_VALUE = r"([A-Za-z_]\w*)(=|\Z)"
KEYED_ITEM = rf"\[([^]{MASK}]*)\]="
SET_OPTIONS = {"e": "errexit", "a": "allexport"}
READ_OPTIONS_WITH_VALUE = r"-\w*[dinNptu]"
SPECIAL = "is declared with an option that is not followed"
FROM_INPUT = "is read from a file or a program"


class Assigner:
    def __init__(self, machine: Machine, expander: Expander) -> None:
        self._machine = machine
        self._expander = expander
        self._integers: set[str] = set()  # those declared with `-i`
        self._stand_for: dict[str, str] = {}  # what an assignment changes, for those declared with `-n`, `-l` or `-u`

    def assign(self, assignment: Assignment) -> None:
        name = assignment.name
        values = self._values(assignment)
        self._assign_values(assignment, values)

        is_calculated = name in self._integers and (assignment.appends or not _is_integer(joined(values)))
        if is_calculated or name in self._stand_for:
            changed = self._stand_for.get(name, name)
            self._machine.assign_unknown(changed, SPECIAL, assignment.origin, joined(values).question)

    def _values(self, assignment: Assignment) -> list[Text]:
        if isinstance(assignment.value, Word):
            return [self._expander.string(assignment.value)]
        return self._expander.items(assignment.value)

    def _assign_values(self, assignment: Assignment, values: list[Text]) -> None:
        machine = self._machine
        name = assignment.name
        origin = assignment.origin

        old = machine.variable(name, origin) if assignment.appends else machine.state.variables.get(name, UNSET)
        if assignment.subscript:
            key = self._expander.string if old.is_associative else self._expander.number
            self._assign_item(name, key(assignment.subscript), None if assignment.appends else values[0], origin)
        elif not isinstance(assignment.value, Word):
            self._assign_list(name, values, old, assignment.appends, origin)
        elif old.is_keyed or (old.is_array and old.value.is_list):
            machine.assign_unknown(name, NOT_FOLLOWED, origin)
        else:  # this sets the first item of an array
            value = old.value + values[0] if assignment.appends else values[0]
            machine.assign(name, Variable((value, *old.items[1:]), old.is_array, origin=origin))

    def declare(self, command: str, words: Sequence[Word | Assignment]) -> list[Text]:
        """Follow `export`, `local` or one of their kin. Return the arguments that cannot be followed."""
        options = {"export": "x", "readonly": ""}.get(command, "L")
        not_followed = []

        # bash expands all arguments before it assigns any, so `export A=1 B=$A` gives B the old A.
        expanded = [
            self._values(word) if isinstance(word, Assignment) else self._expander.words([word]) for word in words
        ]
        for word, texts in zip(words, expanded, strict=True):
            if isinstance(word, Assignment):
                if "n" in options and joined(texts).known is None:
                    not_followed.append(joined(texts))
                self._declare(word.name, options)
                self._assign_values(word, texts)
                self._set_attributes(word.name, options, word.origin)
                continue

            for text in texts:
                if re.fullmatch(r"[-+]\w+", text.masked):
                    options = _with_options(options, text.shown, command)
                elif "f" not in options and "p" not in options and not self._declare_text(text, options):
                    not_followed.append(text)
        return not_followed

    def unset(self, arguments: Sequence[Text]) -> None:
        for argument in arguments:
            name, bracket, _index = argument.shown.partition("[")
            if bracket:
                self._machine.assign_unknown(name, NOT_FOLLOWED, argument.origin())
            elif name.isidentifier():
                self._machine.forget_keys(name)
                self._machine.state.variables[name] = UNSET

    def set(self, arguments: Sequence[Text]) -> None:
        """Follow `set`, which changes options and the positional parameters."""
        left = list(arguments)
        while left and re.fullmatch(r"[-+]\w+", left[0].masked):
            word = left.pop(0).shown
            for letter in word[1:]:
                option = left.pop(0).shown if letter == "o" and left else SET_OPTIONS.get(letter)
                if option:
                    self._machine.set_option(option, word.startswith("-"))

        if left:
            self._machine.skipper.has_own_arguments = True
            self._machine.set_arguments(left[1:] if left[0].shown == "--" else left)

    def shift(self, arguments: Sequence[Text]) -> None:
        machine = self._machine
        items = machine.arguments
        written = arguments[0].masked if arguments else "1"
        count = int(written) if re.fullmatch(r"\d{1,4}", written) else None

        callers = items[0].sole_unknown if len(items) == 1 and items[0].is_list else None
        if count is not None and callers and callers.input.isdecimal():
            machine.set_arguments([Text([callers._replace(input=str(int(callers.input) + count))])])
        elif count is None or any(item.is_list for item in items[:count]):
            everything = joined([*arguments, *items])
            unknown = Unknown("$@", NOT_FOLLOWED, everything.origin(), everything.question, everything.hint)
            machine.set_arguments([Text([unknown._replace(is_list=True)])])
        elif count <= len(items):
            machine.set_arguments(items[count:])
        else:
            machine.state.status = False

    def cd(self, arguments: Sequence[Text], span: Span) -> None:
        paths = [path for path in arguments if path.shown not in ("--", "-P", "-L")]
        if len(paths) != 1 or paths[0].shown == "-":
            self._machine.assign_unknown("PWD", NOT_FOLLOWED, span.origin)
            return

        folder = paths[0]
        if not folder.shown.startswith(("/", "$")):
            folder = self._machine.variable("PWD").value + Text.of("/") + folder
        if folder.known:
            folder = Text.of(os.path.normpath(folder.known))
        self._machine.assign("PWD", Variable((folder,)))

    def read(self, arguments: Sequence[Text], stdin: Text | None, span: Span) -> None:
        """Follow `read`, `mapfile` or `getopts`. Only `read -ra NAME <<< "$LINE"` gives a known value."""
        words = [argument.shown for argument in arguments]
        splits_a_line = words[:-1] in (["-ra"], ["-r", "-a"]) and "IFS" not in self._machine.state.variables
        if splits_a_line and stdin and stdin.known is not None and stdin.known.count("\n") == 1:
            items = [stdin.cut(*word.span()) for word in re.finditer(r"[^ \t\n]+", stdin.known)]
            self._machine.assign(words[-1], Variable(tuple(items), is_array=True, origin=span.origin))
            return

        question = stdin.question if stdin else None
        for before, word in zip(["", *words], [*words, "REPLY"], strict=True):
            if word.isidentifier() and not re.fullmatch(READ_OPTIONS_WITH_VALUE, before.replace("-t", "")):
                unknown = Unknown(f"${word}", FROM_INPUT, span.origin, question, stdin.hint if stdin else "")
                self._machine.assign(word, Variable((Text([unknown]),), origin=span.origin))
        self._machine.assign_unknown("OPTARG", FROM_INPUT, span.origin)
        self._machine.state.status = self._machine.outcome(span)

    def _declare(self, name: str, options: str) -> None:
        """`options` are the letters of a declaration's options. `L` among them stands for `local`."""
        if "L" in options:
            self._machine.make_local(name)
        if "A" in options and not self._machine.state.variables.get(name, UNSET).is_associative:
            self._machine.assign(name, _keyed(name, None, is_associative=True))

    def _declare_text(self, text: Text, options: str) -> bool:
        """Follow an argument such as `NAME` or `"NAME=value"`. Return whether it is one."""
        head = re.match(NAME_AND_VALUE, text.masked)
        if not head:
            return text.known is not None
        if "n" in options and text.known is None:
            return False

        name = head[1]
        self._declare(name, options)
        if head[2]:
            self._machine.assign(name, Variable((text.cut(head.end()),), origin=text.span()))
        elif origin := text.origin():
            self._machine.exports.append((name, origin))
        self._set_attributes(name, options, text.origin())
        return True

    def _set_attributes(self, name: str, options: str, origin: Origin | None) -> None:
        machine = self._machine
        value = machine.state.variables.get(name, UNSET).value
        if "i" in options:
            self._integers.add(name)
        is_special = "n" in options or "l" in options or "u" in options
        if is_special:
            self._stand_for[name] = value.shown if "n" in options else name
            machine.skipper.names_that_matter.add(name)
        if "n" in options:  # any builtin may now change the variable that it names
            machine.assign_unknown(value.shown, SPECIAL, origin)
        if is_special or ("i" in options and not _is_integer(value)):
            machine.assign_unknown(name, SPECIAL, origin)
        if "x" in options or "X" in options:
            machine.export(name, "x" in options, origin)

    def _assign_list(self, name: str, items: list[Text], old: Variable, appends: bool, origin: Origin | None) -> None:
        keys = [re.match(KEYED_ITEM, item.masked) for item in items]
        if not old.is_associative and not any(keys):
            earlier = old.items if appends else ()
            self._machine.assign(name, Variable((*earlier, *items), is_array=True, origin=origin))
            return

        if not appends:
            self._machine.assign(name, _keyed(name, origin, old.is_associative))
        for key, item in zip(keys, items, strict=True):
            if key and (old.is_associative or key[1].isdecimal()):
                self._assign_item(name, Text.of(key[1]), item.cut(key.end()), origin)
            else:
                self._assign_item(name, item, None, origin)

    def _assign_item(self, name: str, key: Text, value: Text | None, origin: Origin | None) -> None:
        """Set one item of an array. Without a value or a known key, all of the array becomes unknown."""
        machine = self._machine
        old = machine.state.variables.get(name, UNSET)
        is_sparse = old.is_keyed or not old.items
        if value is not None and key.known is not None and is_sparse:
            if not old.is_keyed:
                machine.assign(name, _keyed(name, origin, is_associative=False))
            machine.assign(f"{name}[{key.known}]", Variable((value,), origin=origin))
            return

        items = list(old.items)
        is_within = re.fullmatch(r"\d+", key.masked) and int(key.shown) <= len(items) and not is_sparse
        if value is not None and is_within and not any(item.is_list for item in items):
            items[int(key.shown) : int(key.shown) + 1] = [value]
        else:
            everything = joined([*items, key, value or key])
            items = [
                Text([Unknown(f"${name}", NOT_FOLLOWED, origin, everything.question, everything.hint, is_list=True)])
            ]
        machine.assign(name, Variable(tuple(items), is_array=True, origin=origin))


def _is_integer(value: Text) -> bool:
    return re.fullmatch(r"[1-9]\d*|0", value.masked) is not None


def _keyed(name: str, origin: Origin | None, is_associative: bool) -> Variable:
    """Return an array whose items are known one by one, but not as a list."""
    as_a_list = Text([Unknown(f"${name}", "is an array with keys, whose order is not followed", origin, is_list=True)])
    return Variable((as_a_list,), True, origin=origin, is_keyed=True, is_associative=is_associative)


def _with_options(options: str, word: str, command: str) -> str:
    """Return a declaration's letters with those of one more word. `L` stands for local, and `X` for not exported."""
    if word == "+x" or (command == "export" and "n" in word):
        return options.replace("x", "") + "X"
    if "g" in word:
        options = options.replace("L", "")
    return options + word[1:]
