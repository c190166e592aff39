"""An srt-slurm recipe file. Each of its layers is a variant, or one for each combination of its `sweep:`."""

from __future__ import annotations

import fnmatch
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Advice, Place, Refusal, Remedy
from synthaccept.formats import accounting
from synthaccept.formats.accounting import Claim
from synthaccept.formats.document import Changes, YamlDocument, check_count
from synthaccept.formats.srtslurm import edits, inverse, overrides, places, resolved
from synthaccept.formats.srtslurm.edits import PathChanges
from synthaccept.formats.srtslurm.inverse import EXPAND_THE_FILE
from synthaccept.formats.srtslurm.overrides import BASE, BASE_LAYER, WHOLE_FILE, Layer, Parameters
from synthaccept.formats.srtslurm.resolved import RecipeData, Role
from synthaccept.model import SettingKey, Variant
from synthaccept.text import data, yamledit
from synthaccept.text.data import DataPath, get, mapping_at
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamltree import Tree

ANCHOR_HOLDER_PREFIXES = ("x-", "_", ".")
"""By custom, a key that only holds anchors starts with one of these."""


def is_recipe(content: Any) -> bool:
    """Return whether a YAML document looks like a recipe of either schema, with or without overrides."""
    if isinstance(content, dict) and BASE in content:
        content = content[BASE]
    if not isinstance(content, dict):
        return False

    for role in mapping_at(content, "roles").values():
        if get(role, "args") or get(role, "env") or get(role, "engine"):
            # Files of other tools have `roles` too, so one more key of schema 2 is needed.
            return any(key in content for key in ("schema", "engine", "resources", "model"))

    for key in mapping_at(content, "backend"):
        if str(key).endswith(("_config", "_environment")):
            return True
    return bool(get(content, "resources", "gpu_type"))


