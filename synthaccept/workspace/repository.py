"""The files that `check`, `pair` and `sweep plan` follow from one to the next. Each is read once."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from synthaccept import files
from synthaccept.curves.loading import References
from synthaccept.engine_api.registry import switch_of
from synthaccept.errors import Place, Refusal
from synthaccept.formats import detection
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import master
from synthaccept.formats.inferencex.master import Cell, RecipeTarget
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import Variant
from synthaccept.text.yamltree import Tree
from synthaccept.workspace import settings
from synthaccept.workspace.settings import RepositorySettings

MASTER_FOLDERS = ("", "configs", ".github/configs")
"""Where master configs are looked for, below each folder that holds a recipe or lies above one."""


class CellRecipe(NamedTuple):
    """The recipe that a master cell names, and the variants of it that the cell launches."""

    recipe: Recipe
    variants: list[Variant]
    ignored_selector: str | None = None
    """A selector on a recipe without variants, which srtctl passes over with a warning."""

    def switch_places(self) -> list[Place]:
        """Return where a generating worker's switch is written into the recipe."""
        places = []
        for variant in self.variants:
            for worker in variant.workers:
                switch = worker.generates and switch_of(worker)
                if switch:
                    places.append(worker.locate(switch.keys[0]))
        return places


class Repository:
    def __init__(self, reference: References | None = None) -> None:
        """`reference` names curves to use in place of those that any settings file names."""
        self.real_path = functools.cache(os.path.realpath)
        self._reference = reference
        self._trees: dict[str, Tree] = {}
        self._documents: dict[Tree, Document | None] = {}
        self._settings_file_by_folder: dict[str, str | None] = {}
        self._settings_by_file: dict[str | None, RepositorySettings] = {}

    def tree(self, path: str) -> Tree:
        real_path = self.real_path(path)
        if real_path not in self._trees:
            self._trees[real_path] = Tree(files.read(path), path)
        return self._trees[real_path]

    def document(self, path: str) -> Document | None:
        """Return a file as a recipe or manifest, or None if it is neither."""
        tree = self.tree(path)
        if tree not in self._documents:
            self._documents[tree] = detection.recognise(tree)
        return self._documents[tree]

    def settings(self, path: str) -> RepositorySettings:
        """Return the settings that govern a file, which are the nearest ones above it."""
        folder = os.path.dirname(path)
        if folder not in self._settings_file_by_folder:
            self._settings_file_by_folder[folder] = settings.nearest_file(folder)

        file = self._settings_file_by_folder[folder]
        if file not in self._settings_by_file:
            self._settings_by_file[file] = settings.load(file, self._reference)
        return self._settings_by_file[file]

    def recipe_target(self, cell: Cell, setting_name: str) -> RecipeTarget | None:
        """Return the file that one of a cell's settings names, without reading it. None if there is no such file."""
        setting = cell.setting(setting_name)
        if setting is None:
            return None
        return master.find_recipe(cell.tree.file, setting.value, self.settings(cell.tree.file).recipe_folders)

    def cell_recipe(self, cell: Cell, setting_name: str = master.RECIPE) -> CellRecipe | None:
        """Return the recipe that one of a cell's settings names, or None if it is not in the repository."""
        target = self.recipe_target(cell, setting_name)
        if target is None:
            return None

        recipe = self.document(target.file)
        if not isinstance(recipe, Recipe):
            raise Refusal(f"{target.file} is not a recipe", cell.place(setting_name), f"mend {setting_name}")
        if not recipe.has_overrides:
            return CellRecipe(recipe, recipe.variants, ignored_selector=target.selector)

        try:
            return CellRecipe(recipe, recipe.launched(target.selector))
        except Refusal as refusal:  # the selector is at fault, and that stands in the cell
            raise Refusal(refusal.cause, cell.place(setting_name), refusal.advice) from refusal

    def unread_masters_near(self, recipes: Iterable[str]) -> Iterator[Tree]:
        """Yield the master configs that may name some recipes, and that have not been read yet."""
        for path in _yaml_files_near(recipes):
            if self.real_path(path) in self._trees or not os.path.isfile(path):
                continue
            try:
                if "search-space" not in files.read(path):  # which saves parsing it
                    continue
                tree = self.tree(os.path.relpath(path))
            except Refusal:  # nobody asked about this file
                continue
            if master.is_master(tree.data):
                yield tree


def _yaml_files_near(recipes: Iterable[str]) -> Iterator[str]:
    folders: set[str] = set()
    for recipe_folder in {os.path.dirname(recipe) for recipe in recipes}:
        for parent in files.upward(recipe_folder):
            folders.update(os.path.join(parent, name) for name in MASTER_FOLDERS)

    for folder in sorted(folders):
        yield from sorted(glob.glob(os.path.join(glob.escape(folder), "*.y*ml")))
