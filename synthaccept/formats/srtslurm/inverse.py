"""The inverse of overrides.py: from the recipe that each layer should resolve to, back to a file with overrides.

Suppose that `base` and the first item of the zip are to get `al: 2`, while the other layers stay without it:

    base: {tp: 8}                      base: {tp: 8, al: 2}
    override_a: {tp: 4}         ->     override_a: {tp: 4, al: null}
    zip_override_z: {tp: [1, 2]}       zip_override_z: {tp: [1, 2], al: [2, -1]}

`base` is written first. Each other layer then gets an entry wherever it would inherit the wrong value. A zip item
cannot delete what `base` sets, so it gets a value that means the same, here -1. Marks record what was added or
reshaped, so that the opposite edit gives back the file as it was.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.formats.srtslurm.edits import PathChanges
from synthaccept.formats.srtslurm.overrides import BASE, BASE_LAYER, ZIP_PREFIX, Layer, axes, resolve
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Change
from synthaccept.text import data, yamledit
from synthaccept.text.data import DataPath, get, mapping_at
from synthaccept.text.yamlmarks import ADDED, Marks, is_added
from synthaccept.text.yamltree import Tree

EXPAND_THE_FILE = "expand the file with `synthaccept sweep plan`"

ZIPPED = "zipped"
"""Marks a value that all the items of a zip shared, until an edit made it an axis. The mark holds its old shape."""
WAS_SCALAR = "scalar"
WAS_LIST = "list"


def rewrite(tree: Tree, wanted: Mapping[Layer, RecipeData], path_changes: PathChanges, marks: Marks) -> Tree:
    """Return the tree of a file whose layers resolve to the wanted recipes. Overrides change only at the given paths.

    This updates `marks`. It also updates `wanted`, wherever a zip item gets a value in place of a removal.
    """
    layers_by_key: dict[str, list[Layer]] = {}
    for layer in wanted:
        if layer.overrides_base:
            layers_by_key.setdefault(layer.key, []).append(layer)

    writer = _OverrideWriter(tree, wanted, marks)
    for key, layers in layers_by_key.items():
        if key.startswith(ZIP_PREFIX):
            writer.write_zip(key, layers, path_changes)
        else:
            writer.write_override(layers[0], path_changes)
    return yamledit.rewrite(tree, writer.file_data, marks, writer.kept_empty)


class _OverrideWriter:
    """Builds the data of the new file, which starts as the old file with the wanted `base`.

    A `path` leads into a resolved recipe, and a `file_path` is the same with a layer's key in front. A `current` value
    is what a layer would resolve to if it were left as it is.
    """

    def __init__(self, tree: Tree, wanted: Mapping[Layer, RecipeData], marks: Marks) -> None:
        self.file_data: RecipeData = data.copied(tree.data)
        self.file_data[BASE] = data.copied(wanted[BASE_LAYER])
        self.kept_empty: set[DataPath] = set()  # the mappings that must stay in the file, even if they are empty

        self._tree = tree
        self._wanted = wanted
        self._marks = marks

    def write_override(self, layer: Layer, path_changes: PathChanges) -> None:
        current_recipe = resolve(self.file_data, layer)
        for path in path_changes:
            file_path = (layer.key, *path)
            current = get(current_recipe, *path)
            wanted = get(self._wanted[layer], *path)

            if wanted == self._inherited(path) and self._override_gives_way(file_path, path, current):
                data.drop(self.file_data, file_path)
            elif wanted != current:
                self._set(file_path, path, wanted)

    def write_zip(self, key: str, items: list[Layer], path_changes: PathChanges) -> None:
        current_recipes = [resolve(self.file_data, item) for item in items]
        for path, change in path_changes.items():
            file_path = (key, *path)
            current = [get(recipe, *path) for recipe in current_recipes]
            for item, current_value in zip(items, current, strict=True):
                self._replace_removal(item, path, current_value, change)
            wanted = [get(self._wanted[item], *path) for item in items]

            if self._zip_gives_way(key, path, wanted):
                data.drop(self.file_data, file_path)
                continue
            if wanted != current:
                self._set(file_path, path, self._spell_for_zip(file_path, path, wanted))
            if change.key[0] == "env":
                self._keep_nulls_harmless(file_path, path)

    def _inherited(self, path: DataPath) -> Any:
        return get(self.file_data, BASE, *path)

    def _set(self, file_path: DataPath, path: DataPath, value: Any) -> None:
        """Set a value. Mark it if it is new and hides the value of `base`, so that it can go once the two agree."""
        is_new = get(self.file_data, *file_path) is None and not is_added(self._marks, file_path)
        if is_new and value is not None and self._inherited(path) is not None:
            self._marks[ADDED, file_path] = ""
        data.put(self.file_data, file_path, value)

    def _override_gives_way(self, file_path: DataPath, path: DataPath, current: Any) -> bool:
        """Return whether an override should lose its entry, given that `base` has what the override wants."""
        if self._inherited(path) is None:
            # A value must go, and so must a null that hid the old value of base. Any other null is the user's.
            return current is not None or get(self._tree.data, BASE, *path) is not None
        # An entry that an edit added goes, and so does a null. A value that the user wrote keeps its place.
        return is_added(self._marks, file_path) or current is None

    def _replace_removal(self, item: Layer, path: DataPath, current: Any, change: Change) -> None:
        """If a zip item would have to delete what `base` sets, make it want a value that means the same, or refuse."""
        wants_removal = current is not None and get(self._wanted[item], *path) is None
        if not wants_removal or self._inherited(path) is None:
            return

        if change.otherwise is None:
            cause = f"the file cannot express this edit: {item.name} cannot remove {path[-1]}, which base sets"
            way_out = f"use a wider selector, or {EXPAND_THE_FILE}"
            raise Refusal(cause, self._tree.locate((BASE, *path)), way_out)
        data.put(self._wanted[item], path, change.otherwise)

    def _zip_gives_way(self, key: str, path: DataPath, wanted: list[Any]) -> bool:
        """Return whether a zip should lose its entry, because `base` has what all its items want."""
        inherited = self._inherited(path)
        if not _all_equal(wanted) or wanted[0] != inherited:
            return False
        if _sets_item_count(self.file_data[key], path):
            return False
        return inherited is None or is_added(self._marks, (key, *path))

    def _spell_for_zip(self, file_path: DataPath, path: DataPath, wanted: list[Any]) -> Any:
        """Return the entry that gives each item of a zip its value, in the shape that the user chose if it can."""
        written = get(self.file_data, *file_path)
        is_list = isinstance(written, list)
        is_axis = is_list and len(written) > 1

        if not _all_equal(wanted):
            if is_axis:
                return _keeping_nulls(written, wanted, self._inherited(path))
            if written is not None:
                self._marks[ZIPPED, file_path] = WAS_LIST if is_list else WAS_SCALAR
            return wanted

        old_shape = self._marks.pop((ZIPPED, file_path), None)
        if is_axis and not old_shape:
            return _keeping_nulls(written, wanted, self._inherited(path))

        shared = wanted[0]
        was_list = old_shape == WAS_LIST or (is_list and old_shape != WAS_SCALAR)
        if was_list or isinstance(shared, list):  # a bare list would be taken for an axis
            return [shared]
        return shared

    def _keep_nulls_harmless(self, file_path: DataPath, path: DataPath) -> None:
        """If a variable's axis holds a null, see to it that `base` has that environment, even an empty one.

        A null vanishes only where it is merged into a mapping of `base`. If it is left in, srtctl rejects it.
        """
        written = get(self.file_data, *file_path)
        if isinstance(written, list) and None in written:
            base_env_path = (BASE, *path[:-1])
            data.put(self.file_data, base_env_path, mapping_at(self.file_data, *base_env_path))
            self.kept_empty.add(base_env_path)


def _all_equal(values: list[Any]) -> bool:
    return values.count(values[0]) == len(values)


def _sets_item_count(zip_block: dict[Any, Any], path: DataPath) -> bool:
    """Return whether the entry at a path is the zip's only list of its length, so that the zip may depend on it."""
    written = get(zip_block, *path)
    if not isinstance(written, list):
        return False

    for axis in axes(zip_block):
        if axis is not written and len(axis) == len(written):
            return False
    return True


def _keeping_nulls(axis: list[Any], wanted: list[Any], inherited: Any) -> list[Any]:
    """Return the wanted values as a new axis. An item that took the value of `base` through a null goes on doing so."""
    new_axis = []
    for old, new in zip(axis, wanted, strict=True):
        takes_from_base = old is None and new == inherited
        new_axis.append(None if takes_from_base else new)
    return new_axis
