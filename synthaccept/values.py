"""Numbers and truth values, as configs and environments spell them."""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation

from synthaccept.errors import Refusal

Number = float | str | Decimal

TRUE = ("true", "1", "yes", "on")
FALSE = ("false", "0", "no", "off", "")


def number(value: object) -> Decimal | None:
    """The finite number that a value spells, bare or quoted."""
    try:
        parsed = Decimal(str(value))
        return parsed if math.isfinite(parsed) else None
    except (InvalidOperation, ValueError):
        return None


def whole(value: object) -> int | None:
    parsed = number(value)
    return int(parsed) if parsed is not None and parsed == int(parsed) else None


def plain(value: Decimal) -> str:
    """No exponent and no trailing zeros: integer parsers reject `2.0`."""
    return f"{value.normalize():f}"


def is_true(value: object) -> bool:
    return str(value).strip().lower() in TRUE


def acceptance_length(value: object) -> Decimal:
    """A requested acceptance length, at the precision that an engine reads it with."""
    length = number(value)
    if length is None:
        raise Refusal(f"acceptance length {str(value)!r} is not a finite number", way_out="give one such as 2.27")
    if length < 1:
        way_out = "it counts the target's own token, so it is the mean of accepted drafts plus 1"
        raise Refusal(f"acceptance length {value} is below 1", way_out=way_out)
    return Decimal(str(float(length)))


def draft_length(value: object, name: str = "the draft length") -> int:
    if (k := whole(value) or 0) < 1:
        raise Refusal(f"{name} is {value!r}", way_out="set it to a whole number above 0")
    return k


def thinking_mode(value: object) -> str:
    """`on` or `off`."""
    text = str(value).strip().lower().removeprefix("thinking_")
    if not text or text not in TRUE + FALSE:
        raise Refusal(f"thinking mode {value!r} is not known", way_out="use on or off")
    return "on" if text in TRUE else "off"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