class Recipe(YamlDocument):
    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        self.variants = []
        self._contents = {layer: overrides.resolve(tree.data, layer) for layer in overrides.layers(tree)}

        # These two are keyed by the variant's name.
        self._layer_of: dict[str, Layer] = {}
        self._parameters_of: dict[str, Parameters] = {}

        faults: dict[Place, Refusal] = {}  # by place, since many layers can inherit one fault
        for layer, content in self._contents.items():
            for parameters in overrides.combinations(content, tree):
                self._add_variant(layer, parameters)
            faults |= self._misplaced_blocks(layer)
            self._check_variant_count()
        faults |= self._rejected_duplicate()
        self.faults = tuple(faults.values())

    @property
    def has_overrides(self) -> bool:
        """Whether the file has a `base`, so that srtctl takes a selector for it."""
        return BASE in self.tree.data

    def launched(self, selector: str | None) -> list[Variant]:
        """Return the variants that `srtctl apply` would submit. Without a selector, it leaves `base` out."""
        selected = self.select(selector)
        if selector:
            return selected
        return [variant for variant in selected if not variant.is_base]

    def complete(self, variant: Variant) -> RecipeData:
        """Return a variant as a recipe of its own, under the name that srtctl would give it."""
        layer = self._layer_of[variant.name]
        parameters = self._parameters_of[variant.name]

        content: RecipeData = {}
        if "schema" in self.tree.data:  # in a file with overrides it stands beside `base`, and not within it
            content["schema"] = self.tree.data["schema"]
        content |= overrides.expand(self._contents[layer], parameters)
        content.pop("sweep", None)

        content["name"] = overrides.name_of(self.tree.data, layer)
        for name, value in parameters.items():
            content["name"] += f"_{name}{value}"
        return content

    def locate(self, variant: Variant, path: DataPath) -> Place:
        """Return where the file spells a path of a variant's recipe, or the nearest place to that."""
        return places.locate(self.tree, self._layer_of[variant.name], path)

    def _add_variant(self, layer: Layer, parameters: Parameters) -> None:
        name = layer.name
        content = self._contents[layer]
        if parameters:
            assignments = ",".join(f"{parameter}={value}" for parameter, value in parameters.items())
            name += "{" + assignments + "}"
            content = overrides.expand(content, parameters)

        locate = functools.partial(places.locate, self.tree, layer)
        duplicates = functools.partial(places.duplicates, self.tree, layer)
        variant = resolved.variant(name, content, locate, duplicates)

        self.variants.append(variant._replace(is_base=self._is_built_on(layer)))
        self._layer_of[name] = layer
        self._parameters_of[name] = parameters

    def _is_built_on(self, layer: Layer) -> bool:
        """Return whether a layer is a `base` on which other layers build."""
        return layer == BASE_LAYER and len(self._contents) > 1

    def _check_variant_count(self) -> None:
        count = len(self.variants)
        if self.has_overrides:
            count -= 1  # `base` does not count towards the limit
        check_count(count, self.tree, ("sweep",))

    def _misplaced_blocks(self, layer: Layer) -> dict[Place, Refusal]:
        if self._is_built_on(layer):  # srtctl submits only the layers that build on it
            return {}

        faults = {}
        for block in resolved.misplaced(self._contents[layer]):
            place = places.locate(self.tree, layer, block.path)
            faults[place] = Refusal(block.cause, place, "mend the name")
        return faults

    def _rejected_duplicate(self) -> dict[Place, Refusal]:
        """Return a fault for the first duplicate key of a file with overrides. In a plain file, the last key wins."""
        if not self.has_overrides or not self.tree.duplicates:
            return {}

        key = self.tree.duplicates[0]
        place = self.tree.place(key.start)
        cause = f"srtctl rejects a file with overrides that has a duplicate key, here {key.value}"
        return {place: Refusal(cause, place, "remove the duplicate")}

    def _claims(self, injectors: Sequence[Injector]) -> Iterator[Claim]:
        for variant in self.variants:
            layer = self._layer_of[variant.name]
            for role, worker in zip(resolved.roles(self._contents[layer]), variant.workers, strict=True):
                for key in accounting.switch_settings(worker, injectors):
                    for path in self._paths_behind(variant, role, key):
                        yield from (Claim(file_path, key) for file_path in places.file_paths(layer, path))

        # Beside `base` and its overrides, srtctl reads no block. One that holds an anchor acts only through aliases.
        layer_keys = {layer.key for layer in self._contents}
        for key in self.tree.anchor_holders():
            is_unread_block = self.has_overrides or str(key).startswith(ANCHOR_HOLDER_PREFIXES)
            if is_unread_block and key not in layer_keys:
                yield Claim((key,))

    def _paths_behind(self, variant: Variant, role: Role, key: SettingKey) -> list[DataPath]:
        """Return the paths that spell a setting, and those of the `sweep:` parameters that are filled into it."""
        content = self._contents[self._layer_of[variant.name]]
        paths = resolved.setting_paths(content, role, key)
        for parameter in self._parameters_of[variant.name]:
            if any(f"{{{parameter}}}" in str(get(content, *path)) for path in paths):
                paths.append(("sweep", parameter))
        return paths

    def _matches(self, variant: Variant, selector: str) -> bool:
        layer = self._layer_of[variant.name]
        if "*" in selector or "?" in selector:  # in srtctl, a glob never matches `base`
            return layer.overrides_base and fnmatch.fnmatch(layer.key, selector)
        return layer != WHOLE_FILE and selector in (layer.key, layer.name)

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        wanted: dict[Layer, RecipeData] = {}
        all_path_changes: PathChanges = {}
        for variant in self.variants:
            layer = self._layer_of[variant.name]
            path_changes = self._path_changes(variant, changes)
            _gather(all_path_changes, path_changes)

            content = edits.applied(self._contents[layer], path_changes)
            if wanted.setdefault(layer, content) != content:
                cause = "the jobs of this `sweep:` need different switches, but share one place for it"
                way_out = Advice(Remedy.GIVE_ONE_LENGTH, EXPAND_THE_FILE)
                raise Refusal(cause, self.locate(variant, ("sweep",)), way_out)

        if self.has_overrides:
            edited = inverse.rewrite(self.tree, wanted, all_path_changes, marks)
        else:
            edited = yamledit.rewrite(self.tree, data.copied(wanted[WHOLE_FILE]), marks)
        self._refuse_side_effects(edited, wanted)
        return edited

    def _path_changes(self, variant: Variant, changes: Changes) -> PathChanges:
        """Return the changes to a variant's layer, whose values still hold the placeholders of any `sweep:`."""
        changes_by_role = {}
        for worker in variant.workers:
            changes_by_role[worker.name] = changes.get(variant.label(worker), [])

        layer = self._layer_of[variant.name]
        try:
            return edits.by_path(self._contents[layer], changes_by_role)
        except Refusal as refusal:
            raise refusal.at(self.locate(variant, ("sweep",))) from refusal

    def _refuse_side_effects(self, edited: Tree, wanted: dict[Layer, RecipeData]) -> None:
        """Refuse unless every layer of the edited file resolves to the recipe that is wanted of it."""
        for layer, wanted_content in wanted.items():
            content = overrides.resolve(edited.data, layer)
            differences = data.differences(data.without_empties(content), data.without_empties(wanted_content))
            if differences:
                path = differences[0]
                cause = f"the file cannot express this edit without changing {data.dotted(path)} of {layer.name}"
                way_out = f"use a wider selector, or {EXPAND_THE_FILE}"
                raise Refusal(cause, places.locate(self.tree, layer, path), way_out)


def _gather(gathered: PathChanges, path_changes: PathChanges) -> None:
    """Add one variant's changes to those of the others. A change with a stand-in for removal is never displaced."""
    for path, change in path_changes.items():
        if path not in gathered or not gathered[path].otherwise:
            gathered[path] = change
