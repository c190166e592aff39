"""The files that `check`, `pair` and `sweep plan` follow from one to the next, each read once."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from synthaccept import files
from synthaccept.engine_api.registry import injector_of
from synthaccept.errors import Place, Refusal
from synthaccept.formats import detection as formats
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import master
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import Variant
from synthaccept.text.yamltree import Tree
from synthaccept.workspace import settings

MASTER_FOLDERS = ("", "configs", ".github/configs")


class CellRecipe(NamedTuple):
    """What a master cell runs."""

    recipe: Recipe
    variants: list[Variant]
    ignored: str | None = None
    """A selector on a recipe without variants, which srtctl passes over with a warning."""

    def switches(self) -> Iterator[Place]:
        """Where a switch is written into it."""
        for variant in self.variants:
            for worker in variant.workers:
                if worker.generates and (switch := injector_of(worker).switch(worker)):
                    yield worker.locate(switch.keys[0])


class Repository:
    def __init__(self, reference: str | os.PathLike[str] | None = None) -> None:
        self._reference = reference
        self.real = functools.cache(os.path.realpath)
        self._trees: dict[str, Tree] = {}
        self._documents: dict[Tree, Document | None] = {}
        self._settings_files: dict[str, str | None] = {}
        self._settings: dict[str | None, settings.Settings] = {}

    def tree(self, path: str) -> Tree:
        if (real := self.real(path)) not in self._trees:
            self._trees[real] = Tree(files.read(path), path)
        return self._trees[real]

    def document(self, path: str) -> Document | None:
        if (tree := self.tree(path)) not in self._documents:
            self._documents[tree] = formats.recognise(tree)
        return self._documents[tree]

    def settings(self, path: str) -> settings.Settings:
        """The settings that govern a file."""
        if (folder := os.path.dirname(path)) not in self._settings_files:
            self._settings_files[folder] = settings.nearest(folder, settings.NAME)
        if (file := self._settings_files[folder]) not in self._settings:
            self._settings[file] = settings.load(file, self._reference)
        return self._settings[file]

    def find(self, tree: Tree, item: master.CellSetting | None) -> tuple[str, str | None] | None:
        return master.find_recipe(tree.file, item.value, self.settings(tree.file).recipe_folders) if item else None

    def launch(self, tree: Tree, item: master.CellSetting | None) -> CellRecipe | None:
        """The recipe that a cell's setting names, or None if it is not in the repository."""
        found = self.find(tree, item)
        if not item or not found:
            return None
        recipe = self.document(found[0])
        if not isinstance(recipe, Recipe):
            raise Refusal(f"{found[0]} is not a recipe", tree.locate(item.path), f"mend {item.name}")
        if not any(layer.key for layer in recipe.layers):
            return CellRecipe(recipe, recipe.variants, found[1])
        try:
            return CellRecipe(recipe, recipe.launched(found[1]))
        except Refusal as refusal:
            raise Refusal(refusal.cause, tree.locate(item.path), refusal.way_out) from refusal

    def masters_near(self, recipes: Iterable[str]) -> Iterator[Tree]:
        """The master configs, not yet read, in the usual folders above some recipes."""
        parents = {parent for folder in set(map(os.path.dirname, recipes)) for parent in files.upward(folder)}
        for folder in sorted(os.path.join(parent, name) for parent in parents for name in MASTER_FOLDERS):
            for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*.y*ml"))):
                try:
                    unread = self.real(path) not in self._trees and os.path.isfile(path)
                    if unread and "search-space" in files.read(path):
                        yield self.tree(os.path.relpath(path))
                except Refusal:
                    continue  # it was not asked about
