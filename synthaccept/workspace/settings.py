"""`.synthaccept.yaml`: a repository's settings. The nearest such file governs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthaccept import files
from synthaccept.curves import loading
from synthaccept.curves.curve import Curve
from synthaccept.text.data import get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import DEFAULT_THINKING, thinking_mode

SETTINGS_FILE = ".synthaccept.yaml"

# The policies, which say which jobs a launcher forces.
OPT_IN_POLICY = "opt-in"
AGENTIC_POLICY = "agentic"


class RepositorySettings(NamedTuple):
    curves: Sequence[Curve]
    thinking: str = DEFAULT_THINKING
    severity: Mapping[str, str] = {}
    """The severities that differ from the rules' own, by rule."""
    recipe_folders: tuple[str, ...] = ()
    policy: str = OPT_IN_POLICY
    exclude: tuple[str, ...] = ()
    """Globs of the paths that `check` passes over, relative to the settings file."""


def nearest_file(*folders: str) -> str | None:
    """Return the settings file in or above the first of these folders that has one."""
    for folder in folders:
        path = files.nearest(folder, SETTINGS_FILE)
        if path:
            return path
    return None


def load(path: str | None, reference: loading.References | None = None) -> RepositorySettings:
    """Return the settings in a file, or with no file the defaults. A `reference` that is given beats the file's."""
    if path is None:
        return RepositorySettings(loading.load(reference))

    tree = Tree(files.read(path), path)
    if tree.data == []:  # the file holds no YAML document
        return RepositorySettings(loading.load(reference))

    from synthaccept.schemas import validation  # here, since it is slow to import

    validation.require("settings", tree)

    folder = os.path.dirname(path)
    if reference:
        curves = loading.load(reference)
    else:
        curves = loading.load(get(tree.data, "reference"), folder)

    thinking = DEFAULT_THINKING
    if get(tree.data, "thinking") is not None:
        thinking = thinking_mode(tree.data["thinking"])

    # YAML 1.1 reads a bare `off` as false.
    severity = {rule: level or "off" for rule, level in mapping_at(tree.data, "severity").items()}
    recipe_folders = tuple(os.path.join(folder, name) for name in list_at(tree.data, "recipe_folders"))
    policy = get(tree.data, "policy") or OPT_IN_POLICY
    exclude = tuple(list_at(tree.data, "exclude"))
    return RepositorySettings(curves, thinking, severity, recipe_folders, policy, exclude)
