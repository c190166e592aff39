"""Turns the words of a command into the strings that its program gets. A glob is taken to match no file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from synthaccept.shell.arithmetic import Calculator
from synthaccept.shell.machine import Machine
from synthaccept.shell.parameters import ParameterExpansion, all_items_sign
from synthaccept.shell.patterns import Pattern
from synthaccept.shell.questions import Undecided
from synthaccept.shell.syntax import Calculation, Literal, Parameter, Statement, Word, WordPart
from synthaccept.shell.values import EMPTY, SPACE, Part, Piece, Text, Unknown, either_list, joined

DEFAULT_SEPARATORS = Text.of(" \t\n")
WORDS_OPERATORS = (":-", "-", ":+", "+")
"""Outside quotes, the operand of these may give several words, as in `${NAME:+--flag "$NAME"}`."""


class Expander:
    def __init__(self, machine: Machine, output_of: Callable[[Statement], Text]) -> None:
        """`output_of` follows the commands of a substitution."""
        self._machine = machine
        self._output_of = output_of

    def words(self, words: Iterable[Word]) -> list[Text]:
        expanded = []
        for word in words:
            if word.constant is None:
                fields = _Fields()
                self._add_parts(fields, word.parts, splits_literals=False)
                expanded += fields.finished()
            else:
                expanded.append(word.constant)
        self._machine.budget.hold(sum([len(text.shown) + 1 for text in expanded]))
        return expanded

    def items(self, words: Sequence[Word]) -> list[Text]:
        """Expand the items of an array or a `for`. There a glob, or a lone input outside quotes, stands for many."""
        items = []
        for word in words:
            texts = self.words([word])
            is_lone_input = (
                len(words) == 1 and len(texts) == 1 and texts[0].sole_unknown and not word.parts[0].is_quoted
            )
            if is_lone_input:
                texts = [Text([texts[0].unknowns[0]._replace(is_list=True)])]
            elif texts and _is_a_glob(word):
                reason = "stands for the files that match it"
                texts = [Text([Unknown("$FILES", reason, word.span.origin, hint=joined(texts).hint, is_list=True)])]
            items += texts
        return items

    def string(self, word: Word) -> Text:
        """Expand a word without splitting it, as in an assignment."""
        if word.constant is not None:
            return word.constant
        if len(word.parts) == 1:
            return self._of_part(word.parts[0])

        parts: list[Part] = []
        length = 0
        for word_part in word.parts:
            text = self._of_part(word_part)
            parts += text.parts
            length += len(text.shown)
            self._machine.budget.admit(length)
        return Text(parts)

    def pattern(self, word: Word) -> Pattern:
        return Pattern([(self._of_part(part), part.is_quoted) for part in word.parts])

    def number(self, word: Word) -> Text:
        return Calculator(self._machine, word.span).value(self.string(word))

    def _of_part(self, part: WordPart) -> Text:
        if isinstance(part, Literal):
            return part.text
        if isinstance(part, Calculation):
            return self.number(part.expression)
        if not isinstance(part, Parameter):
            return self._output_of(part.body)

        expansion = ParameterExpansion(self._machine, self, part)
        sign = all_items_sign(part)
        if sign == "*":
            return joined(expansion.items(), self._separators().cut(0, 1))
        if sign == "@":
            return joined(expansion.items(), SPACE)
        return expansion.string()

    def _add_parts(self, fields: _Fields, parts: Iterable[WordPart], splits_literals: bool) -> None:
        for part in parts:
            if isinstance(part, Literal) and not splits_literals:
                fields.add(part.text)
            elif isinstance(part, Parameter):
                self._add_parameter(fields, part)
            else:
                self._add(fields, self._of_part(part), part.is_quoted)
            self._machine.budget.admit(fields.length)

    def _add_parameter(self, fields: _Fields, parameter: Parameter) -> None:
        expansion = ParameterExpansion(self._machine, self, parameter)
        sign = all_items_sign(parameter)
        if parameter.operator in WORDS_OPERATORS and self._add_operand(fields, parameter, expansion):
            return
        if sign is None or (sign == "*" and parameter.is_quoted):
            self._add(fields, self._of_part(parameter), parameter.is_quoted)
            return

        for index, item in enumerate(expansion.items()):
            if index:
                fields.end_word()
            self._add(fields, item, parameter.is_quoted)

    def _add_operand(self, fields: _Fields, parameter: Parameter, expansion: ParameterExpansion) -> bool:
        """Add an operand's words, with its own quotes, if it takes the parameter's place. Return whether it does."""
        is_alternative = parameter.operator.endswith("+")
        takes_operand = expansion.takes_operand()
        if takes_operand is not True and not is_alternative:
            return False

        if parameter.is_quoted and not all_items_sign(parameter):
            return False
        if takes_operand is True:
            self._add_parts(fields, parameter.operands[0].parts, splits_literals=True)
        elif isinstance(takes_operand, Undecided):
            own = _Fields()
            self._add_parts(own, parameter.operands[0].parts, splits_literals=True)
            unknown = Unknown(f"${parameter.name}", "may be empty", parameter.origin, takes_operand.question)
            fields.add(either_list(own.finished(), [], unknown)[0])
        return True

    def _add(self, fields: _Fields, text: Text, is_quoted: bool) -> None:
        if is_quoted:
            fields.add(text)
            return

        separators = self._separators()
        if separators.known == "":
            separators = Text.of("\0")
        elif separators.known is None or any(sign in text.shown for sign in separators.known.strip()):
            reason = "is split by a changed IFS, which is not followed"
            text = Text([Unknown("$WORDS", reason, text.origin(), separators.question, text.hint)])

        for part in text.parts:
            if isinstance(part, Piece):
                fields.add_split(part, separators.shown)
            else:  # an input is taken to be one word, as a port or a model's name is
                is_one_word = bool(part.input) and not part.is_list and not re.search(r"\s", part.default)
                fields.add(Text([part._replace(is_list=not is_one_word)]))

    def _separators(self) -> Text:
        variable = self._machine.state.variables.get("IFS")
        if variable is None or not variable.items:
            return DEFAULT_SEPARATORS
        return variable.value


def _is_a_glob(word: Word) -> bool:
    if "*" not in word.span.text and "?" not in word.span.text:
        return False
    unquoted = "".join(part.text.shown for part in word.parts if isinstance(part, Literal) and not part.is_quoted)
    return re.match(r"[^-[].*[*?]|[*?]", unquoted) is not None


class _Fields:
    """The strings that one word has given so far."""

    def __init__(self) -> None:
        self.length = 0
        self._done: list[Text] = []
        self._open: list[Part] | None = None

    def add(self, text: Text) -> None:
        self._open = self._open or []
        self._open += text.parts
        self.length += len(text.shown) + 1

    def add_split(self, piece: Piece, separators: str) -> None:
        for match in re.finditer(f"([{re.escape(separators)}]+)|[^{re.escape(separators)}]+", piece.text):
            if match[1]:
                self.end_word()
            else:
                self.add(Text([piece.cut(*match.span())]))

    def end_word(self) -> None:
        if self._open is not None:
            self._done.append(Text(self._open) if self._open else EMPTY)
        self._open = None

    def finished(self) -> list[Text]:
        self.end_word()
        return self._done
