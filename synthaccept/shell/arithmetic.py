"""Simple arithmetic: that of `$(( ))`, and the one-line programs with which scripts have awk compute a rate.

Python parses the expression. Whatever it would read otherwise than bash is left unknown.
"""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping

from synthaccept.shell import comparisons
from synthaccept.shell.machine import Machine
from synthaccept.shell.questions import Status, Undecided, negated
from synthaccept.shell.state import Variable
from synthaccept.shell.syntax import Span
from synthaccept.shell.values import Origin, Text, Unknown, either

SIMPLE = r"[\w\s()+\-*/%<>=!.]*"
NOT_SIMPLE = r"\*\*|//|\+\+|--|!(?!=)|\b(and|or|not|in|is|if|True|False|None)\b|\d_"
ASSIGNMENT = r"(?s)\s*(?P<name>[A-Za-z_]\w*)\s*(?P<operator>[-+*/%]?)=(?!=)(?P<value>.*)"
INCREMENT = r"\s*(?P<before>\+\+|--)?(?P<name>[A-Za-z_]\w*)(?P<after>\+\+|--)?\s*"
CHANGED_NAME = r"([A-Za-z_]\w*)(?:\[[^]]*\])?\s*(?:[-+*/%&|^]?=(?!=)|<<=|>>=|\+\+|--)|(?:\+\+|--)\s*([A-Za-z_]\w*)"
CHOICE = r"([^?:]+)\?([^?:]+):(.+)"
DECIMAL_INTEGER = r"\s*[-+]?(0|[1-9]\d{0,17})\s*"
LONGEST_EXPRESSION = 500
TOO_HARD = "is arithmetic that cannot be followed"

COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%"}
OPERATIONS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: math.fmod,
}


