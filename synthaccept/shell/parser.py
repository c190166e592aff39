"""Turns the tree that tree-sitter-bash makes of a script into statements.

That grammar recovers from syntax errors, so a script with any error in its tree is not followed at all.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from tree_sitter import Node

from synthaccept.errors import Place
from synthaccept.shell import grammar, syntax
from synthaccept.shell.code import Code
from synthaccept.shell.limits import MAX_SCRIPT_LENGTH, NotFollowed
from synthaccept.shell.syntax import CommandParts, Literal, Redirect, Span, Statement, Word
from synthaccept.shell.values import Text
from synthaccept.shell.words import HERE_DOCUMENT, WordReader, syntax_error

SIMPLE_COMMANDS = ("command", "variable_assignment", "variable_assignments", "declaration_command", "unset_command")
REDIRECTS = ("file_redirect", "herestring_redirect", "heredoc_redirect")
SUBSTITUTIONS = ("command_substitution", "process_substitution")
OPERATORS = ("&&", "||", "|", "|&", "!")
STRAY_KEYWORD = re.compile(r"(then|else|elif|fi|do|done|esac|\})(\s|$)")
"""Matches a word that closes a statement. The grammar takes a stray one for a command's name."""
BACKTICKS = re.compile(r"`([^`\\]+)`")

Chain = list[Statement | str]
"""Statements with the operators between them, in the order of the text."""


def parse(code: Code) -> Statement:
    if len(code.text) > MAX_SCRIPT_LENGTH:
        raise NotFollowed(f"the script is above the limit of {MAX_SCRIPT_LENGTH:,} characters", code.place(0))
    return _Parser(code).program()


@functools.lru_cache(maxsize=64)
def parse_value(value: Text, place: Place) -> Statement:
    """Parse a value that is run as a script. Each path gets the same statements, and so asks the same questions."""
    return parse(Code(value, place))


