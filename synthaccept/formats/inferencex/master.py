"""An InferenceX master config: its keys, and their cells, which name recipes and opt them in.

dsv4-gb200:                        # a key, and below it the key's entry
  framework: dynamo-vllm
  scenarios:
    fixed-seq-len:
    - search-space:
      - spec-decoding: mtp         # a cell
        prefill:
          additional-settings:     # the cell's settings
          - CONFIG_FILE=recipes/dsv4.yaml
          - SYNTHETIC_ACCEPTANCE=true
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats.inferencex.launch import FRAMEWORK, LENGTH, MODEL_PREFIX, OPT_IN, LaunchSettings
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import is_true

RECIPE = "CONFIG_FILE"
EVAL_RECIPE = "EVAL_CONFIG_FILE"
SETTINGS_LIST = "additional-settings"
TWIN_SUFFIX = "-nosynthetic"
ROLES = ("prefill", "decode", "worker")
RECIPE_FOLDER = "benchmarks/multi_node/srt-slurm-recipes"
"""Where InferenceX checks in the recipes that its cells name as `recipes/...`."""


class CellSetting(NamedTuple):
    """One `NAME=value` of a cell's settings."""

    name: str
    value: str
    path: DataPath


class RecipeTarget(NamedTuple):
    """The file that a cell's setting names, and the selector that follows it."""

    file: str
    selector: str | None


class Cell:
    """One item of a key's search space."""

    def __init__(self, tree: Tree, key: str, path: DataPath) -> None:
        self.tree = tree
        self.key = key
        self.path = path
        self.content: dict[str, Any] = get(tree.data, *path)
        self.settings = _settings(tree.data, path)

        # The launcher exports the key's fields, and then the settings in their order, so the last of a name wins.
        variables = {
            FRAMEWORK: str(get(tree.data, key, "framework") or ""),
            MODEL_PREFIX: str(get(tree.data, key, "model-prefix") or ""),
        }
        for setting in self.settings:
            variables[setting.name] = setting.value
        self.launch = LaunchSettings(variables)

    def setting(self, name: str) -> CellSetting | None:
        """Return the setting of this name that is in force."""
        for setting in reversed(self.settings):
            if setting.name == name:
                return setting
        return None

    def place(self, *names: str) -> Place:
        """Return the place of the first of these settings that the cell has, or else the cell's own place."""
        for name in names:
            setting = self.setting(name)
            if setting:
                return self.tree.locate(setting.path)
        return self.tree.locate(self.path)

    def is_on(self, name: str) -> bool:
        """Return whether a setting is true. An unreadable value counts as false, whereas `launch` refuses it."""
        return is_true(self.launch.text(name))

    @property
    def opted_in(self) -> bool:
        return self.is_on(OPT_IN)

    @property
    def speculative(self) -> bool:
        return str(self.content.get("spec-decoding") or "none").lower() != "none"

    @property
    def multi_node(self) -> bool:
        return any(role in self.content for role in ROLES)

    @property
    def models(self) -> tuple[str, ...]:
        """All that the entry and the cell call the model. These and the recipe's names must agree on the curve."""
        entry = self.tree.data[self.key]
        names = [entry.get("model"), entry.get("model-prefix"), self.launch.model]
        return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))

    @property
    def engine_switches(self) -> list[CellSetting]:
        """The settings that are an engine's own switch. The launcher exports them, and the workers inherit them."""
        return [setting for setting in self.settings if setting.name in registry.variables()]

    def faults(self) -> Iterator[Refusal]:
        """Yield a refusal for each list of settings that is not a list of strings."""
        for role in ROLES:
            listed = get(self.content, role, SETTINGS_LIST)
            well_formed = isinstance(listed, list) and all(isinstance(item, str) for item in listed)
            if listed is not None and not well_formed:
                place = self.tree.locate((*self.path, role, SETTINGS_LIST))
                way_out = 'write each setting as a line `- "NAME=value"`'
                yield Refusal(f"{SETTINGS_LIST} is not a list of strings", place, way_out)

    def refuse_faults(self) -> None:
        fault = next(self.faults(), None)
        if fault:
            raise fault


def is_master(content: Any) -> bool:
    return isinstance(content, dict) and any(_cell_paths(entry) for entry in content.values())


def cells(tree: Tree, key: str) -> list[Cell]:
    return [Cell(tree, key, (key, *path)) for path in _cell_paths(tree.data[key])]


def require_key(tree: Tree, key: str) -> None:
    """Refuse unless the file is a master config that has this key."""
    top = Place(tree.file, 1, 1)
    if not is_master(tree.data):
        raise Refusal("this is not a master config", top, "its keys need scenarios with a search-space")

    if not mapping_at(tree.data, key):
        import difflib

        closest = difflib.get_close_matches(key, [str(other) for other in tree.data], cutoff=0)
        raise Refusal(f"there is no key {key}", top, f"the closest are {', '.join(closest)}")


def without_acceptance(entry: Any) -> Any:
    """Return a copy of a key's entry without its opt-ins and lengths, which is what its twin should be."""
    copy = data.copied(entry)
    for cell_path in _cell_paths(copy):
        # The last setting goes first, so that the indexes of the others stay right.
        for setting in reversed(_settings(copy, cell_path)):
            if setting.name in (OPT_IN, LENGTH):
                list_path, index = setting.path[:-1], setting.path[-1]
                del get(copy, *list_path)[index]
                if not get(copy, *list_path):
                    data.drop(copy, list_path)
    return copy


def find_recipe(master_file: str, value: str, folders: Sequence[str] = ()) -> RecipeTarget | None:
    """Find the recipe that a CONFIG_FILE names. `folders` are further folders that `recipes/` may stand for.

    A recipe is never found by its file name alone, since that could be another model's recipe.
    """
    written, _, selector = value.partition(":")
    within_folder = written.removeprefix("recipes/")
    parents = list(files.upward(os.path.dirname(master_file)))

    candidates = [os.path.join(parent, written) for parent in parents]
    candidates += [os.path.join(parent, f"{RECIPE_FOLDER}/{within_folder}") for parent in parents]
    candidates += [os.path.join(folder, within_folder) for folder in folders]

    for path in candidates:
        if os.path.isfile(path):
            shown = os.path.normpath(path) if os.path.isabs(master_file) else os.path.relpath(path)
            return RecipeTarget(shown, selector or None)
    return None


def _cell_paths(entry: Any) -> list[DataPath]:
    """Return the path of each cell within a key's entry."""
    paths: list[DataPath] = []
    for scenario in mapping_at(entry, "scenarios"):
        for workload_index, workload in enumerate(list_at(entry, "scenarios", scenario)):
            for cell_index, cell in enumerate(list_at(workload, "search-space")):
                if isinstance(cell, dict):
                    paths.append(("scenarios", scenario, workload_index, "search-space", cell_index))
    return paths


def _settings(content: Any, cell_path: DataPath) -> list[CellSetting]:
    settings = []
    for role in ROLES:
        for index, text in enumerate(list_at(content, *cell_path, role, SETTINGS_LIST)):
            name, _, value = str(text).strip().partition("=")
            settings.append(CellSetting(name, value, (*cell_path, role, SETTINGS_LIST, index)))
    return settings
