"""Finds the recipe that a master cell names, and the other files of its checkout."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from synthaccept import files
from synthaccept.formats.inferencex.master import RECIPE_DIR, Cell

MULTI_NODE_FOLDER = "benchmarks/multi_node/srt-slurm-recipes"
SINGLE_NODE_FOLDER = "benchmarks/single_node/srt-slurm-recipes"


class RecipeTarget(NamedTuple):
    """The file that a cell names, and the selector that follows it."""

    file: str
    selector: str | None


def find(cell: Cell, kind: str, folders: Sequence[str] = ()) -> RecipeTarget | None:
    """Find a cell's RECIPE or EVAL_RECIPE. `folders` are further folders that hold recipes.

    A recipe is never found by its file name alone, since that could be another model's recipe.
    """
    name = cell.recipe_name(kind)
    if name is None:
        return None
    written, _, selector = name.partition(":")

    if cell.has_recipe_field:
        within_folder = os.path.join(str(cell.entry.get(RECIPE_DIR) or ""), written)
    else:
        within_folder = written.removeprefix("recipes/")

    candidates = []
    if not cell.entry.get(RECIPE_DIR):  # the name may be the whole path
        candidates += _in_checkout(cell, written)
    candidates += _in_checkout(cell, f"{folder_of(cell)}/{within_folder}")
    candidates += [os.path.join(folder, within_folder) for folder in folders]

    file = _first_file(cell, candidates)
    if file is None:
        return None
    return RecipeTarget(file, selector or None)


def folder_of(cell: Cell) -> str:
    """Return the folder of the checkout in which InferenceX keeps the recipes of such a cell."""
    return MULTI_NODE_FOLDER if cell.multi_node else SINGLE_NODE_FOLDER


def has_folder_for(cell: Cell) -> bool:
    return any(os.path.isdir(path) for path in _in_checkout(cell, folder_of(cell)))


def checkout_file(cell: Cell, *paths: str) -> str | None:
    """Return the first of these files that the master config's checkout has."""
    candidates = []
    for path in paths:
        candidates += _in_checkout(cell, path)
    return _first_file(cell, candidates)


def _in_checkout(cell: Cell, path: str) -> list[str]:
    """Return where a path may lie, since any folder above the master config may be the top of its project."""
    return [os.path.join(parent, path) for parent in files.upward(os.path.dirname(cell.tree.file))]


def _first_file(cell: Cell, candidates: list[str]) -> str | None:
    """Return the first path that is a file. It is relative if the master config's is."""
    for path in candidates:
        if os.path.isfile(path):
            return os.path.normpath(path) if os.path.isabs(cell.tree.file) else os.path.relpath(path)
    return None
