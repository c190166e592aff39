"""The folder in which srtctl keeps one job: its recipe, and how its log ends."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.formats.srtslurm.recipe import Recipe, is_recipe
from synthaccept.text.yamltree import Tree


def logs(folder: Path) -> Path:
    """srtctl uploads the logs alone, with a copy of the recipe."""
    return folder / "logs" if os.path.isdir(folder / "logs") else folder


def is_job(folder: Path) -> bool:
    path = folder / "config.yaml"
    if not os.path.isfile(path) or (folder.name == "logs" and is_job(folder.parent)):
        return False
    if any(logs(folder).glob("sweep_*.log")):
        return True
    with contextlib.suppress(Refusal):  # many projects have a config.yaml and logs
        return logs(folder) != folder and is_recipe(Tree(files.read(str(path)), str(path)).data)
    return False


def around(path: Path) -> Path | None:
    """The job's folder that a path is, or lies in."""
    return next(filter(is_job, (path, *Path(os.path.realpath(path)).parents[:3])), None)


def recipe(folder: Path) -> Recipe:
    """It has one variant. An override job runs its resolved recipe, and keeps the whole file beside that."""
    path = str(next(folder.glob("config_*.yaml"), folder / "config.yaml"))
    tree = Tree(files.read(path), path)
    if not is_recipe(tree.data) or len((found := Recipe(tree)).variants) != 1:
        raise Refusal("cannot tell which job this folder ran", Place(path), "copy its result files elsewhere")
    return found


def exit_code(folder: Path) -> int | None:
    """From the closing line of the job's own log, which a killed job may lack."""
    for path in logs(folder).glob("sweep_*.log"):
        with contextlib.suppress(OSError), open(path, "rb") as log:
            log.seek(max(0, os.fstat(log.fileno()).st_size - 4096))
            if found := re.search(rb"Sweep (?:completed successfully|failed \(exit code: (\d+)\))", log.read()):
                return int(found[1] or 0)
    return None
