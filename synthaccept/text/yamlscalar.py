"""What the text of a YAML scalar means, and where each character of a string is spelled."""

from __future__ import annotations

import functools
import re
from typing import Any

import yaml

from synthaccept.text.splice import Span

TYPED_TAGS = {
    "tag:yaml.org,2002:null",
    "tag:yaml.org,2002:bool",
    "tag:yaml.org,2002:int",
    "tag:yaml.org,2002:float",
    "tag:yaml.org,2002:timestamp",
}

ALWAYS_TEXT_FROM = 1000
"""An untagged scalar of this many characters is a string, whatever it looks like."""

UNQUOTED_CHARACTER = r"\S"
"""A visible character of a plain or block scalar."""

SINGLE_QUOTED_CHARACTER = r"''|\S"
"""A visible character in single quotes, where the quote itself is doubled."""

DOUBLE_QUOTED_CHARACTER = r"\\(?:x..|u....|U........|[\s\S])|\S"
"""An escape or a visible character in double quotes."""

ESCAPED_WHITE_SPACE = r"\\(?:[\sntrvfNLP_]|(?:x|u00)(?:20|0[9aAdD]))"
"""An escape in double quotes that stands for white space, or that joins two lines."""

_LOADER = yaml.SafeLoader("")


@functools.lru_cache(maxsize=8192)
def scalar_value(text: str, tag: str | None = None) -> Any:
    """Return the value of an unquoted or tagged scalar. One with another tool's tag stays a string."""
    if not tag and len(text) < ALWAYS_TEXT_FROM:
        as_unquoted = (True, False)  # PyYAML's `implicit` flags
        tag = _LOADER.resolve(yaml.ScalarNode, text, as_unquoted)  # type: ignore[no-untyped-call]
    if tag not in TYPED_TAGS:
        return text

    construct = _LOADER.yaml_constructors[tag]
    return construct(_LOADER, yaml.ScalarNode(tag, text))


def visible_character_spans(text: str, body: Span, style: str) -> list[Span]:
    """Return where each character of a string is spelled, except for its white space.

    `body` is the scalar's span without its quotes, or without the header line of a block scalar.
    """
    if style == '"':
        pattern = DOUBLE_QUOTED_CHARACTER
    elif style == "'":
        pattern = SINGLE_QUOTED_CHARACTER
    else:
        pattern = UNQUOTED_CHARACTER

    spans = []
    for character in re.compile(pattern).finditer(text, body.start, body.end):
        if style == '"' and re.fullmatch(ESCAPED_WHITE_SPACE, character.group()):
            continue
        spans.append(Span(character.start(), character.end()))
    return spans
