"""`.synthaccept.yaml`: a repository's settings for `check` and `pair`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthaccept import files
from synthaccept.curves import loading as curvefiles
from synthaccept.curves.selection import Curve
from synthaccept.files import upward
from synthaccept.schemas import validation as schemas
from synthaccept.text.data import get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import thinking_mode

NAME = ".synthaccept.yaml"


class Settings(NamedTuple):
    curves: Sequence[Curve]
    thinking: str = "on"
    severity: Mapping[str, str] = {}
    recipe_folders: tuple[str, ...] = ()


def nearest(folder: str, name: str) -> str | None:
    return next((path for parent in upward(folder) if os.path.isfile(path := os.path.join(parent, name))), None)


def load(path: str | None, reference: str | os.PathLike[str] | None = None) -> Settings:
    """The settings in a file, or the defaults. A `reference` that is given beats the file's."""
    tree = Tree(files.read(path), path) if path else None
    if not tree or tree.data == []:
        return Settings(curvefiles.load(reference))
    schemas.require("settings", tree)
    folder, own, thinking = os.path.dirname(tree.file), get(tree.data, "reference"), get(tree.data, "thinking")
    return Settings(
        curvefiles.load(reference or (os.path.join(folder, own) if own else None)),
        "on" if thinking is None else thinking_mode(thinking),
        {rule: severity or "off" for rule, severity in mapping_at(tree.data, "severity").items()},
        tuple(os.path.join(folder, name) for name in list_at(tree.data, "recipe_folders")),
    )
