"""Sets values by a dotted path, such as `benchmark.isl`, as `--set` and a plan's `set` give them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.text import data
from synthaccept.text.data import DataPath
from synthaccept.text.yamlspelling import flow


def with_values(content: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of some data with each value set at its dotted path. None removes what is there."""
    result: dict[str, Any] = data.copied(content)
    for name, value in values.items():
        dotted = str(name)
        path = _path(result, dotted)
        if value is None:
            data.drop(result, path)
        elif is_variable(dotted):
            data.put(result, path, as_variable(value))
        else:
            data.put(result, path, value)
    return result


def is_variable(dotted: str) -> bool:
    """Return whether a path names an environment variable, whose value must be a string."""
    parent, _, _name = dotted.rpartition(".")
    return parent.endswith(("env", "environment"))


def as_variable(value: Any) -> str:
    if isinstance(value, str):
        return value
    return flow(value)


def _path(content: dict[str, Any], dotted: str) -> DataPath:
    """Split a dotted path. A flag's own name may hold a dot, so a key that is already there is not split."""
    if re.search(r"\[\d+\]", dotted):
        raise Refusal(f"cannot set {dotted}, which lies in a list", way_out="set that list as a whole")

    steps: list[str] = []
    rest = dotted
    while "." in rest and rest not in data.mapping_at(content, *steps):
        step, _, rest = rest.partition(".")
        steps.append(step)
        if not isinstance(data.get(content, *steps), dict | None):
            raise Refusal(f"cannot set {dotted}: {'.'.join(steps)} is not a mapping", way_out="set that as a whole")
    return (*steps, rest)
