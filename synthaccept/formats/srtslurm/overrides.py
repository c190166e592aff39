"""`base`, `override_*`, `zip_override_*` and `sweep:`, as srtctl v1.0.68 resolves them on `apply`, and the inverse."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.formats.document import check_count
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Change
from synthaccept.text import data
from synthaccept.text.data import DataPath, get
from synthaccept.text.yamledit import ADDED, Marks, is_added
from synthaccept.text.yamltree import Tree

BASE, OVERRIDE, ZIP = "base", "override_", "zip_override_"
ZIPPED = "zipped"
"""Marks a zip value that all items shared until an edit made it a list."""


class Layer(NamedTuple):
    """The part of a file that makes one job. A plain recipe has the empty key."""

    key: str
    item: int | None = None

    @property
    def name(self) -> str:
        return self.key if self.item is None else f"{self.key}[{self.item}]"


def layers(tree: Tree) -> list[Layer]:
    if BASE not in tree.data:
        return [Layer("")]
    found, size = [Layer(BASE)], len(repr(tree.data[BASE]))
    keys = sorted(key for key in tree.data if str(key).startswith((OVERRIDE, ZIP)))
    for key in keys:
        if not isinstance(tree.data[key], dict):
            raise Refusal(f"{key} is not a mapping", tree.locate((key,)), "write `{}` for one that changes nothing")
        lengths = {len(axis) for axis in _axes(tree.data[key])} if key.startswith(ZIP) else None
        if lengths is not None and (not lengths or 0 in lengths or len(lengths - {1}) > 1):
            way_out = "srtctl needs at least one list, and all of one length or of one item"
            raise Refusal(
                f"{key} cannot be zipped: its lists have {sorted(lengths)} items", tree.locate((key,)), way_out
            )
        found += [Layer(key, item) for item in range(max(lengths))] if lengths else [Layer(key)]
        check_count(len(found) - 1, tree, (key,), size)
    return found


def _axes(group: Any) -> Iterator[list[Any]]:
    for value in group.values():
        if isinstance(value, list):
            yield value
        elif isinstance(value, dict):
            yield from _axes(value)


def _item(group: Any, index: int) -> Any:
    if isinstance(group, dict):
        return {key: _item(value, index) for key, value in group.items()}
    return group[index if len(group) > 1 else 0] if isinstance(group, list) else group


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


def resolve(document: RecipeData, layer: Layer) -> RecipeData:
    if layer.key in ("", BASE):
        return document[BASE] if layer.key else document
    if layer.item is None:
        return _merge(document[BASE], document[layer.key])
    # srtctl merges a zip item twice. That undoes its deletions, and drops the nulls of base.
    return _merge(document[BASE], _merge(document[BASE], _item(document[layer.key], layer.item)))


def name_of(document: RecipeData, layer: Layer) -> str:
    """The name that srtctl gives the layer's job."""
    name = str(resolve(document, layer).get("name", "unnamed"))
    own = get(document, layer.key, "name")
    if layer.key in ("", BASE) or (own is not None and (layer.item is None or isinstance(own, list))):
        return name
    suffix = layer.key.partition(OVERRIDE)[2] + ("" if layer.item is None else f"_{layer.item}")
    return f"{get(document, BASE, 'name') or 'unnamed'}_{suffix}"