class Calculator:
    """Evaluates one expression of `$(( ))` or `(( ))`."""

    def __init__(self, machine: Machine, span: Span) -> None:
        self._machine = machine
        self._span = span
        self._operands: dict[str, Text] = {}  # the unknowns of the expression, by the names that stand for them

    def value(self, expression: Text) -> Text:
        names = []
        for part in expression.parts:
            if isinstance(part, Unknown):
                names.append(f"_unknown{len(self._operands)}")
                self._operands[names[-1]] = Text([part])
            else:
                names.append(part.text)

        value = self._of_statement("".join(names))
        if value.known is not None and value.origin() is None:
            return Text.of(value.known, expression.number_origin() or self._span.origin)
        return value

    def status(self, expression: Text) -> Status:
        return self._is_not_zero(self.value(expression))

    def _of_statement(self, source: str) -> Text:
        increment = re.fullmatch(INCREMENT, source)
        if increment and bool(increment["before"]) != bool(increment["after"]):
            old = self._of_expression(increment["name"])
            sign = (increment["before"] or increment["after"])[0]
            new = self._assign(increment["name"], f"{increment['name']} {sign} 1")
            return new if increment["before"] else old

        assignment = re.fullmatch(ASSIGNMENT, source)
        if assignment and assignment["operator"]:
            return self._assign(assignment["name"], "{name} {operator} ({value})".format(**assignment.groupdict()))
        if assignment:
            return self._assign(assignment["name"], assignment["value"])
        return self._of_expression(source)

    def _assign(self, name: str, source: str) -> Text:
        value = self._of_expression(source)
        self._machine.assign(name, Variable((value,), origin=self._span.origin))
        return value

    def _of_expression(self, source: str) -> Text:
        choice = re.fullmatch(CHOICE, source)
        if choice and len(source) <= LONGEST_EXPRESSION and all(_parsed(part) for part in choice.groups()[:2]):
            return self._of_choice(*choice.groups())

        tree = _parsed(source)
        if tree is not None:
            return self._of_node(tree)

        for names in re.findall(CHANGED_NAME, source):
            self._machine.assign_unknown("".join(names), TOO_HARD, self._span.origin)
        return self._unknown()

    def _of_choice(self, condition: str, if_true: str, if_false: str) -> Text:
        status = self._is_not_zero(self._of_expression(condition))
        if not isinstance(status, Undecided):
            return self._of_expression(if_true if status else if_false)
        unknown = Unknown("$((...))", TOO_HARD, self._span.origin, status.question)
        return either(self._of_expression(if_true), self._of_expression(if_false), unknown)

    def _of_node(self, node: ast.expr) -> Text:
        match node:
            case ast.Constant(value=int(number)) if abs(number) < 10**18:
                return Text.of(str(number))
            case ast.Name(id=name):
                return self._of_variable(name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._operation(ast.Sub, Text.of("0"), self._of_node(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATIONS:
                return self._operation(type(sign), self._of_node(left), self._of_node(right))
            case ast.Compare(left=left, ops=[sign], comparators=[right]):
                operands = self._of_node(left), self._of_node(right)
                return self._of_status(comparisons.of_numbers(self._machine, COMPARISONS[type(sign)], *operands))
            case ast.BoolOp(op=sign, values=values):
                statuses = [self._is_not_zero(self._of_node(value)) for value in values]
                combine = comparisons.all_of if isinstance(sign, ast.And) else comparisons.any_of
                return self._of_status(combine(statuses))
        return self._unknown()

    def _of_variable(self, name: str) -> Text:
        value = self._operands.get(name) or self._machine.variable(name, self._span.origin).value
        if value.known is None or re.fullmatch(DECIMAL_INTEGER, value.known):
            return value
        if not value.known:
            return Text.of("0")
        return self._unknown()

    def _operation(self, sign: type, left: Text, right: Text) -> Text:
        if left.known is None or right.known is None:
            return (left + Text.of(SIGNS[sign]) + right).derived()
        if sign in (ast.Div, ast.Mod) and int(right.known) == 0:
            return self._unknown()

        result = OPERATIONS[sign](int(left.known), int(right.known))
        if max(abs(result), abs(int(left.known))) > 2**52:  # a float would no longer be exact
            return self._unknown()
        return Text.of(str(int(result)), (left + right).origin())

    def _is_not_zero(self, value: Text) -> Status:
        return negated(comparisons.of_numbers(self._machine, "==", value, Text.of("0")))

    def _of_status(self, status: Status) -> Text:
        if isinstance(status, Undecided):
            return Text([Unknown("$CONDITION", TOO_HARD, self._span.origin, status.question)])
        return Text.of(str(int(status)))

    def _unknown(self) -> Text:
        return Text([Unknown("$((...))", TOO_HARD, self._span.origin)])


def real_value(expression: Text, variables: Mapping[str, Text]) -> tuple[float, Origin | None] | None:
    """Return the value of a known expression of awk's, and where its first number with a point is written."""
    used = [variables[name] for name in re.findall(r"[A-Za-z_]\w*", expression.shown) if name in variables]

    def of_node(node: ast.expr | None) -> float:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return number
            case ast.Name(id=name) if name in variables:
                return float(variables[name].shown)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATIONS:
                return OPERATIONS[type(sign)](of_node(left), of_node(right))
        raise ValueError

    try:
        value = float(of_node(_parsed(expression.shown)))
    except (ValueError, ArithmeticError):
        return None
    if not math.isfinite(value):
        return None
    return value, Text(part for text in [*used, expression] for part in text.parts).number_origin()


def _parsed(source: str) -> ast.expr | None:
    without_logic = source.replace("&&", " ").replace("||", " ")
    if len(source) > LONGEST_EXPRESSION or not re.fullmatch(SIMPLE, without_logic) or re.search(NOT_SIMPLE, source):
        return None
    if re.search(r"\b\d+[A-Za-z]", source):  # Python would warn of it
        return None

    try:
        return ast.parse(f"({source.replace('&&', ' and ').replace('||', ' or ')})", mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        return None
