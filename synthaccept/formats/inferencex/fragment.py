"""Completes a recipe that `srt-recipe` names, which leaves its model and its benchmark to the master config.

This follows infx/srt_slurm/workload.py at 007b5199.
"""

from __future__ import annotations

from typing import Any

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.formats.inferencex import benchmark, recipes
from synthaccept.formats.inferencex.master import RECIPE, RECIPE_DIR, Cell
from synthaccept.formats.srtslurm.resolved import LocatePath, RecipeData
from synthaccept.formats.srtslurm.resources import AGG
from synthaccept.model import DECODE, IMAGE, PREFILL, SettingKey, Variant, Worker
from synthaccept.text import data
from synthaccept.text.data import get, mapping_at
from synthaccept.text.yamltree import Tree

SHARED_BLOCKS = "configs/srt-recipes"
"""The folder of the blocks that give each kind of job its benchmark."""


def as_launched(variant: Variant, cell: Cell) -> Variant:
    """Return a variant with the model and the image that the master config gives it."""
    models = model_names(variant, cell)
    workers = tuple(_with_image(worker._replace(models=models), cell) for worker in variant.workers)
    return variant._replace(workers=workers, models=models)


def model_names(variant: Variant, cell: Cell) -> tuple[str, ...]:
    """Return the names that choose a cell's curve. A fragment's `served-model-name` is only a hint, and is left out."""
    if cell.has_recipe_field and cell.entry.get(RECIPE_DIR):
        return cell.models
    return variant.also_called(cell.models).models


def _with_image(worker: Worker, cell: Cell) -> Worker:
    if worker.image or not cell.entry.get("image"):
        return worker

    def locate(key: SettingKey) -> Place:
        if key == IMAGE:
            return cell.tree.locate((cell.key, "image"))
        return worker.locate(key)

    return worker._replace(image=str(cell.entry["image"]), locate=locate)


def completed(fragment: RecipeData, cell: Cell) -> RecipeData:
    """Return a variant's recipe with all that InferenceX's launcher adds, except for the benchmark's variables."""
    recipe: RecipeData = _over(fragment, _from_master(fragment, cell))
    lacks_command = benchmark.is_custom(recipe) and not get(recipe, "benchmark", "command")
    if lacks_command or not get(recipe, "benchmark", "type"):
        recipe = _over(recipe, _shared_block(cell))
    return recipe


def refuse_own_model(fragment: RecipeData, cell: Cell, locate: LocatePath) -> None:
    """Refuse a fragment that names another model or image than its key. The launcher rejects it."""
    if not cell.entry.get(RECIPE_DIR):  # before that field came, a recipe was whole
        return

    for name, value in _model_block(cell).items():
        own = get(fragment, "model", name)
        if own not in (None, value):
            cause = f"the recipe sets model.{name} to {own} ({locate(('model', name))}), but the key gives {value}"
            raise Refusal(cause, cell.place(RECIPE), "remove it from the recipe")


def _model_block(cell: Cell) -> dict[str, Any]:
    entry = cell.entry
    return {"path": f"hf:{entry.get('model')}", "container": entry.get("image"), "precision": entry.get("precision")}


def _from_master(fragment: RecipeData, cell: Cell) -> RecipeData:
    for field in ("model", "image", "precision"):
        if not isinstance(cell.entry.get(field), str):
            cause = f"{cell.key} has no {field}, which its recipes take from it"
            raise Refusal(cause, cell.tree.locate((cell.key,)), "add it")

    values: RecipeData = {"model": _model_block(cell)}
    if "model" in mapping_at(fragment, "identity"):
        data.put(values, ("identity", "model", "repo"), cell.entry["model"])
    if "container" in mapping_at(fragment, "identity"):
        image = cell.entry["image"].replace("#", "/", 1)  # `#` is Pyxis's spelling
        data.put(values, ("identity", "container", "image"), image)

    prefill, decode = cell.workers()
    if not cell.multi_node:  # the job takes a whole node, and the server may use less
        values["roles"] = {AGG: {"nodes": 1, "workers": 1, "gpus": prefill.gpus}}
        values["srun_options"] = {"gpus-per-node": str(prefill.gpus)}
        return values

    for role, workers in ((AGG, prefill), (PREFILL, prefill), (DECODE, decode)):
        if role in mapping_at(fragment, "roles") and workers.number:
            data.put(values, ("roles", role, "workers"), workers.number)
            if workers.stated_gpus:
                data.put(values, ("roles", role, "gpus"), workers.stated_gpus)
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
