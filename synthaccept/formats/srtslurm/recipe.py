"""An srt-slurm recipe file."""

from __future__ import annotations

import fnmatch
import functools
from collections.abc import Iterator
from typing import Any

from synthaccept.errors import Advice, Place, Refusal, Remedy
from synthaccept.formats.document import Changes, Document, check_count
from synthaccept.formats.srtslurm import overrides
from synthaccept.formats.srtslurm import resolved as jobs
from synthaccept.formats.srtslurm.overrides import BASE, Layer
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Change, Shadowed, Variant
from synthaccept.text import data, yamledit
from synthaccept.text.data import DataPath, get, mapping_at
from synthaccept.text.yamltree import MAPPING, Tree

EXPAND = "expand the file with `synthaccept sweep plan`"


def is_recipe(document: Any) -> bool:
    job = get(document, BASE) if isinstance(document, dict) and BASE in document else document
    if not isinstance(job, dict):
        return False
    if any(get(role, part) for role in mapping_at(job, "roles").values() for part in ("args", "env", "engine")):
        return any(key in job for key in ("schema", "engine", "resources", "model"))
    blocks = any(str(key).endswith(("_config", "_environment")) for key in mapping_at(job, "backend"))
    return blocks or bool(get(job, "resources", "gpu_type"))


class Recipe(Document):
    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        self.layers = {layer: overrides.resolve(tree.data, layer) for layer in overrides.layers(tree)}
        self.variants = []
        self._origin: dict[str, tuple[Layer, dict[str, Any]]] = {}
        faults: dict[Place, tuple[str, str]] = {}
        for layer, template in self.layers.items():
            partial = layer.key == BASE and len(self.layers) > 1
            for parameters in overrides.combinations(template, tree):
                swept = ",".join(f"{name}={value}" for name, value in parameters.items())
                name = layer.name + (f"{{{swept}}}" if swept else "")
                job = overrides.expand(template, parameters) if parameters else template
                self._origin[name] = layer, parameters
                locate, duplicates = functools.partial(self._locate, layer), functools.partial(self._duplicates, layer)
                variant = jobs.variant(name, job, locate, duplicates)
                self.variants.append(variant._replace(partial=partial))
            for cause, path in () if partial else jobs.misplaced(template):
                faults[self._locate(layer, ("backend", *path))] = cause, "mend the name"
            check_count(len(self.variants) - (BASE in tree.data), tree, ("sweep",))
        if BASE in tree.data and tree.duplicates:
            cause = f"srtctl rejects a file with overrides that has a duplicate key, here {tree.duplicates[0].value}"
            faults[tree.place(tree.duplicates[0].start)] = cause, "remove the duplicate"
        self.faults = tuple(Refusal(cause, place, way_out) for place, (cause, way_out) in faults.items())

    @property
    def has_overrides(self) -> bool:
        """Whether the file has a `base`, so that srtctl takes a selector for it."""
        return BASE in self.tree.data

    def launched(self, selector: str | None) -> list[Variant]:
        """The variants that `srtctl apply` would submit. Without a selector, it leaves `base` out."""
        return [variant for variant in self.select(selector) if selector or not variant.partial]

    def complete(self, variant: Variant) -> RecipeData:
        """A variant as a recipe of its own."""
        layer, parameters = self._origin[variant.name]
        job: RecipeData = overrides.expand(self.layers[layer], parameters)
        job.pop("sweep", None)
        name = [overrides.name_of(self.tree.data, layer), *(f"{key}{value}" for key, value in parameters.items())]
        schema = {"schema": self.tree.data["schema"]} if "schema" in self.tree.data else {}
        return schema | job | {"name": "_".join(name)}

    def locate(self, variant: Variant, path: DataPath) -> Place:
        return self._locate(self._origin[variant.name][0], path)

    def _matches(self, variant: Variant, selector: str) -> bool:
        layer, _ = self._origin[variant.name]
        if "*" in selector or "?" in selector:
            return layer.key not in ("", BASE) and fnmatch.fnmatch(layer.key, selector)
        return bool(layer.key) and selector in (layer.key, layer.name)

    def _homes(self, layer: Layer, path: DataPath) -> list[DataPath]:
        """Where the file can spell a path of the layer's job, strongest first."""
        return [(key, *path) for key in dict.fromkeys((layer.key, BASE))] if layer.key else [path]

    def _locate(self, layer: Layer, path: DataPath) -> Place:
        for length in range(len(path), 0, -1):
            for home in self._homes(layer, path[:length]):
                value = get(self.tree.data, *home)
                if layer.item is not None and home[0] != BASE and isinstance(value, list):
                    home = (*home, min(layer.item, len(value) - 1))
                if get(self.tree.data, *home) is not None:
                    return self.tree.locate((*home, *path[length:]))
        return self.tree.locate((layer.key,))

    def _duplicates(self, layer: Layer, path: DataPath) -> Iterator[Shadowed]:
        dead = set(self.tree.duplicates)
        for home in self._homes(layer, path) if dead else ():
            for length in range(len(home) + 1):
                found = self.tree.find(home[:length])
                for key, node in found[1].target.pairs if found and found[1].target.kind == MAPPING else ():
                    if key in dead and (length == len(home) or key.value == home[length]):
                        lost = mapping_at({key.value: node.value}, *home[length:])
                        place = self.tree.place(key.start)
                        yield from (
                            Shadowed((str(name),), value, place, "a duplicate key") for name, value in lost.items()
                        )

    def _apply(self, changes: Changes, marks: yamledit.Marks) -> Tree:
        wishes: dict[Layer, RecipeData] = {}
        paths: dict[DataPath, Change] = {}
        for variant in self.variants:
            layer, _ = self._origin[variant.name]
            by_role = {worker.name: changes.get(variant.label(worker), []) for worker in variant.workers}
            try:
                own = jobs.settings(self.layers[layer], by_role)
            except Refusal as refusal:
                raise refusal.at(self._locate(layer, ("sweep",))) from refusal
            for path, change in own.items():
                paths[path] = paths[path] if path in paths and paths[path].otherwise else change
            wish = jobs.applied(self.layers[layer], own) if own else data.copied(self.layers[layer])
            if wishes.setdefault(layer, wish) != wish:
                cause = "the jobs of this `sweep:` need different switches, but share one place for it"
                raise Refusal(cause, self._locate(layer, ("sweep",)), Advice(Remedy.GIVE_ONE_LENGTH, EXPAND))
        if BASE in self.tree.data:
            inverse = overrides.Inverse(self.tree, wishes, paths, marks)
            tree = yamledit.rewrite(self.tree, inverse.document, marks, inverse.keep)
        else:
            tree = yamledit.rewrite(self.tree, data.copied(wishes[Layer("")]), marks)
        for layer, wish in wishes.items():
            for path in data.differences(data.lean(overrides.resolve(tree.data, layer)), data.lean(wish)):
                cause = f"the file cannot express this edit without changing {data.dotted(path)} of {layer.name}"
                raise Refusal(cause, self._locate(layer, path), f"use a wider selector, or {EXPAND}")
        return tree
