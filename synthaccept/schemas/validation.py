"""JSON Schemas for curves, plans and settings. Editors can use the same files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.text.data import DataPath, dotted, get
from synthaccept.text.yamltree import Tree
from synthaccept.values import whole


def problems(name: str, tree: Tree) -> Iterator[Refusal]:
    import jsonschema

    with open(os.path.join(os.path.dirname(__file__), f"{name}.json"), encoding="utf-8") as file:
        schema = json.load(file)
    for key in tree.duplicates:
        yield Refusal(f"the {name} file has {key.value} twice", tree.place(key.start), "remove one")
    if (whole(get(tree.data, "format")) or 1) > 1:
        yield Refusal(f"this {name} is of a later format", tree.locate(("format",)), "upgrade synthaccept")
        return
    for error in jsonschema.Draft202012Validator(schema).iter_errors(_as_json(tree.data)):
        path: DataPath = ()
        for step in error.absolute_path:
            path = (*path, step if tree.find((*path, step)) else whole(step))
        rule: Any = error.schema
        if error.validator == "additionalProperties" and "properties" in rule:
            path = (*path, next(key for key in get(tree.data, *path) if key not in rule["properties"]))
        message = error.message if len(error.message) < 160 else f"{error.message[:80]} ... {error.message[-70:]}"
        cause = f"{dotted(path) or f'the {name}'}: {message}"
        yield Refusal(cause, tree.locate(path), get(rule, "description") or f"see the {name} schema")


def require(name: str, tree: Tree) -> None:
    for problem in problems(name, tree):
        raise problem


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
