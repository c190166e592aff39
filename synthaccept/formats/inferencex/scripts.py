"""Finds the script that launches a single-node cell which has no recipe, and the variables that it is given."""

from __future__ import annotations

from synthaccept.formats.inferencex import recipes, workflow
from synthaccept.formats.inferencex.master import Cell
from synthaccept.model import EVAL_ONLY, RUN_EVAL, Variant

AGENTIC_FOLDER = "benchmarks/single_node/agentic"
FIXED_LENGTH_FOLDER = "benchmarks/single_node/fixed_seq_len"


def find(cell: Cell) -> str | None:
    """Return a cell's script. The launchers differ, but this rule agrees with them on every cell at 843c6254."""
    if cell.multi_node:
        return None

    folder = AGENTIC_FOLDER if cell.agentic else FIXED_LENGTH_FOLDER
    gpu = str(cell.field("runner")).removeprefix("cluster:").partition("-")[0]
    stem = f"{folder}/{cell.launch.model}_{cell.field('precision')}_{gpu}"
    suffix = "_mtp.sh" if cell.content.get("spec-decoding") == "mtp" else ".sh"
    return recipes.checkout_file(cell, f"{stem}_{cell.launch.framework}{suffix}", stem + suffix)


def inputs(cell: Cell, host_memory_gb: int | None) -> list[dict[str, str]]:
    """Return the variables of each of a cell's jobs. Those that ask for an evaluation are left open."""
    shared = workflow.variables(cell, host_memory_gb)
    del shared[EVAL_ONLY], shared[RUN_EVAL]
    return [shared | {"CONC": str(concurrency)} for concurrency in cell.concurrencies()]


def as_launched(variant: Variant, cell: Cell) -> Variant:
    """Return a script's variant with the model and the image that a cell gives it."""
    image = cell.field("image")
    workers = [worker._replace(image=worker.image or (image and str(image))) for worker in variant.workers]
    return variant._replace(workers=tuple(workers)).also_called(cell.models)
