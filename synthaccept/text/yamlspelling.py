"""Spells values as YAML that PyYAML and ruamel.yaml read alike."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from synthaccept.text.yamlscalar import scalar_value

PLAIN_WORD = r"(--)?[A-Za-z_][\w./=-]*"
"""A name, path or flag that holds none of YAML's syntax."""

INDENT = "  "


def flow(value: Any, quote: str | None = None) -> str:
    """Return a value as YAML on one line.

    `quote` is the quote to put around a string, or around the strings of a list, if they allow it.
    """
    if isinstance(value, dict):
        entries = [f"{flow(key)}: {flow(item)}" for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        items = [flow(item, quote) for item in value]
        return "[" + ", ".join(items) + "]"
    if isinstance(value, str):
        return _flow_string(value, quote)

    first_line, _, _ = yaml.safe_dump(value).partition("\n")  # PyYAML ends a lone scalar with a `...` line
    return first_line


def _flow_string(value: str, quote: str | None) -> str:
    if not quote and _can_be_plain(value):
        return value
    if not value.isprintable():
        return json.dumps(value)

    prefers_single_quotes = quote == "'" or (quote != '"' and '"' in value)
    if prefers_single_quotes:
        return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=False)


def _can_be_plain(value: str) -> bool:
    """Return whether a string reads back as itself without quotes, as `on` and `null` do not."""
    if not re.fullmatch(PLAIN_WORD, value, re.ASCII):
        return False
    return bool(scalar_value(str(value)) == value)


def block(value: Mapping[Any, Any] | Sequence[Any], quote: str | None = None) -> list[str]:
    """Return the lines of a block mapping or sequence.

    `quote` is the quote for all the strings of a sequence, or for those values of a mapping that need one.
    """
    lines = []
    if isinstance(value, Mapping):
        for key, item in value.items():
            lines += _block_entry(key, item, quote)
    else:
        for item in value:
            lines += _block_item(item, quote)
    return lines


def _block_entry(key: Any, value: Any, quote: str | None) -> list[str]:
    if value and holds_mappings(value):
        return [f"{flow(key)}:", *_indented(block(value))]
    if _needs_any_quote(value):
        return [f"{flow(key)}: {flow(value, quote)}"]
    return [f"{flow(key)}: {flow(value)}"]


def _block_item(item: Any, quote: str | None) -> list[str]:
    if item and isinstance(item, dict):
        first_line, *other_lines = block(item)
        return [f"- {first_line}", *_indented(other_lines)]
    return [f"- {flow(item, quote)}"]


def _indented(lines: list[str]) -> list[str]:
    return [INDENT + line for line in lines]


def holds_mappings(value: Any) -> bool:
    """Return whether a value is a mapping, or a list that starts with one."""
    if isinstance(value, list) and value:
        return isinstance(value[0], dict)
    return isinstance(value, dict)


def _needs_any_quote(value: Any) -> bool:
    """Return whether a value is a string that needs quotes of either kind. One that holds `"` gets single quotes."""
    return isinstance(value, str) and '"' not in value and not _can_be_plain(value)
