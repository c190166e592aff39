"""Edits the members of a JSON object in its own layout. Other members may hold placeholders, such as `{k}`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from synthaccept.errors import Refusal
from synthaccept.text.splice import Edited, Folded, Splice, without


class Member(NamedTuple):
    name: str
    start: int
    value_start: int
    end: int


def members(text: str) -> list[Member]:
    found, depth = [], 0
    tokens: list[re.Match[str]] = []
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[][{},:]|[^][{},:"\s]+', text):
        depth -= token[0] in "]}"
        if (depth == 1 and token[0] == ",") or (depth == 0 and tokens):
            if len(tokens) < 3 or tokens[1][0] != ":":
                way_out = "write the JSON out in place, or expand the file with `synthaccept sweep plan`"
                raise Refusal(f"cannot edit the members of {text[:80]!r}", way_out=way_out)
            found.append(Member(tokens[0][0].strip('"'), tokens[0].start(), tokens[2].start(), tokens[-1].end()))
            tokens = []
        elif depth:
            tokens.append(token)
        depth += token[0] in "[{"
    return found


def update(text: str, updates: Mapping[str, Any]) -> Edited:
    """Set members, or remove those given None. New ones go last, or in folded text first."""
    if not text.lstrip().startswith("{"):
        raise Refusal(f"cannot edit the members of {text[:80]!r}", way_out="write the JSON out in place")
    old = members(text)
    dropped = {index for index, member in enumerate(old) if member.name in updates and updates[member.name] is None}
    splices = without([(member.start, member.end) for member in old], dropped)
    for member in old:
        if updates.get(member.name) is not None:
            splices.append(Splice(member.value_start, member.end, json.dumps(updates[member.name])))
    present = {member.name for member in old}
    colon, comma = _separators(text, old)
    added = "".join(
        f"{comma}{json.dumps(name)}{colon}{json.dumps(value)}"
        for name, value in updates.items()
        if value is not None and name not in present
    )
    if added and isinstance(text, Folded) and "\n" not in comma and len(dropped) < len(old):
        splices.append(Splice(old[0].start, old[0].start, added.removeprefix(comma) + comma))
    elif added:
        end = old[-1].end if old else text.index("{") + 1
        splices.append(Splice(end, end, added if len(dropped) < len(old) else added.removeprefix(comma)))
    return Edited.of(text, splices)


def _separators(text: str, old: list[Member]) -> tuple[str, str]:
    if not old:
        return ":", ","
    last = old[-1]
    space = " " if text[last.value_start - 1].isspace() else ""
    _, newline, indent = text[: last.start].rpartition("\n")
    own_line = newline and indent.isspace()
    return f":{space}", f",\n{indent}" if own_line else f",{space}"
