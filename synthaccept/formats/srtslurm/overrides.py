"""Resolves `base`, `override_*`, `zip_override_*` and `sweep:`, as srtctl v1.0.68 does on `apply`.

    base: {tp: 8, ep: 1}
    override_wide: {ep: 8}            # resolves to {tp: 8, ep: 8}
    zip_override_tp: {tp: [2, 4]}     # resolves to {tp: 2, ep: 1} and to {tp: 4, ep: 1}

Mappings merge, other values replace, and null deletes. In a zip, each list is an axis, which holds one value for each
item of the zip. A scalar, or a list of one value, is shared by all the items.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.formats.document import check_count
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.text.data import get, mapping_at
from synthaccept.text.yamltree import Tree

BASE = "base"
OVERRIDE_PREFIX = "override_"
ZIP_PREFIX = "zip_override_"
DEFAULT_NAME = "unnamed"

Parameters = dict[str, Any]
"""One value for each parameter of a `sweep:`."""


class Layer(NamedTuple):
    """The part of a file that makes one resolved recipe: all of it, `base`, an override, or one item of a zip."""

    key: str
    """Its key at the top of the file. A file without `base` is a single layer, whose key is empty."""
    item: int | None = None
    """Its index, if it is an item of a zip."""

    @property
    def name(self) -> str:
        """The selector that names it."""
        if self.item is None:
            return self.key
        return f"{self.key}[{self.item}]"

    @property
    def overrides_base(self) -> bool:
        return self.key not in ("", BASE)


WHOLE_FILE = Layer("")
BASE_LAYER = Layer(BASE)


def layers(tree: Tree) -> list[Layer]:
    """Return the layers of a file: `base` first, and then the others in the order in which srtctl submits them."""
    if BASE not in tree.data:
        return [WHOLE_FILE]

    base_size = len(repr(tree.data[BASE]))
    keys = [key for key in tree.data if str(key).startswith((OVERRIDE_PREFIX, ZIP_PREFIX))]

    overriding = []
    for key in sorted(keys):
        if not isinstance(tree.data[key], dict):
            raise Refusal(f"{key} is not a mapping", tree.locate((key,)), "write `{}` for one that changes nothing")

        if key.startswith(ZIP_PREFIX):
            for item in range(_count_items(tree, key)):
                overriding.append(Layer(key, item))
        else:
            overriding.append(Layer(key))
        check_count(len(overriding), tree, (key,), base_size)
    return [BASE_LAYER, *overriding]


def axes(zip_block: dict[Any, Any]) -> Iterator[list[Any]]:
    """Yield the lists of a zip, at any depth."""
    for value in zip_block.values():
        if isinstance(value, list):
            yield value
        elif isinstance(value, dict):
            yield from axes(value)


def resolve(file_data: RecipeData, layer: Layer) -> RecipeData:
    """Return the recipe that a layer makes. It shares its parts with `file_data`, so copy it before changing it."""
    if layer == WHOLE_FILE:
        return file_data

    base: RecipeData = file_data[BASE]
    if layer == BASE_LAYER:
        return base
    if layer.item is None:
        return _merge(base, file_data[layer.key])

    # srtctl merges a zip item twice. That undoes its deletions, and drops the nulls of base.
    merged_once = _merge(base, _item_of(file_data[layer.key], layer.item))
    return _merge(base, merged_once)


def name_of(file_data: RecipeData, layer: Layer) -> str:
    """Return the name that srtctl gives to a layer's recipe."""
    if not layer.overrides_base or _names_itself(file_data, layer):
        return str(resolve(file_data, layer).get("name", DEFAULT_NAME))

    base_name = get(file_data, BASE, "name") or DEFAULT_NAME
    if layer.item is None:
        return f"{base_name}_{layer.key.removeprefix(OVERRIDE_PREFIX)}"
    return f"{base_name}_{layer.key.removeprefix(ZIP_PREFIX)}_{layer.item}"


def combinations(content: RecipeData, tree: Tree) -> list[Parameters]:
    """Return each combination of the parameters in a recipe's `sweep:`. Without any, there is one empty combination."""
    choices = {}
    for name, values in mapping_at(content, "sweep").items():
        choices[name] = values if isinstance(values, list) else [values]
    if not choices:
        return [{}]

    count = math.prod(len(values) for values in choices.values())
    check_count(count, tree, ("sweep",), len(repr(content)))
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def expand(template: Any, parameters: Mapping[str, Any]) -> Any:
    """Return a copy of some data, with each `{name}` in its strings replaced by the value of that parameter."""
    if isinstance(template, dict):
        return {key: expand(value, parameters) for key, value in template.items()}
    if isinstance(template, list):
        return [expand(item, parameters) for item in template]
    if isinstance(template, str) and "{" in template:
        return _expand_text(template, parameters)
    return template


def _expand_text(text: str, parameters: Mapping[str, Any]) -> str | list[Any]:
    """Replace the placeholders in a string. A list stays a list if its placeholder is the whole string."""
    for name, value in parameters.items():
        placeholder = f"{{{name}}}"
        if not isinstance(value, list):
            replacement = str(value)
        elif text == placeholder:
            return value
        else:
            replacement = ",".join(str(item) for item in value)

        if len(replacement) * text.count(placeholder) > files.MAX_BYTES:  # a value can hold further placeholders
            raise Refusal(f"the `sweep:` parameter {name} expands above the limit of 8 MB")
        text = text.replace(placeholder, replacement)
    return text


def _count_items(tree: Tree, key: str) -> int:
    """Return how many items a zip has, or refuse if its lists do not agree on that."""
    lengths = {len(axis) for axis in axes(tree.data[key])}
    if not lengths or 0 in lengths or len(lengths - {1}) > 1:
        cause = f"{key} cannot be zipped: its lists have {sorted(lengths)} items"
        way_out = "srtctl needs at least one list, and all of one length or of one item"
        raise Refusal(cause, tree.locate((key,)), way_out)
    return max(lengths)


def _item_of(zipped: Any, index: int) -> Any:
    """Return one item of a zip, as a plain override would spell it."""
    if isinstance(zipped, dict):
        return {key: _item_of(value, index) for key, value in zipped.items()}
    if not isinstance(zipped, list):
        return zipped
    if len(zipped) > 1:
        return zipped[index]
    return zipped[0]


def _merge(base: RecipeData, override: RecipeData) -> RecipeData:
    merged = dict(base)
    for key, value in override.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
        else:
            merged[key] = value
    return merged


def _names_itself(file_data: RecipeData, layer: Layer) -> bool:
    """Return whether an override has a name of its own. For a zip, only a list of names counts."""
    name = get(file_data, layer.key, "name")
    if layer.item is None:
        return name is not None
    return isinstance(name, list)
