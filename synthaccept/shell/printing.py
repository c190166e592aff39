"""What the commands print that scripts build values with. Each returns None for a use that is not followed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from synthaccept.shell.arithmetic import DECIMAL_INTEGER, real_value
from synthaccept.shell.limits import MAX_VALUE_LENGTH
from synthaccept.shell.values import EMPTY, MASK, Part, Piece, Text, joined

NEWLINE = Text.of("\n")
ESCAPES = {"\\n": "\n", "\\t": "\t", "\\\\": "\\", '\\"': '"', "%%": "%"}
FORMAT_TOKEN = r"(?s)\\.?|%%|%[^a-zA-Z]*[a-zA-Z]?|[^\\%]+"
REAL_FORMAT = r"%(\.\d)?[fg]"
REAL_NUMBER = r"-?\d{1,9}(\.\d{1,9})?"
AWK_PROGRAM = r"""(?x) \s* BEGIN \s* \{ \s*
    (?: print \b | printf \s* "(?P<format>%(\.\d)?[fg])(\\n)?" \s* , )
    (?P<expression>[^{};"]*) ;? \s* \} \s*
"""
"""Matches a program that prints one number."""
MOST_NUMBERS_IN_A_SEQUENCE = 64


def echo(arguments: Sequence[Text]) -> Text | None:
    options = ""
    while arguments and re.fullmatch(r"-[neE]+", arguments[0].shown):
        options += arguments[0].shown
        arguments = arguments[1:]

    text = joined(arguments)
    if "e" in options and "\\" in text.shown:
        return None
    return text if "n" in options else text + NEWLINE


def printf(arguments: Sequence[Text]) -> Text | None:
    if arguments and arguments[0].shown == "--":
        arguments = arguments[1:]
    if not arguments or arguments[0].known is None or arguments[0].shown.startswith("-"):
        return None

    template, *values = arguments
    if any(value.is_list for value in values):
        return None

    parts: list[Part] = []
    while True:  # the template is used again for as long as values are left
        count = len(values)
        for token in re.finditer(FORMAT_TOKEN, template.shown):
            written = template.cut(*token.span())
            if token[0] in ESCAPES:
                parts.append(Piece(ESCAPES[token[0]], written.span()))
            elif token[0][0] not in "\\%":
                parts += written.parts
            elif (formatted := _formatted(token[0], values.pop(0) if values else EMPTY)) is not None:
                parts += formatted.parts
            else:
                return None
        if not values or len(values) == count or len(parts) > MAX_VALUE_LENGTH:
            return Text(parts)


def awk(arguments: Sequence[Text]) -> Text | None:
    variables = {}
    while len(arguments) > 2 and arguments[0].shown == "-v":
        name = arguments[1].shown.partition("=")[0]
        variables[name] = arguments[1].cut(len(name) + 1)
        arguments = arguments[2:]

    program = re.fullmatch(AWK_PROGRAM, arguments[0].shown) if len(arguments) == 1 else None
    if not program or any(text.known is None for text in [arguments[0], *variables.values()]):
        return None

    result = real_value(arguments[0].cut(*program.span("expression")), variables)
    if result is None or (not program["format"] and abs(result[0]) >= 1e6):
        return None
    value, origin = result
    text = Text.of((program["format"] or "%.6g") % value, origin)
    return text if program["format"] and "\\n" not in program[0] else text + NEWLINE


def dirname(arguments: Sequence[Text]) -> Text | None:
    paths = [path for path in arguments if path.shown != "--"]
    if len(paths) != 1 or paths[0].known is None or paths[0].shown.startswith("-"):
        return None
    return Text.of(os.path.dirname(paths[0].shown.rstrip("/") or paths[0].shown) or ".") + NEWLINE


def basename(arguments: Sequence[Text]) -> Text | None:
    if len(arguments) != 1:
        return None
    name = re.search(rf"(?:^|/)([^/{MASK}]+)/*\Z", arguments[0].masked)
    return name and arguments[0].cut(*name.span(1)) + NEWLINE


def absolute_path(arguments: Sequence[Text]) -> Text | None:
    """Follow `realpath` and `readlink -f`, as far as a script needs them to find its own folder."""
    paths = [path for path in arguments if path.shown not in ("--", "-f", "-e")]
    if len(paths) != 1 or paths[0].known is None or not os.path.isabs(paths[0].shown):
        return None
    return Text.of(os.path.realpath(paths[0].shown.replace("\0", ""))) + NEWLINE


def seq(arguments: Sequence[Text]) -> Text | None:
    if len(arguments) not in (1, 2) or not all(re.fullmatch(DECIMAL_INTEGER, text.masked) for text in arguments):
        return None
    first = int(arguments[0].shown) if len(arguments) == 2 else 1
    numbers = range(first, int(arguments[-1].shown) + 1)
    if len(numbers) > MOST_NUMBERS_IN_A_SEQUENCE:
        return None
    return Text.of("".join(f"{number}\n" for number in numbers))


PRINTERS: dict[str, Callable[[Sequence[Text]], Text | None]] = {
    "echo": echo,
    "printf": printf,
    "awk": awk,
    "dirname": dirname,
    "basename": basename,
    "realpath": absolute_path,
    "readlink": absolute_path,
    "seq": seq,
}


def _formatted(conversion: str, value: Text) -> Text | None:
    if conversion == "%s":
        return value
    if conversion not in ("%d", "%i") and not re.fullmatch(REAL_FORMAT, conversion):
        return None
    if value.known is None:
        return value.derived()

    if conversion in ("%d", "%i"):
        is_integer = re.fullmatch(r"0|-?[1-9]\d{0,17}", value.known)
        return value if is_integer else None
    if not re.fullmatch(REAL_NUMBER, value.known):
        return None

    # bash rounds in a wider type than Python's, so a number that lies halfway is left unknown.
    lower, higher = (conversion % (float(value.known) + nudge) for nudge in (-1e-11, 1e-11))
    return Text.of(lower, value.origin()) if lower == higher else None
