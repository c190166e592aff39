"""Expands `$name` and the forms of `${name...}`."""

from __future__ import annotations

import re
from typing import Protocol

from synthaccept.shell import comparisons, patterns
from synthaccept.shell.machine import FROM_THE_CALLER, Left, Machine
from synthaccept.shell.patterns import Pattern
from synthaccept.shell.questions import IS_SET, InputTest, Status, Undecided, negated
from synthaccept.shell.state import UNSET, Variable
from synthaccept.shell.syntax import Parameter, Word
from synthaccept.shell.values import EMPTY, Text, Unknown, either, hint_of, joined

ALL_ITEMS = ("@", "*")
NOT_UNDERSTOOD = "is expanded in a way that cannot be followed"


class Operands(Protocol):
    """Expands the words that stand within a parameter's braces."""

    def string(self, word: Word) -> Text: ...

    def pattern(self, word: Word) -> Pattern: ...

    def number(self, word: Word) -> Text: ...


def all_items_sign(parameter: Parameter) -> str | None:
    """Return the `@` or `*` by which a parameter stands for a whole list, or None if it is one string."""
    sign = parameter.subscript.span.text if parameter.subscript else parameter.name
    if sign in ALL_ITEMS and parameter.prefix != "#":
        return sign
    return None


class ParameterExpansion:
    """The expansion of one parameter."""

    def __init__(self, machine: Machine, operands: Operands, parameter: Parameter) -> None:
        self._machine = machine
        self._operands = operands
        self._parameter = parameter

    def items(self) -> tuple[Text, ...]:
        """Return the items of a whole list."""
        parameter = self._parameter
        items = self._list().items
        if parameter.prefix:
            return self._unknown_list(items)
        if not parameter.operator:
            return items
        if parameter.operator == ":":
            return self._slice(items)

        if parameter.operator in (":-", "-"):
            return (self._operand(),) if self.takes_operand() is True else items
        return self._unknown_list(items)

    def string(self) -> Text:
        parameter = self._parameter
        if parameter.prefix == "#" or parameter.name == "#":
            return self._length()

        variable = self._variable()
        value = variable.value
        operator = parameter.operator
        if not operator:
            return value
        if operator[-1] in "-=?+":
            return self._by_emptiness(variable)

        result = None
        if operator[0] in "#%":
            result = patterns.trimmed(value, operator, self._operands.pattern(parameter.operands[0]))
        elif operator[0] == "/":
            replacement = self._operands.string(parameter.operands[1]) if parameter.operands[1:] else EMPTY
            result = patterns.replaced(value, operator, self._operands.pattern(parameter.operands[0]), replacement)
        elif operator in (",,", "^^") and value.known is not None and not parameter.operands[0].parts:
            result = Text.of(value.known.lower() if operator == ",," else value.known.upper(), value.origin())
        return self._unknown(value) if result is None else result

    def takes_operand(self) -> Status:
        """Return whether the word of `${name:-word}` or `${name:+word}` takes the parameter's place."""
        if not all_items_sign(self._parameter):
            is_empty = self._is_empty(self._variable())
        elif self._parameter.operator.startswith(":") or all(item.is_list for item in self._list().items):
            is_empty = comparisons.of_strings(self._machine, joined(self._list().items), EMPTY)
        else:
            is_empty = False
        return negated(is_empty) if self._parameter.operator.endswith("+") else is_empty

    def _list(self) -> Variable:
        name = self._parameter.name
        return self._machine.variable("@" if name in ALL_ITEMS else name, self._parameter.origin)

    def _variable(self) -> Variable:
        parameter = self._parameter
        name = parameter.name
        if parameter.prefix == "!":  # the variable holds the name of another
            target = self._machine.variable(name, parameter.origin).value
            if parameter.subscript or not re.fullmatch(r"[A-Za-z_]\w*", target.known or ""):
                return Variable((self._unknown(target),))
            name = target.shown

        if name == "?":
            return Variable((self._exit_status(),))
        if name in ("$", "!", "-", "RANDOM", "SECONDS"):
            return Variable((Text([Unknown(f"${name}", "is only known at run time", parameter.origin)]),))
        if name.isdecimal() and name != "0":
            return self._item(self._machine.arguments, int(name[:9]) - 1)

        variable = self._machine.variable(name, parameter.origin)
        if parameter.subscript:
            return self._indexed(variable, parameter.subscript)
        if variable.is_array:
            return self._item(variable.items, 0)
        return variable

    def _indexed(self, variable: Variable, index: Word) -> Variable:
        if not variable.is_array and variable.value.known is None:  # it may be an array after all
            return Variable((self._unknown(variable.value),))

        key = self._operands.string(index) if variable.is_associative else self._operands.number(index)
        if key.known is None and variable.is_associative:
            return self._by_unknown_key(key)
        if key.known is None:
            return Variable((self._unknown(key),))
        if variable.is_keyed:
            return self._machine.state.variables.get(f"{self._parameter.name}[{key.known}]", UNSET)
        return self._item(variable.items, int(key.known))

    def _by_unknown_key(self, key: Text) -> Variable:
        """Look a key up as a `case` would, so that a table of lengths by concurrency forks."""
        start = f"{self._parameter.name}["
        for name, item in self._machine.state.variables.items():
            status = name.startswith(start) and comparisons.of_strings(
                self._machine, key, Text.of(name[len(start) : -1])
            )
            if isinstance(status, Undecided):
                return Variable(
                    (Text([Unknown(f"${start[:-1]}", NOT_UNDERSTOOD, self._parameter.origin, status.question)]),)
                )
            if status:
                return item
        return UNSET

    def _item(self, items: tuple[Text, ...], index: int) -> Variable:
        passed = items[: index + 1] if index >= 0 else items[index:]
        lists = [item for item in passed if item.is_list]
        if not lists:
            return Variable((items[index],)) if -len(items) <= index < len(items) else UNSET

        callers = items[0].sole_unknown
        if len(items) == 1 and index >= 0 and callers and callers.input.isdecimal():
            return self._machine.variable(str(int(callers.input) + index), self._parameter.origin)
        return Variable((self._unknown(lists[0]),))

    def _slice(self, items: tuple[Text, ...]) -> tuple[Text, ...]:
        offset, *length = (self._operands.number(operand).known for operand in self._parameter.operands)
        if length or offset is None or int(offset) < 1:
            return self._unknown_list(items)

        start = int(offset) - 1 if self._parameter.name in ALL_ITEMS else int(offset)
        if any(item.is_list for item in items[:start]):
            return self._unknown_list(items)
        return items[start:]

    def _length(self) -> Text:
        parameter = self._parameter
        if parameter.name == "#":
            items = self._machine.arguments
        elif all_items_sign(parameter._replace(prefix="")):
            items = self._list().items
        else:
            value = self._variable().value
            return self._unknown(value) if value.known is None else Text.of(str(len(value.known)))

        callers = items[0].sole_unknown if len(items) == 1 else None
        if callers and callers.input == "1" and callers.is_list:
            return self._machine.input(Unknown("$#", FROM_THE_CALLER, parameter.origin, input="#"))
        if any(item.is_list for item in items) or (callers and parameter.name != "#" and not self._list().is_array):
            return self._unknown(joined(items))
        return Text.of(str(len(items)))

    def _exit_status(self) -> Text:
        status = self._machine.state.status
        if isinstance(status, Undecided):
            return Text([Unknown("$?", "is the status of another program", self._parameter.origin, status.question)])
        if not status and self._machine.has_other_statuses and not self._machine.state.has_failed:
            return Text([Unknown("$?", "is a status that is not followed", self._parameter.origin)])
        return Text.of("0" if status else "1")

    def _by_emptiness(self, variable: Variable) -> Text:
        """Expand `${name:-word}` and its kin. Without the colon, only an unset variable counts as empty."""
        operator = self._parameter.operator
        value = variable.value
        is_empty = self._is_empty(variable)
        if operator.endswith("?"):
            if is_empty is True:
                raise Left
            return value

        if operator.endswith("+"):
            return self._choice(negated(is_empty), EMPTY)
        unknown = value.sole_unknown
        if unknown and unknown.input and isinstance(is_empty, Undecided):
            result = self._input_or_default(unknown)
        else:
            result = self._choice(is_empty, value)
        if operator.endswith("=") and is_empty is not False:
            self._machine.assign(self._parameter.name, Variable((result,), origin=self._parameter.origin))
        return result

    def _is_empty(self, variable: Variable) -> Status:
        if not variable.items:
            return True
        if self._parameter.operator.startswith(":"):
            return comparisons.of_strings(self._machine, variable.value, EMPTY)
        return negated(is_set(self._machine, self._parameter.name, variable))

    def _choice(self, takes_operand: Status, otherwise: Text) -> Text:
        if not isinstance(takes_operand, Undecided):
            return self._operand() if takes_operand else otherwise
        parameter = self._parameter
        unknown = Unknown(f"${parameter.name}", NOT_UNDERSTOOD, parameter.origin, takes_operand.question)
        return either(self._operand(), otherwise, unknown)

    def _input_or_default(self, unknown: Unknown) -> Text:
        if self._parameter.operator.startswith(":"):
            return self._machine.input_or_default(unknown, self._operand())

        # Without the colon an empty input stays empty, so a test of the result is no test of the input.
        question = self._machine.default_question(unknown)
        return Text([unknown._replace(input="", question=question, hint=hint_of(self._operand()))])

    def _operand(self) -> Text:
        return self._operands.string(self._parameter.operands[0])

    def _unknown(self, made_from: Text) -> Text:
        """Return the result of an expansion that cannot be worked out. It is the same unknown only at one place."""
        parameter = self._parameter
        reason = made_from.unknowns[0].reason if made_from.unknowns else NOT_UNDERSTOOD
        return Text([Unknown(f"${parameter.name}", reason, parameter.origin, made_from.question, made_from.hint)])

    def _unknown_list(self, items: tuple[Text, ...]) -> tuple[Text, ...]:
        return (Text([self._unknown(joined(items)).unknowns[0]._replace(is_list=True)]),)


def is_set(machine: Machine, name: str, variable: Variable) -> Status:
    unknown = variable.value.sole_unknown
    if name not in machine.state.variables and not name.isdecimal():
        return machine.answers.status(InputTest(name, IS_SET))
    if unknown is None:
        return bool(variable.items)
    if unknown.input == name and variable.origin is None:  # it is an argument, or was only exported
        return machine.answers.status(InputTest(name, IS_SET))
    if unknown.input:  # it was assigned from an input
        return True
    return comparisons.unsettled(machine, variable.value, "is", Text.of("set"))
