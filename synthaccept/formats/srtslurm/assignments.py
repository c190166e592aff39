"""Spells the `--set` and `--unset` arguments of `srtctl apply`, and reads their values as srtctl does.

    --set roles.decode.env.NAME="2.27"                  a value is YAML, so a string of digits needs quotes
    --set roles.decode.args.config={"method": "mtp"}    but one that reads as a mapping stays text
    --unset roles.decode.args."config.method"           a key with a dot needs quotes

The facts here were read in srt-slurm's core/overrides.py at 8e804f0c.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

import yaml

from synthaccept.errors import Refusal
from synthaccept.text.data import DataPath

EDIT_A_COPY = "leave --print-overrides out, and submit an edited copy"
BARE_KEY = r"[\w-]+"
QUOTABLE_KEY = r'[^"=]+'
"""A path has no escapes, and ends at the first equals sign."""
OLD_TRUTH_VALUES = {"yes": True, "on": True, "no": False, "off": False}
"""srtctl writes these strings without quotes, as YAML 1.2 allows, and then reads them back as YAML 1.1."""


class Assignment(NamedTuple):
    """One `--set`, or one `--unset`."""

    path: DataPath
    text: str | None
    """The value as the command line spells it. None unsets."""

    @classmethod
    def of(cls, path: DataPath, value: Any) -> Assignment:
        """Return the assignment of a value, spelled on one line. The value None unsets."""
        if value is None:
            return cls(path, None)
        if _is_json_object(value) and value.isprintable():
            return cls(path, str(value))
        return cls(path, json.dumps(value, default=str))

    def words(self) -> list[str]:
        path = ".".join(_spelled_key(key) for key in self.path)
        if self.text is None:
            return ["--unset", path]
        return ["--set", f"{path}={self.text}"]


def on_one_line(value: Any) -> Any:
    """Return JSON text without its line breaks, which can only stand between tokens. Any other value is unchanged."""
    if _is_json_object(value):
        return " ".join(line.strip() for line in value.strip().split("\n"))
    return value


def read_value(text: str) -> Any:
    """Return the value that a recipe gets from the text of a `--set`."""
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    if isinstance(value, dict):
        return text
    return _read_back(value)


def _read_back(value: Any) -> Any:
    if isinstance(value, list):
        return [_read_back(item) for item in value]
    if isinstance(value, str):
        return OLD_TRUTH_VALUES.get(value.lower(), value)
    return value


def _is_json_object(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("{")


def _spelled_key(key: object) -> str:
    if not isinstance(key, str) or not key.isprintable() or not re.fullmatch(QUOTABLE_KEY, key):
        raise Refusal(f"srtctl's --set and --unset cannot name the key {key!r}", way_out=EDIT_A_COPY)
    if re.fullmatch(BARE_KEY, key):
        return key
    return f'"{key}"'
