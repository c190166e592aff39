"""An InferenceX master config: keys, whose cells name recipes and opt them in."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.files import upward
from synthaccept.model import LENGTH, OPT_IN, Variant
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import is_true, thinking_mode

RECIPE, EVAL_RECIPE = "CONFIG_FILE", "EVAL_CONFIG_FILE"
SETTINGS, TWIN, CHANGELOG = "additional-settings", "-nosynthetic", "perf-changelog.yaml"
ROLES = ("prefill", "decode", "worker")
CHECKED_IN = "benchmarks/multi_node/srt-slurm-recipes"


class CellSetting(NamedTuple):
    """One `NAME=value` of a cell's additional settings."""

    name: str
    value: str
    path: DataPath


class Cell(NamedTuple):
    path: DataPath
    content: dict[str, Any]
    items: tuple[CellSetting, ...]
    """In the order of the launcher's one `export`, so that the last of a name wins."""

    def item(self, name: str) -> CellSetting | None:
        return next((item for item in reversed(self.items) if item.name == name), None)

    def value(self, name: str) -> str | None:
        item = self.item(name)
        return (item.value or None) if item else None

    def thinking(self, default: str) -> str:
        return thinking_mode(self.value("THINKING_MODE") or default)

    def malformed(self, tree: Tree) -> Iterator[Refusal]:
        for role in ROLES:
            listed = get(self.content, role, SETTINGS)
            if listed is not None and not (isinstance(listed, list) and all(isinstance(item, str) for item in listed)):
                way_out = 'write each setting as a line `- "NAME=value"`'
                yield Refusal(
                    f"{SETTINGS} is not a list of strings", tree.locate((*self.path, role, SETTINGS)), way_out
                )

    @property
    def engine_switches(self) -> list[CellSetting]:
        """The launcher exports these to the job, whose workers inherit them."""
        return [item for item in self.items if item.name in registry.variables()]

    @property
    def opted_in(self) -> bool:
        return is_true(self.value(OPT_IN))

    @property
    def speculative(self) -> bool:
        return str(self.content.get("spec-decoding") or "none").lower() != "none"

    @property
    def multi_node(self) -> bool:
        return any(role in self.content for role in ROLES)


def is_master(content: Any) -> bool:
    return isinstance(content, dict) and any(next(_cell_paths(entry, ()), None) for entry in content.values())


def _cell_paths(entry: Any, path: DataPath) -> Iterator[DataPath]:
    for scenario in mapping_at(entry, "scenarios"):
        for index, workload in enumerate(list_at(entry, "scenarios", scenario)):
            for at, cell in enumerate(list_at(workload, "search-space")):
                if isinstance(cell, dict):
                    yield (*path, "scenarios", scenario, index, "search-space", at)


def cells(content: Any, key: str) -> list[Cell]:
    return [Cell(path, get(content, *path), tuple(_items(content, path))) for path in _cell_paths(content[key], (key,))]


def _items(content: Any, cell: DataPath) -> Iterator[CellSetting]:
    for role in ROLES:
        for index, text in enumerate(list_at(content, *cell, role, SETTINGS)):
            name, _, value = str(text).strip().partition("=")
            yield CellSetting(name, value, (*cell, role, SETTINGS, index))


def entry(tree: Tree, key: str) -> dict[str, Any]:
    if not is_master(tree.data):
        raise Refusal(
            "this is not a master config", Place(tree.file, 1, 1), "its keys need scenarios with a search-space"
        )
    if not mapping_at(tree.data, key):
        import difflib

        close = difflib.get_close_matches(key, map(str, tree.data), cutoff=0)
        raise Refusal(f"there is no key {key}", Place(tree.file, 1, 1), f"the closest are {', '.join(close)}")
    return mapping_at(tree.data, key)


def models(tree: Tree, cell: Cell, variant: Variant) -> tuple[str, ...]:
    """All that the recipe and the entry call the model. They must agree on the curve."""
    names = [get(tree.data, cell.path[0], field) for field in ("model", "model-prefix")]
    names.append(cell.value("MODEL_PREFIX"))
    return (*variant.models, *(name for name in names if isinstance(name, str)))


def framework(tree: Tree, cell: Cell) -> str | None:
    return str(get(tree.data, cell.path[0], "framework") or "") or None


def without_acceptance(content: Any, key: str) -> Any:
    """A key's entry as its baseline twin should be."""
    copy = {key: data.copied(content[key])}
    for cell in cells(copy, key):
        for item in (item for item in reversed(cell.items) if item.name in (OPT_IN, LENGTH)):
            del get(copy, *item.path[:-1])[item.path[-1]]
            if not get(copy, *item.path[:-1]):
                data.drop(copy, item.path[:-1])
    return copy[key]


def find_recipe(master: str, setting: str, folders: Sequence[str] = ()) -> tuple[str, str | None] | None:
    """The path and selector of a CONFIG_FILE. Never by file name alone: that could be another recipe."""
    written, _, selector = setting.partition(":")
    short = written.removeprefix("recipes/")
    parents = list(upward(os.path.dirname(master)))
    candidates = [os.path.join(parent, path) for path in (written, f"{CHECKED_IN}/{short}") for parent in parents]
    for path in (*candidates, *(os.path.join(folder, short) for folder in folders)):
        if os.path.isfile(path):
            return os.path.normpath(path) if os.path.isabs(master) else os.path.relpath(path), selector or None
    return None
