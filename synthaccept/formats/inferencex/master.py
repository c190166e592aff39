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

That is the layout of August 2026. In the current one, the launcher forces every agentic job by itself. A cell has no
opt-in there, and names its recipe in a field:

dsv4-gb200-agentic:
  srt-recipe-dir: dsv4/vllm/gb200-fp4
  scenarios:
    agentic-coding:
    - search-space:
      - {spec-decoding: mtp, conc-list: [4, 8], srt-recipe: agentic.yaml}
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats.inferencex.launch import FRAMEWORK, LENGTH, MODEL_PREFIX, OPT_IN, LaunchSettings
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import is_true, whole

RECIPE = "CONFIG_FILE"
EVAL_RECIPE = "EVAL_CONFIG_FILE"
SETTINGS_LIST = "additional-settings"
TWIN_SUFFIX = "-nosynthetic"
ROLES = ("prefill", "decode", "worker")
RECIPE_FIELDS = {RECIPE: "srt-recipe", EVAL_RECIPE: "eval-srt-recipe"}
"""The field that stands for each of those two settings in the current layout."""
RECIPE_DIR = "srt-recipe-dir"
AGENTIC = "agentic-coding"
FIXED_LENGTH = "fixed-seq-len"
FIELDS_READ = (
    *RECIPE_FIELDS.values(),
    *("spec-decoding", "conc-list", "conc-start", "conc-end", "kv-offloading", "kv-offload-backend"),
    *("num-worker", "gpus-per-worker", "dp-attn", "dcp-size", "pcp-size", SETTINGS_LIST),
)
"""The fields of a cell or its roles whose misspelling would change a job without a word."""


class CellSetting(NamedTuple):
    """One `NAME=value` of a cell's settings."""

    name: str
    value: str
    path: DataPath


class Workers(NamedTuple):
    """What a cell says of the workers of one role. These are labels: the recipe decides what runs."""

    number: int
    tp: int
    pp: int
    pcp: int
    dcp: int
    ep: int
    dp_attention: bool
    hardware: str | None
    stated_gpus: int | None
    """Its `gpus-per-worker`, which only later master configs have."""

    @property
    def gpus_of_each(self) -> int:
        return self.stated_gpus or self.tp * self.pp * self.pcp

    @property
    def gpus(self) -> int:
        return self.number * self.gpus_of_each


