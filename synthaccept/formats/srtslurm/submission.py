"""The jobs of one `srtctl apply`, which are changed through its `--set` and `--unset` arguments and not in the file."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from synthaccept.errors import Advice, Refusal, Remedy
from synthaccept.formats.document import Changes, Records
from synthaccept.formats.srtslurm import edits, overrides, places
from synthaccept.formats.srtslurm.assigning import assigned
from synthaccept.formats.srtslurm.assignments import EDIT_A_COPY, Assignment, on_one_line
from synthaccept.formats.srtslurm.edits import PathChanges
from synthaccept.formats.srtslurm.inverse import EXPAND_THE_FILE
from synthaccept.formats.srtslurm.overrides import BASE, Layer
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Variant
from synthaccept.text import data
from synthaccept.text.data import DataPath


class Submission:
    """The variants that srtctl submits for a recipe and a selector, and the arguments that have made them so."""

    def __init__(self, recipe: Recipe, selector: str | None, words: Sequence[str] = ()) -> None:
        self.variants = recipe.launched(selector)
        self.words = list(words)
        self._recipe = recipe
        self._selector = selector
        self._tree = recipe.tree

        # The parameters of a `sweep:` follow the layer's name in braces.
        layers = {layer.name: layer for layer in overrides.layers(recipe.tree)}
        self._layer_of = {variant.name: layers[variant.name.partition("{")[0]] for variant in self.variants}
        self._contents = {layer: overrides.resolve(recipe.tree.data, layer) for layer in self._layer_of.values()}

    @property
    def records(self) -> Records:
        return self._recipe.records

    def edited(self, changes: Changes, records: Records) -> Submission:
        """Return the submission with the arguments that make the changes. No file is written to hold the records."""
        wanted = self._changes_by_layer(changes)
        assignments = self._assignments(wanted)
        if not assignments:
            return self

        words = []
        for assignment in assignments:
            words += assignment.words()

        file_data = assigned(self._tree, assignments)
        self._refuse_lost_items(file_data)
        self._refuse_side_effects(file_data, wanted)
        return Submission(self._reread(file_data), self._selector, words)

    def _changes_by_layer(self, changes: Changes) -> dict[Layer, PathChanges]:
        """Return the changes that each layer needs. The jobs of a `sweep:` share a layer, so they must agree."""
        wanted: dict[Layer, PathChanges] = {}
        for variant in self.variants:
            path_changes = self._path_changes(variant, changes)
            if wanted.setdefault(self._layer_of[variant.name], path_changes) != path_changes:
                cause = "the jobs of this `sweep:` need different switches, but share one set of arguments"
                way_out = Advice(Remedy.GIVE_ONE_LENGTH, EXPAND_THE_FILE)
                raise Refusal(cause, self._recipe.locate(variant, ("sweep",)), way_out)
        return wanted

    def _path_changes(self, variant: Variant, changes: Changes) -> PathChanges:
        """Return the changes to a variant's layer, without those that it already has."""
        content = self._contents[self._layer_of[variant.name]]
        changes_by_role = {worker.name: changes.get(variant.label(worker), []) for worker in variant.workers}
        try:
            path_changes = edits.by_path(content, changes_by_role)
        except Refusal as refusal:
            raise refusal.at(self._recipe.locate(variant, ("sweep",))) from refusal

        needed = {}
        for path, change in path_changes.items():
            if data.get(content, *path) != change.value:
                needed[path] = change._replace(value=on_one_line(change.value))
        return needed

    def _assignments(self, wanted: dict[Layer, PathChanges]) -> list[Assignment]:
        """Return one assignment for each path, in srtctl's order: all sets, and then all unsets."""
        values: dict[DataPath, Any] = {}
        first_layers: dict[DataPath, Layer] = {}
        for layer, path_changes in wanted.items():
            for path, change in path_changes.items():
                first = first_layers.setdefault(path, layer)
                if values.setdefault(path, change.value) != change.value:
                    cause = f"{first.name} and {layer.name} need different values for {data.dotted(path)}"
                    raise Refusal(cause, places.locate(self._tree, layer, path), _way_out(wanted))

        sets = [Assignment.of(path, value) for path, value in values.items() if value is not None]
        unsets = [Assignment.of(path, None) for path, value in values.items() if value is None]
        return sets + unsets

    def _refuse_lost_items(self, file_data: RecipeData) -> None:
        """Refuse if a selected item of a zip is gone, because the only list that made it was set or unset."""
        for layer in self._contents:
            if layer.item is None:
                continue
            item_count = max((len(axis) for axis in overrides.axes(file_data[layer.key])), default=0)
            if layer.item >= item_count:
                cause = f"srtctl's --set and --unset would flatten {layer.key}, so that it has no item {layer.item}"
                raise Refusal(cause, self._tree.locate((layer.key,)), EDIT_A_COPY)

    def _refuse_side_effects(self, file_data: RecipeData, wanted: dict[Layer, PathChanges]) -> None:
        """Refuse unless each layer's new recipe is its old one with its own changes, and with no other."""
        for layer, path_changes in wanted.items():
            content = overrides.resolve(file_data, layer)
            path = _first_difference(content, edits.applied(self._contents[layer], path_changes))
            if path:
                wrong_part = f"{data.dotted(path)} of {layer.name or 'the recipe'}"
                cause = f"srtctl's --set and --unset cannot express this edit: {wrong_part} would be wrong"
                raise Refusal(cause, places.locate(self._tree, layer, path), _way_out(wanted))

    def _reread(self, file_data: RecipeData) -> Recipe:
        """Return the recipe that some new data makes, without the overrides that srtctl would not look at."""
        if self._recipe.has_overrides:
            selected_keys = {BASE} | {layer.key for layer in self._contents}
            for layer in overrides.layers(self._tree):
                if layer.key not in selected_keys:
                    file_data.pop(layer.key, None)

        tree = copy.copy(self._tree)  # it keeps the file's nodes, so that each place is still a line of the file
        tree.data = file_data
        return Recipe(tree)


def _first_difference(left: RecipeData, right: RecipeData) -> DataPath | None:
    """Return the path of the first single value in which two recipes differ, or None if they mean the same."""
    left = data.without_empties(left)
    right = data.without_empties(right)
    differences = data.differences(left, right)
    if not differences:
        return None

    path = differences[0]
    while block := data.mapping_at(left, *path) or data.mapping_at(right, *path):
        path = (*path, next(iter(block)))
    return path


def _way_out(wanted: dict[Layer, PathChanges]) -> str:
    """Return the advice for changes that one set of arguments cannot make."""
    if len(wanted) == 1:
        return EDIT_A_COPY
    example = next(layer for layer, path_changes in wanted.items() if path_changes)
    return f"submit one variant at a time, with a selector such as `:{example.name}`"
