"""Holds a file against one of the JSON Schemas in this folder, and points at the line of each problem."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from synthaccept.errors import Refusal
from synthaccept.text.data import DataPath, dotted, get
from synthaccept.text.yamltree import Tree
from synthaccept.values import whole

if TYPE_CHECKING:
    from jsonschema import ValidationError

FORMAT = 1
LONGEST_MESSAGE = 160


def require(kind: str, tree: Tree) -> None:
    """Refuse a file at its first problem."""
    problem = next(problems(kind, tree), None)
    if problem:
        raise problem


def problems(kind: str, tree: Tree) -> Iterator[Refusal]:
    """Yield a refusal for each problem in a file. Its `kind` is "curve", "plan" or "settings"."""
    import jsonschema  # here, since it is slow to import

    for key in tree.duplicates:
        yield Refusal(f"the {kind} file has {key.value} twice", tree.place(key.start), "remove one")

    stated_format = whole(get(tree.data, "format"))
    if stated_format is not None and stated_format > FORMAT:
        yield Refusal(f"this {kind} is of a later format", tree.locate(("format",)), "upgrade synthaccept")
        return

    with open(os.path.join(os.path.dirname(__file__), f"{kind}.json"), encoding="utf-8") as file:
        validator = jsonschema.Draft202012Validator(json.load(file))
    for error in validator.iter_errors(_with_json_types(tree.data)):
        path = _path_of(error, tree)
        subject = dotted(path) or f"the {kind}"
        way_out = get(error.schema, "description") or f"see the {kind} schema"
        yield Refusal(f"{subject}: {_shortened(error.message)}", tree.locate(path), way_out)


def _path_of(error: ValidationError, tree: Tree) -> DataPath:
    """Return the path of what is wrong. For a key that the schema does not know, that is the key itself."""
    path: DataPath = ()
    for step in error.absolute_path:
        if tree.find((*path, step)):
            path = (*path, step)
        else:  # a draft length, which the validator saw as a string
            path = (*path, whole(step))

    known_keys = get(error.schema, "properties")
    if error.validator == "additionalProperties" and known_keys is not None:
        unknown_key = next(key for key in get(tree.data, *path) if key not in known_keys)
        return (*path, unknown_key)
    return path


def _shortened(message: str) -> str:
    if len(message) < LONGEST_MESSAGE:
        return message
    return f"{message[:80]} ... {message[-70:]}"


def _with_json_types(value: Any) -> Any:
    """Return YAML's data with strings in place of what JSON lacks: dates, and keys that are numbers."""
    if isinstance(value, dict):
        return {str(key): _with_json_types(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_json_types(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value)