def combinations(job: RecipeData, tree: Tree) -> list[dict[str, Any]]:
    """The values of a `sweep:` section's parameters, for each job that it makes."""
    axes = {name: axis if isinstance(axis, list) else [axis] for name, axis in data.mapping_at(job, "sweep").items()}
    check_count(math.prod(map(len, axes.values())), tree, ("sweep",), len(repr(job)) if axes else 0)
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def expand(template: Any, parameters: Mapping[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: expand(value, parameters) for key, value in template.items()}
    if isinstance(template, list):
        return [expand(item, parameters) for item in template]
    for name, value in parameters.items() if isinstance(template, str) and "{" in template else ():
        if isinstance(value, list) and template == f"{{{name}}}":
            return value
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        if len(text) * template.count(f"{{{name}}}") > files.MAX_BYTES:  # a value can hold further placeholders
            raise Refusal(f"the `sweep:` parameter {name} expands above the limit of 8 MB")
        template = template.replace(f"{{{name}}}", text)
    return template


class Inverse:
    """Finds the document whose layers resolve to the wanted jobs, changing only the given paths."""

    def __init__(
        self, tree: Tree, jobs: dict[Layer, RecipeData], paths: Mapping[DataPath, Change], marks: Marks
    ) -> None:
        self.tree, self.jobs, self.marks = tree, jobs, marks
        self.document: RecipeData = data.copied(tree.data)
        self.keep: set[DataPath] = set()
        self.document[BASE] = data.copied(jobs[Layer(BASE)])
        for key, members in itertools.groupby(list(jobs)[1:], lambda layer: layer.key):
            group = list(members)
            current = [resolve(self.document, layer) for layer in group]
            for path, change in paths.items():
                found = [get(job, *path) for job in current]
                if key.startswith(ZIP):
                    self._zip(group, path, found, change)
                else:
                    self._override(group[0], path, found[0])

    def _set(self, at: DataPath, value: Any) -> None:
        shadows_base = get(self.document, BASE, *at[1:]) is not None
        if shadows_base and value is not None and get(self.document, *at) is None and not is_added(self.marks, at):
            self.marks[ADDED, at] = ""
        data.put(self.document, at, value)

    def _override(self, layer: Layer, path: DataPath, found: Any) -> None:
        at = (layer.key, *path)
        wanted, inherited = get(self.jobs[layer], *path), get(self.document, BASE, *path)
        was_set = found is not None or get(self.tree.data, BASE, *path) is not None
        if wanted == inherited and (was_set if wanted is None else is_added(self.marks, at) or found is None):
            data.drop(self.document, at)
        elif wanted != found:
            self._set(at, wanted)

    def _zip(self, group: list[Layer], path: DataPath, found: list[Any], change: Change) -> None:
        at = (group[0].key, *path)
        own, inherited = get(self.document, *at), get(self.document, BASE, *path)
        for layer, value in zip(group, found, strict=True):
            if inherited is not None and value is not None and get(self.jobs[layer], *path) is None:
                if change.otherwise is None:
                    raise Refusal(
                        f"the file cannot express this edit: {layer.name} cannot remove {path[-1]}, which base sets",
                        self.tree.locate((BASE, *path)),
                        "use a wider selector, or expand the file with `synthaccept sweep plan`",
                    )
                data.put(self.jobs[layer], path, change.otherwise)
        wanted = [get(self.jobs[layer], *path) for layer in group]
        alike = wanted.count(wanted[0]) == len(wanted)
        only_axis = isinstance(own, list) and not any(
            axis is not own and len(axis) == len(own) for axis in _axes(self.document[at[0]])
        )
        if alike and wanted[0] == inherited and not only_axis and (inherited is None or is_added(self.marks, at)):
            data.drop(self.document, at)
            return
        if wanted != found:
            if not alike and own is not None and not (isinstance(own, list) and len(own) > 1):
                self.marks[ZIPPED, at] = "list" if isinstance(own, list) else "scalar"
            shape = self.marks.pop((ZIPPED, at), None) if alike else None
            listed = shape == "list" or isinstance(wanted[0], list) or (isinstance(own, list) and shape != "scalar")
            full = not alike or (isinstance(own, list) and len(own) > 1 and not shape)
            if full and isinstance(own, list) and len(own) > 1:  # a null item goes on taking base's value
                wanted = [
                    None if old is None and new == inherited else new for old, new in zip(own, wanted, strict=True)
                ]
            self._set(at, wanted if full else wanted[:1] if listed else wanted[0])
        written = get(self.document, *at)
        if change.key[0] == "env" and isinstance(written, list) and None in written:
            # A null only vanishes where it is merged into a mapping of base. Left in, srtctl rejects it.
            data.put(self.document, (BASE, *path[:-1]), data.mapping_at(self.document, BASE, *path[:-1]))
            self.keep.add((BASE, *path[:-1]))
