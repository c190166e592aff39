"""What a manifest gives one container: its variables, and the files that ConfigMaps provide."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.model import Remark
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

POD_REFERENCE = r"(?<!\$)\$\((\w+)\)"
SHELL_REFERENCE = rf"{POD_REFERENCE}|\$\{{(\w+)(?::?-[^{{}}]*)?\}}|\$(\w+)"


class Variable(NamedTuple):
    value: Any
    """None if the file does not hold it."""
    entry: DataPath
    """What to remove to unset it."""
    home: DataPath | None
    """Where to write a new value; None if that cannot be done."""


class Surroundings:
    def __init__(self, tree: Tree, path: DataPath, config_maps: Mapping[str, DataPath]) -> None:
        self.tree, self.path, self.config_maps = tree, path, config_maps
        self.doubts: list[Remark] = []
        self.variables: dict[str, list[Variable]] = {}
        self._expanded = 0
        self._read()

    def referred(self, reference: re.Match[str]) -> Variable | None:
        found = self.variables.get(reference[reference.lastindex or 0])
        return found[-1] if found else None

    def expand(self, text: Any, pattern: str) -> Any:
        """A reference whose value the file does not hold stays as it is."""

        def value(reference: re.Match[str]) -> str:
            variable = self.referred(reference)
            expansion = reference[0] if not variable or variable.value is None else str(variable.value)
            self._expanded += len(expansion)
            if self._expanded > files.MAX_BYTES:
                raise Refusal("the container's variables expand above the limit of 8 MB", self.tree.locate(self.path))
            return expansion

        return re.sub(pattern, value, text) if isinstance(text, str) else text

    def _define(self, name: Any, value: Any, entry: DataPath, home: DataPath | None) -> None:
        self.variables.setdefault(str(name), []).append(Variable(value, entry, home))

    def _read(self) -> None:
        for at, source in enumerate(list_at(self.tree.data, *self.path, "envFrom")):
            name = get(source, "configMapRef", "name")
            home = self.config_maps.get(str(name))
            if name and not home:
                self.doubts.append(
                    Remark(f"the ConfigMap {name} is not in this file", self.tree.locate((*self.path, "envFrom", at)))
                )
            for key, value in mapping_at(self.tree.data, *home).items() if home else ():
                self._define(f"{get(source, 'prefix') or ''}{key}", value, (*(home or ()), key), (*(home or ()), key))
        # A DynamoGraphDeployment also gives variables to all its services, and to each.
        lists = [(*self.path[:length], field) for length in range(len(self.path) + 1) for field in ("envs", "env")]
        for entry in ((*path, at) for path in lists for at in range(len(list_at(self.tree.data, *path)))):
            item = get(self.tree.data, *entry)
            home = None if get(item, "valueFrom") else (*entry, "value")
            reference = mapping_at(item, "valueFrom", "configMapKeyRef")
            if str(reference.get("name")) in self.config_maps:
                home = (*self.config_maps[str(reference["name"])], str(reference.get("key")))
            value = get(self.tree.data, *home) if home else None
            self._define(get(item, "name"), value if reference else self.expand(value, POD_REFERENCE), entry, home)

    def assign(self, values: Iterable[tuple[str, str | None]], script: DataPath, pattern: str) -> None:
        """Which of two definitions holds may depend on a condition, so then the value is unknown."""
        for name, text in values:
            value, earlier = self.expand(text, pattern), self.variables.get(name)
            self._define(name, None if earlier and str(earlier[-1].value) != value else value, script, None)

    def mounted(self, file: str) -> Any:
        """The YAML of a file that a ConfigMap in this manifest provides."""
        volumes = [
            item for length in range(len(self.path)) for item in list_at(self.tree.data, *self.path[:length], "volumes")
        ]
        for mount in list_at(self.tree.data, *self.path, "volumeMounts"):
            folder = str(get(mount, "mountPath")).rstrip("/")
            name = get(mount, "subPath") if file == folder else file.removeprefix(f"{folder}/")
            for source in (get(item, "configMap") for item in volumes if get(item, "name") == get(mount, "name")):
                key = next((get(item, "key") for item in list_at(source, "items") if get(item, "path") == name), name)
                home = self.config_maps.get(str(get(source, "name")))
                if home and isinstance(text := get(self.tree.data, *home, str(key)), str):
                    return Tree(text, f"{self.tree.file}, {key}").data
        self.doubts.append(Remark(f"the config file {file} is not in this manifest", self.tree.locate(self.path)))
        return None
