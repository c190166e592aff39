"""Completes a recipe that `srt-recipe` names, which leaves its model and its benchmark to the master config.

This follows infx/srt_slurm/workload.py at 007b5199.
"""

from __future__ import annotations

from typing import Any

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.formats.inferencex import benchmark, recipes
from synthaccept.formats.inferencex.master import RECIPE, Cell
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.formats.srtslurm.resources import AGG
from synthaccept.model import IMAGE, SettingKey, Variant, Worker
from synthaccept.text import data
from synthaccept.text.data import get, mapping_at
from synthaccept.text.yamltree import Tree

SHARED_BLOCKS = "configs/srt-recipes"
"""The folder of the blocks that give each kind of job its benchmark."""


def as_launched(variant: Variant, cell: Cell) -> Variant:
    """Return a variant with the model and the image that the master config gives it."""
    workers = tuple(_with_master_values(worker, cell) for worker in variant.workers)
    return variant._replace(workers=workers, models=cell.models)


def _with_master_values(worker: Worker, cell: Cell) -> Worker:
    if worker.image or not cell.entry.get("image"):
        return worker._replace(models=cell.models)

    def locate(key: SettingKey) -> Place:
        if key == IMAGE:
            return cell.tree.locate((cell.key, "image"))
        return worker.locate(key)

    return worker._replace(models=cell.models, image=str(cell.entry["image"]), locate=locate)


def completed(fragment: RecipeData, cell: Cell) -> RecipeData:
    """Return a variant's recipe with all that InferenceX's launcher adds, except for the benchmark's variables."""
    recipe: RecipeData = _over(fragment, _from_master(fragment, cell))
    lacks_command = benchmark.is_custom(recipe) and not get(recipe, "benchmark", "command")
    if lacks_command or not get(recipe, "benchmark", "type"):
        recipe = _over(recipe, _shared_block(cell))
    return recipe


def _from_master(fragment: RecipeData, cell: Cell) -> RecipeData:
    for field in ("model", "image", "precision"):
        if not isinstance(cell.entry.get(field), str):
            cause = f"{cell.key} has no {field}, which its recipes take from it"
            raise Refusal(cause, cell.tree.locate((cell.key,)), "add it")

    model = cell.entry["model"]
    image = cell.entry["image"]
    values: RecipeData = {"model": {"path": f"hf:{model}", "container": image, "precision": cell.entry["precision"]}}
    if "model" in mapping_at(fragment, "identity"):
        data.put(values, ("identity", "model", "repo"), model)
    if "container" in mapping_at(fragment, "identity"):
        data.put(values, ("identity", "container", "image"), image.replace("#", "/", 1))  # `#` is Pyxis's spelling

    if not cell.multi_node:  # the job takes a whole node, and the server may use less
        gpus = cell.workers()[0].gpus
        values["roles"] = {AGG: {"nodes": 1, "workers": 1, "gpus": gpus}}
        values["srun_options"] = {"gpus-per-node": str(gpus)}
    return values


def _shared_block(cell: Cell) -> Any:
    nodes = "multi" if cell.multi_node else "single"
    names = [f"fixed-sequence-{nodes}.yaml"]
    if cell.agentic:
        names = ["agentic.yaml", f"agentic-{nodes}.yaml"]

    file = recipes.checkout_file(cell, *(f"{SHARED_BLOCKS}/{name}" for name in names))
    if file is None:
        cause = f"cannot find {SHARED_BLOCKS}/{names[0]}, which gives the cell's recipe its benchmark"
        raise Refusal(cause, cell.place(RECIPE), "plan in a whole checkout, or give the recipe a benchmark of its own")
    return mapping_at(Tree(files.read(file), file).data)


def _over(stronger: Any, weaker: Any) -> Any:
    """Return two values merged. Mappings merge, and of anything else the stronger one stands."""
    if not isinstance(stronger, dict) or not isinstance(weaker, dict):
        return stronger

    merged = dict(stronger)
    for key, value in weaker.items():
        merged[key] = _over(stronger[key], value) if key in stronger else value
    return merged