class Cell:
    """One item of a key's search space."""

    def __init__(self, tree: Tree, key: str, path: DataPath) -> None:
        self.tree = tree
        self.key = key
        self.path = path
        self.content: dict[str, Any] = get(tree.data, *path)
        self.entry: dict[str, Any] = tree.data[key]
        self.scenario = str(path[2])
        self.workload: dict[str, Any] = get(tree.data, *path[:4])
        """The item of the scenario whose search space holds the cell."""
        self.settings = _settings(tree.data, path)

        # The launcher exports the key's fields, and then the settings in their order, so the last of a name wins.
        variables = {
            FRAMEWORK: str(self.entry.get("framework") or ""),
            MODEL_PREFIX: str(self.entry.get("model-prefix") or ""),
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
            if self.has_recipe_field and self.content.get(RECIPE_FIELDS.get(name, "")):
                return self.tree.locate((*self.path, RECIPE_FIELDS[name]))
            setting = self.setting(name)
            if setting:
                return self.tree.locate(setting.path)
        return self.tree.locate(self.path)

    def field(self, name: str) -> Any:
        """Return a field of the cell, or else of its entry."""
        return self.content.get(name, self.entry.get(name))

    @property
    def has_recipe_field(self) -> bool:
        """Whether it names its recipe as the current layout does."""
        return RECIPE_FIELDS[RECIPE] in self.content

    def recipe_name(self, kind: str) -> str | None:
        """Return the `FILE[:SELECTOR]` of its RECIPE or EVAL_RECIPE, in either layout."""
        if self.has_recipe_field:
            return str(self.content.get(RECIPE_FIELDS[kind]) or "") or None
        setting = self.setting(kind)
        return setting.value if setting else None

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
    def agentic(self) -> bool:
        return self.scenario == AGENTIC

    @property
    def multi_node(self) -> bool:
        if self.has_recipe_field and "multinode" in self.entry:
            return is_true(self.entry["multinode"])
        return any(role in self.content for role in ROLES)

    @property
    def kv_offloading(self) -> str:
        return str(self.content.get("kv-offloading") or "none")

    @property
    def states_concurrencies(self) -> bool:
        return "conc-list" in self.content or "conc-start" in self.content

    @property
    def states_parallelism(self) -> bool:
        return "tp" in self.content or any(get(self.content, role, "tp") for role in ROLES)

    def concurrencies(self) -> list[int]:
        """Return those of its list, or of its range, which doubles and always includes its end."""
        if not self.states_concurrencies:
            raise Refusal("the cell has no concurrency", self.place(), "give it conc-list, or conc-start and conc-end")
        if "conc-list" in self.content:
            listed = list_at(self.content, "conc-list") or [self.content["conc-list"]]
            return list(dict.fromkeys(self._count(item, (*self.path, "conc-list")) for item in listed))

        concurrency = self._count(self.content["conc-start"], (*self.path, "conc-start"))
        end = self._count(self.content.get("conc-end"), (*self.path, "conc-end"), least=concurrency)
        doubled = []
        while concurrency < end:
            doubled.append(concurrency)
            concurrency *= 2
        return [*doubled, end]

    def lengths(self) -> tuple[int, int]:
        """Return the input and output tokens of a fixed-length cell's requests."""
        isl = self._count(self.workload.get("isl"), (*self.path[:4], "isl"))
        osl = self._count(self.workload.get("osl"), (*self.path[:4], "osl"))
        return isl, osl

    def workers(self) -> tuple[Workers, Workers]:
        """Return its prefill and its decode workers. Aggregated ones count as prefill, beside no decode workers."""
        if "prefill" in self.content:
            prefill = self._workers_at(*self.path, "prefill")
        elif "worker" in self.content:
            prefill = self._workers_at(*self.path, "worker")
        else:
            prefill = self._workers_at(*self.path)

        if "decode" in self.content:
            return prefill, self._workers_at(*self.path, "decode")
        return prefill, prefill._replace(number=0)

    def _workers_at(self, *path: Any) -> Workers:
        block = data.without_empties(mapping_at(self.tree.data, *path))
        names = ("num-worker", "tp", "pp", "pcp-size", "dcp-size", "ep")
        number, tp, pp, pcp, dcp, ep = (self._count(block.get(name, 1), (*path, name), least=0) for name in names)
        stated_gpus = None
        if "gpus-per-worker" in block:
            stated_gpus = self._count(block["gpus-per-worker"], (*path, "gpus-per-worker"), least=0)
        return Workers(number, tp, pp, pcp, dcp, ep, is_true(block.get("dp-attn")), block.get("hardware"), stated_gpus)

    def _count(self, value: Any, path: DataPath, least: int = 1) -> int:
        """Return the whole number that a field holds, or refuse."""
        count = whole(value)
        if count is None or count < least:
            stated = "is missing" if value is None else f"holds {value!r}"
            raise Refusal(f"{path[-1]} {stated}", self.tree.locate(path), f"give a whole number of {least} or more")
        return count

    @property
    def models(self) -> tuple[str, ...]:
        """All that the entry and the cell call the model. These and the recipe's names must agree on the curve."""
        names = [self.entry.get("model"), self.entry.get("model-prefix"), self.launch.model]
        return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))

    @property
    def engine_switches(self) -> list[CellSetting]:
        """The settings that are an engine's own switch. The launcher exports them, and the workers inherit them."""
        return [setting for setting in self.settings if setting.name in registry.variables()]

    def faults(self) -> Iterator[Refusal]:
        """Yield a refusal for each misspelt name, and for each list of settings that is not a list of strings."""
        yield from self._misspelt(self.path[:3], (AGENTIC, FIXED_LENGTH))
        for block in (self.path, *((*self.path, role) for role in ROLES)):
            for name in mapping_at(self.tree.data, *block):
                yield from self._misspelt((*block, name), FIELDS_READ)

        for role in ROLES:
            listed = get(self.content, role, SETTINGS_LIST)
            well_formed = isinstance(listed, list) and all(isinstance(item, str) for item in listed)
            if listed is not None and not well_formed:
                place = self.tree.locate((*self.path, role, SETTINGS_LIST))
                way_out = 'write each setting as a line `- "NAME=value"`'
                yield Refusal(f"{SETTINGS_LIST} is not a list of strings", place, way_out)

    def _misspelt(self, path: DataPath, right_names: tuple[str, ...]) -> Iterator[Refusal]:
        meant = _meant_name(str(path[-1]), right_names)
        if meant:
            yield Refusal(f"nothing reads {path[-1]}", self.tree.locate(path), f"write {meant}")

    def refuse_faults(self) -> None:
        fault = next(self.faults(), None)
        if fault:
            raise fault


def is_master(content: Any) -> bool:
    return isinstance(content, dict) and any(_cell_paths(entry) for entry in content.values())


def has_recipe_fields(content: Any) -> bool:
    """Return whether any cell of a master config names its recipe as the current layout does."""
    for entry in content.values():
        if any(RECIPE_FIELDS[RECIPE] in get(entry, *path) for path in _cell_paths(entry)):
            return True
    return False


def keys(tree: Tree) -> list[str]:
    return [key for key in tree.data if isinstance(key, str)]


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


@functools.cache
def _meant_name(name: str, right_names: tuple[str, ...]) -> str | None:
    """Return the name of which this one is a near miss."""
    if name in right_names:
        return None
    import difflib

    close = difflib.get_close_matches(name.lower().replace("_", "-"), right_names, n=1, cutoff=0.9)
    return next(iter(close), None)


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