class _Parser:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._root = grammar.tree_of(code.text)

    def program(self) -> Statement:
        node = self._root
        if not node.has_error:
            return self._block(node, node.children, may_be_empty=True)

        while not node.is_error and (faulty := [child for child in node.children if child.has_error]):
            node = faulty[0]
        raise syntax_error(self._code, min(node.start_byte, len(self._code.text) - 1))

    def _block(self, owner: Node, children: Sequence[Node], may_be_empty: bool = False) -> Statement:
        if not may_be_empty and not any(child.is_named and child.type != "comment" for child in children):
            raise syntax_error(self._code, owner.start_byte)
        return syntax.Block(self._span(owner), functools.partial(self._statements, children))

    def _statements(self, children: Sequence[Node]) -> list[Statement]:
        statements: list[Statement] = []
        for child in children:
            kind = child.type
            if kind == "&" and statements:
                statements[-1] = syntax.Subshell(statements[-1].span, statements[-1], in_background=True)
            elif kind == "function_definition":
                statements.append(self._single(child))
            elif kind == "command" and STRAY_KEYWORD.match(self._code.text, child.start_byte):
                raise syntax_error(self._code, child.start_byte)
            elif kind != "comment" and child.is_named:
                statements.append(syntax.Deferred(self._span(child), functools.partial(self._statement, child)))
        return statements

    def _statement(self, node: Node) -> Statement:
        """The grammar groups `&&`, `|` and redirections wrongly, so they are laid out flat and grouped afresh."""
        chain = self._chain(node)
        operators = [index for index, item in enumerate(chain) if item in ("&&", "||")]
        ends = [*operators, len(chain)]

        statement = self._pipeline(node, chain[: ends[0]])
        for index, end in zip(operators, ends[1:], strict=True):
            right = self._pipeline(node, chain[index + 1 : end])
            statement = syntax.AndOr(self._span(node), statement, chain[index] == "&&", right)
        return statement

    def _pipeline(self, node: Node, chain: Chain) -> Statement:
        commands = [item for item in chain if isinstance(item, Statement)]
        if not commands:
            raise syntax_error(self._code, node.start_byte)

        statement = commands[0]
        if len(commands) > 1:
            statement = syntax.Pipeline(commands[0].span, commands)
        if chain[0] == "!":
            return syntax.Not(statement.span, statement)
        return statement

    def _chain(self, node: Node) -> Chain:
        if node.type not in ("list", "pipeline", "negated_command", "redirected_statement"):
            return [self._single(node)]

        chain: Chain = []
        for child in node.children:
            self._add_to_chain(chain, child)
        return chain

    def _add_to_chain(self, chain: Chain, node: Node) -> None:
        kind = node.type
        if kind in OPERATORS:
            chain.append(kind)
        elif kind == "heredoc_redirect":  # the rest of its first line lies within it
            self._redirect_last(chain, node, CommandParts([], [], [self._here_document(node)]))
            for child in node.children:
                if not child.type.startswith(("heredoc_", "<<", "file_descriptor")):
                    self._add_to_chain(chain, child)
        elif kind in REDIRECTS or (chain and isinstance(chain[-1], Statement) and kind != "comment"):
            self._redirect_last(chain, node, self._reader(node.start_byte, node.end_byte).command(has_name=True))
        elif kind != "comment":
            chain += self._chain(node)

    def _redirect_last(self, chain: Chain, node: Node, parts: CommandParts) -> None:
        if not chain or not isinstance(chain[-1], Statement):
            chain.append(syntax.Command(self._span(node), lambda: CommandParts([], [], [])))

        last = chain[-1]
        if isinstance(last, syntax.Command):
            last.trailing.append(parts)
        elif isinstance(last, syntax.Redirected):
            last.redirects += parts.redirects
        elif isinstance(last, Statement):
            chain[-1] = syntax.Redirected(last.span, last, parts.redirects)

    def _here_document(self, node: Node) -> Redirect:
        marks = {child.type: child for child in node.children}
        if "heredoc_body" not in marks or "heredoc_end" not in marks:
            raise syntax_error(self._code, node.start_byte)

        # The body's node leaves out the white space at its start.
        text = self._code.text
        start = len(text[: marks["heredoc_body"].start_byte].rstrip(" \t\n"))
        start = text.find("\n", start) + 1
        end = max(start, text.rfind("\n", 0, marks["heredoc_end"].start_byte) + 1)

        is_quoted = re.search(r"""['"\\]""", self._span(marks["heredoc_start"]).text)
        spans = [(start, end)]
        if "<<-" in marks:
            spans = [line.span(1) for line in re.compile(r"\t*(.*\n)").finditer(text, start, end)]

        parts: list[syntax.WordPart] = []
        for span in spans:
            if is_quoted:
                parts.append(Literal(Text(self._code.literal(*span, "<<'")), is_quoted=True))
            else:
                parts += self._reader(*span).whole(HERE_DOCUMENT).parts
        return Redirect(HERE_DOCUMENT, Word(tuple(parts), Span(self._code, start, end)))

    def _single(self, node: Node) -> Statement:
        kind = node.type
        span = self._span(node)
        opening = self._code.text[span.start : span.start + 2]
        if kind == "test_command" and opening == "[[":
            return syntax.Conditional(span, self._reader(span.start + 2, span.end - 2).test_words())
        if opening == "((" and span.text.endswith("))"):
            return self._arithmetic(span.start + 2, span.end - 2)
        if kind in (*SIMPLE_COMMANDS, "test_command"):
            return self._command(span, span.start, span.end)

        if kind == "compound_statement":
            return self._block(node, node.children)
        if kind == "subshell":
            return syntax.Subshell(span, self._block(node, node.children))
        if kind == "function_definition":
            return syntax.Function(span, self._span(self._field(node, "name")).text, self._function_body(node))
        if kind == "if_statement":
            return self._if(node, [child for child in node.children if child.type.endswith("_clause")])
        if kind == "case_statement":
            return self._case(node)
        if kind in ("while_statement", "for_statement", "c_style_for_statement"):
            return self._loop(node)
        raise syntax_error(self._code, span.start)

    def _command(self, span: Span, start: int, end: int) -> Statement:
        """Each try to read it starts afresh, so that a syntax error is one every time."""
        return syntax.Command(span, lambda: self._reader(start, end).command())

    def _function_body(self, node: Node) -> Statement:
        def read() -> list[Statement]:
            chain = self._chain(self._field(node, "body"))
            for redirect in node.children_by_field_name("redirect"):
                self._add_to_chain(chain, redirect)
            return [self._pipeline(node, chain)]

        return syntax.Block(self._span(self._field(node, "body")), read)

    def _if(self, node: Node, clauses: list[Node]) -> Statement:
        """Read an `if` or an `elif`. `clauses` are the `elif` and `else` parts that follow it."""
        children = [child for child in node.children if not child.type.endswith("_clause")]
        then = [child.type for child in children].index("then")

        otherwise = None
        if clauses and clauses[0].type == "else_clause":
            otherwise = self._block(clauses[0], clauses[0].children)
        elif clauses:
            otherwise = self._if(clauses[0], clauses[1:])
        condition = self._block(node, children[:then])
        return syntax.If(self._span(node), condition, self._block(node, children[then:]), otherwise)

    def _case(self, node: Node) -> Statement:
        items = []
        for item in node.children:
            if item.type != "case_item":
                continue
            kinds = [child.type for child in item.children]
            if ";&" in kinds or ";;&" in kinds:
                raise NotFollowed("a `case` that falls through is not followed", self._span(item).place)

            patterns = [self._whole_word(value) for value in item.children_by_field_name("value")]
            body = self._block(item, item.children[kinds.index(")") :], may_be_empty=True)
            items.append(syntax.CaseItem(patterns, body))
        return syntax.Case(self._span(node), self._whole_word(self._field(node, "value")), items)

    def _loop(self, node: Node) -> Statement:
        span = self._span(node)
        body_node = self._field(node, "body")
        body = self._block(body_node, body_node.children)
        keyword = node.children[0].type

        if node.type == "while_statement":
            condition = self._block(node, node.children[:-1])
            return syntax.While(span, syntax.Not(span, condition) if keyword == "until" else condition, body)

        if node.type == "for_statement" and keyword == "for":
            values = node.children_by_field_name("value")
            words = self._reader(values[0].start_byte, values[-1].end_byte).words() if values else None
            return syntax.For(span, self._span(self._field(node, "variable")).text, words, body)

        header = re.compile(r"for\s*\(\(([^;]*);([^;]*);([^;]*)\)\)").match(
            self._code.text, span.start, body.span.start
        )
        if not header:
            raise syntax_error(self._code, span.start)
        start, condition, step = (self._arithmetic(*header.span(group)) for group in (1, 2, 3))
        if not header[2].strip():
            condition = syntax.Block(span, list)
        loop = syntax.While(span, condition, body, step)
        return syntax.Block(span, lambda: [syntax.Not(span, start), loop])  # `set -e` passes over a `!`

    def _arithmetic(self, start: int, end: int) -> Statement:
        return syntax.Arithmetic(Span(self._code, start, end), self._reader(start, end).whole('"'))

    def _commands_at(self, offset: int) -> tuple[Statement, int]:
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        while node is not None and node.type not in SUBSTITUTIONS:
            node = node.parent
        if node is None or self._code.text[node.start_byte : offset].strip():
            quoted = BACKTICKS.match(self._code.text, offset)  # the grammar overlooks these in a here-document
            if not quoted:
                raise syntax_error(self._code, offset)
            return parse(Code(Text(self._code.literal(*quoted.span(1), "")), self._code.place(offset))), quoted.end()

        if node.child_by_field_name("redirect"):  # `$(< file)`
            opening = self._code.text.index("(", offset) + 1
            return self._command(self._span(node), opening, node.end_byte - 1), node.end_byte
        return self._block(node, node.children, may_be_empty=True), node.end_byte

    def _field(self, node: Node, name: str) -> Node:
        child = node.child_by_field_name(name)
        if child is None:
            raise syntax_error(self._code, node.start_byte)
        return child

    def _whole_word(self, node: Node) -> Word:
        return self._reader(node.start_byte, node.end_byte).whole()

    def _reader(self, start: int, end: int) -> WordReader:
        return WordReader(self._code, start, min(end, len(self._code.text)), self._commands_at)

    def _span(self, node: Node) -> Span:
        return Span(self._code, node.start_byte, node.end_byte)
