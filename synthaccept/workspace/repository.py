"""The files that `check`, `pair` and `sweep plan` follow from one to the next. Each is read once."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from synthaccept import files
from synthaccept.curves.loading import References
from synthaccept.engine_api.registry import switch_of
from synthaccept.errors import Place, Refusal
from synthaccept.formats import detection, textfiles
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import fragment, host_memory, master, recipes, scripts, single_node
from synthaccept.formats.inferencex.master import Cell
from synthaccept.formats.inferencex.recipes import RecipeTarget
from synthaccept.formats.srtslurm import resolved
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import Variant
from synthaccept.text.textfile import TextFile
from synthaccept.text.yamltree import Tree
from synthaccept.workspace import settings
from synthaccept.workspace.settings import AGENTIC_POLICY, RepositorySettings

if TYPE_CHECKING:
    from synthaccept.formats.scripts.script import Script

MASTER_FOLDERS = ("", "configs", ".github/configs")
"""Where master configs are looked for, below each folder that holds a recipe or lies above one."""
SEARCH_SPACE = r"""search-space["']?\s*:\s*(\n|[\[&*#])"""
"""Matches the key that only a master config has."""


class CellRecipe(NamedTuple):
    """The recipe that a master cell names, and the variants of it that the cell launches."""

    recipe: Recipe
    variants: list[Variant]
    ignored_selector: str | None = None
    """A selector on a recipe without variants, which srtctl passes over with a warning."""
    by_concurrency: Mapping[int, Variant] = {}
    """The variant for each concurrency, if the cell is a single-node one."""

    def switch_places(self) -> list[Place]:
        """Return where a generating worker's switch is written into the recipe."""
        places = []
        for variant in self.variants:
            for worker in variant.workers:
                switch = worker.generates and switch_of(worker)
                if switch:
                    places.append(worker.locate(switch.keys[0]))
        return places


class CellScript(NamedTuple):
    """The script of a master cell, and the variants of it that one of the cell's jobs may start."""

    script: Script
    variants: list[Variant]


class Repository:
    def __init__(self, reference: References | None = None) -> None:
        """`reference` names curves to use in place of those that any settings file names."""
        self.real_path = functools.cache(os.path.realpath)
        self._is_current_master = functools.cache(_is_current_master)
        self._yaml_files_in = functools.cache(_yaml_files_in)
        self._reference = reference
        self._trees: dict[str, Tree] = {}
        self._documents: dict[Tree, Document | None] = {}
        self._script_files: dict[str, TextFile] = {}
        self._scripts: dict[tuple[str, frozenset[tuple[str, str]]], Script] = {}
        self._settings_file_by_folder: dict[str, str | None] = {}
        self._settings_by_file: dict[str | None, RepositorySettings] = {}

    def tree(self, path: str) -> Tree:
        real_path = self.real_path(path)
        if real_path not in self._trees:
            self._trees[real_path] = Tree(files.read(path), path)
        return self._trees[real_path]

    def text_file(self, path: str) -> TextFile:
        """Return a YAML file or a script as it was first read."""
        if not textfiles.is_script(path):
            return self.tree(path)
        real_path = self.real_path(path)
        if real_path not in self._script_files:
            self._script_files[real_path] = TextFile(files.read(path), path)
        return self._script_files[real_path]

    def document(self, path: str) -> Document | None:
        """Return a file as a document of its format, or None if it describes no workers."""
        if textfiles.is_script(path):
            return self.script(path)

        tree = self.tree(path)
        if tree not in self._documents:
            self._documents[tree] = detection.recognise(tree)
        return self._documents[tree]

    def script(self, path: str, inputs: Mapping[str, str] | None = None) -> Script:
        """Return a script as it runs with some variables from its caller."""
        from synthaccept.formats.scripts.script import Script  # here, since it is slow to import

        key = (self.real_path(path), frozenset((inputs or {}).items()))
        if key not in self._scripts:
            self._scripts[key] = Script(self.text_file(path), inputs=inputs)
        return self._scripts[key]

    def cell_scripts(self, cell: Cell, path: str) -> list[CellScript]:
        """Return the distinct ways in which a cell's jobs run its script."""
        distinct = {}
        for inputs in scripts.inputs(cell, self.host_memory_gb(cell)):
            script = self.script(path)
            variants = script.launched_with(inputs)
            if variants is None:
                script = self.script(path, inputs)
                variants = script.variants
            launched = [scripts.as_launched(variant, cell) for variant in variants]
            distinct[script, tuple(variant.name for variant in variants)] = CellScript(script, launched)
        return list(distinct.values())

    def settings(self, path: str) -> RepositorySettings:
        """Return the settings that govern a file, which are the nearest ones above it."""
        folder = os.path.dirname(path)
        if folder not in self._settings_file_by_folder:
            self._settings_file_by_folder[folder] = settings.nearest_file(folder)

        file = self._settings_file_by_folder[folder]
        if file not in self._settings_by_file:
            self._settings_by_file[file] = settings.load(file, self._reference)
        return self._settings_by_file[file]

    def recipe_target(self, cell: Cell, kind: str) -> RecipeTarget | None:
        """Return the file of a cell's RECIPE or EVAL_RECIPE, without reading it. None if there is no such file."""
        return recipes.find(cell, kind, self.settings(cell.tree.file).recipe_folders)

    def cell_recipe(self, cell: Cell, kind: str = master.RECIPE) -> CellRecipe | None:
        """Return a cell's RECIPE or EVAL_RECIPE, or None if it is not in the repository."""
        target = self.recipe_target(cell, kind)
        if target is None:
            return None

        recipe = self.document(target.file)
        if not isinstance(recipe, Recipe):
            raise Refusal(f"{target.file} is not a recipe", cell.place(kind), "mend its name")
        if cell.has_recipe_field:
            return self._one_variant_for_each_job(cell, kind, recipe, target.selector)

        if not recipe.has_overrides:
            return CellRecipe(recipe, recipe.variants, ignored_selector=target.selector)
        return CellRecipe(recipe, _selected(cell, kind, recipe, target.selector))

    def _one_variant_for_each_job(self, cell: Cell, kind: str, recipe: Recipe, selector: str | None) -> CellRecipe:
        """Choose among a recipe's variants as the current launcher does."""
        variants = [fragment.as_launched(variant, cell) for variant in _selected(cell, kind, recipe, selector)]
        for variant in variants:
            fragment.refuse_own_model(recipe.complete(variant), cell, functools.partial(recipe.locate, variant))
        if cell.scenario not in (master.AGENTIC, master.FIXED_LENGTH):
            return CellRecipe(recipe, variants)

        if not cell.multi_node:
            by_concurrency = single_node.variants_by_concurrency(cell, recipe, variants, self.host_memory_gb(cell))
            chosen = {variant.name: variant for variant in by_concurrency.values()}
            return CellRecipe(recipe, list(chosen.values()), by_concurrency=by_concurrency)

        if len(variants) != 1:
            cause = f"{cell.recipe_name(kind)} has {len(variants)} variants, and a multi-node cell launches one"
            raise Refusal(cause, cell.place(kind), f"add a selector, such as :{variants[0].name}")
        return CellRecipe(recipe, variants)

    def host_memory_gb(self, cell: Cell) -> int | None:
        """Return the host memory that a cell's jobs may offload to, or None if the repository does not say."""
        return host_memory.allowance_gb(cell, self.runners(cell))

    def runners(self, cell: Cell) -> Any:
        """Return the data of the runners.yaml beside a cell's master config, which is empty if there is none."""
        path = os.path.join(os.path.dirname(cell.tree.file), host_memory.RUNNERS_FILE)
        if not os.path.isfile(path):
            return {}
        return self.tree(path).data

    def launcher_forces(self, cell: Cell, launched: CellRecipe | None) -> bool:
        """Return whether a cell's launcher decides by itself: it forces agentic jobs, and strips all others."""
        if cell.has_recipe_field or self.settings(cell.tree.file).policy == AGENTIC_POLICY:
            return True

        # For some weeks, only the single-node cells had `srt-recipe`. The others had CONFIG_FILE, and schema 2.
        if launched is None or not self._is_current_master(cell.tree.file):
            return False
        return resolved.schema(launched.recipe.complete(launched.variants[0])) == 2

    def launcher_forces_near(self, recipe: str) -> bool:
        """Return whether a recipe lies in a repository whose launcher decides by itself."""
        if self.settings(recipe).policy == AGENTIC_POLICY:
            return True
        return any(self._is_current_master(path) for path in self._yaml_files_near([recipe]))

    def unread_masters_near(self, recipe_files: Iterable[str]) -> Iterator[Tree]:
        """Yield the master configs that may name some recipes, and that have not been read yet."""
        near = self._yaml_files_near(recipe_files)
        unread = [path for path in near if self.real_path(path) not in self._trees and os.path.isfile(path)]
        return self.masters_among(os.path.relpath(path) for path in unread)

    def masters_among(self, paths: Iterable[str]) -> Iterator[Tree]:
        """Yield those of some files that are master configs."""
        for path in sorted({self.real_path(path): path for path in paths}.values()):
            try:
                if not re.search(SEARCH_SPACE, files.read(path)):  # which saves parsing it
                    continue
                tree = self.tree(path)
            except Refusal:  # it gets its finding if it is checked by itself
                continue
            if master.is_master(tree.data):
                yield tree

    def _yaml_files_near(self, recipe_files: Iterable[str]) -> Iterator[str]:
        folders: set[str] = set()
        for recipe_folder in {os.path.dirname(recipe) for recipe in recipe_files}:
            for parent in files.upward(recipe_folder):
                folders.update(os.path.join(parent, name) for name in MASTER_FOLDERS)

        for folder in sorted(folders):
            yield from self._yaml_files_in(folder)


def _selected(cell: Cell, kind: str, recipe: Recipe, selector: str | None) -> list[Variant]:
    try:
        return recipe.launched(selector)
    except Refusal as refusal:  # the selector is at fault, and that stands in the cell
        raise Refusal(refusal.cause, cell.place(kind), refusal.advice) from refusal


def _is_current_master(path: str) -> bool:
    try:
        if master.RECIPE_FIELDS[master.RECIPE] not in files.read(path):  # which saves parsing it
            return False
        content = Tree(files.read(path), path).data
    except Refusal:  # nobody asked about this file
        return False
    return master.is_master(content) and master.has_recipe_fields(content)


def _yaml_files_in(folder: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), "*.y*ml")))
