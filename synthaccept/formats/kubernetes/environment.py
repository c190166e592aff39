"""What a manifest gives one container: its variables, and the files that ConfigMaps provide."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.errors import Refusal
from synthaccept.model import Remark
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

POD_REFERENCE = r"(?<!\$)\$\((\w+)\)"
"""Matches `$(NAME)`, which Kubernetes expands in a command and in `env`. It leaves `$$(NAME)` alone."""
SHELL_REFERENCE = POD_REFERENCE + r"|\$\{(\w+)(?::?-[^{}]*)?\}|\$(\w+)"
"""Matches that, and also what a shell expands: `${NAME}`, `${NAME:-default}` and `$NAME`."""

ConfigMaps = Mapping[str, DataPath]
"""The path of each ConfigMap's `data`, by the ConfigMap's name."""


class Variable(NamedTuple):
    """One definition of a variable."""

    value: Any
    """None if the file does not hold it."""
    entry_path: DataPath
    """The entry that defines it. Removing that entry unsets it, unless it is set by the command."""
    value_path: DataPath | None
    """Where to write a new value, or None if that cannot be done."""
    set_by_command: bool = False
    """The container's command or script assigns it, so its entry is that word or script."""


class ContainerEnvironment:
    def __init__(self, tree: Tree, path: DataPath, config_maps: ConfigMaps) -> None:
        """`path` leads to the container."""
        self.config_maps = config_maps
        self.definitions: dict[str, list[Variable]] = {}  # by the variable's name; the last one is in force
        self.doubts: list[Remark] = []
        self._tree = tree
        self._path = path
        self._expanded_size = 0

        # In Kubernetes, `env` overrides `envFrom`.
        self._read_env_from()
        for entry_path in self._env_entries():
            self._read_env_entry(entry_path)

    def variable(self, name: str) -> Variable | None:
        """Return the definition of a variable that is in force."""
        if name not in self.definitions:
            return None
        return self.definitions[name][-1]

    def values(self) -> dict[str, Any]:
        """Return the value in force of each variable, where the file holds it."""
        values = {}
        for name, definitions in self.definitions.items():
            if definitions[-1].value is not None:
                values[name] = definitions[-1].value
        return values

    def referred_to(self, reference: re.Match[str]) -> Variable | None:
        """Return the variable that a match of POD_REFERENCE or SHELL_REFERENCE names."""
        name = reference[reference.lastindex or 0]  # each form of reference has a group of its own
        return self.variable(name)

    def expand(self, text: Any, reference_pattern: str) -> Any:
        """Return a string with its references replaced. One whose value the file does not hold stays as it is."""
        if not isinstance(text, str):
            return text
        return re.sub(reference_pattern, self._expansion, text)

    def assign(self, name: str, text: str | None, word_path: DataPath, reference_pattern: str) -> None:
        """Define a variable that the container's command or script sets. `text` is None if its value is unknown."""
        value = self.expand(text, reference_pattern)
        earlier = self.variable(name)
        if earlier and str(earlier.value) != value:
            value = None  # which of the two definitions holds may depend on a condition
        self._define(name, Variable(value, word_path, value_path=None, set_by_command=True))

    def mounted(self, file: str) -> Tree | None:
        """Return the YAML of a file in the container, or None unless a ConfigMap in this manifest provides it."""
        for mount in list_at(self._tree.data, *self._path, "volumeMounts"):
            for source in self._config_map_sources(get(mount, "name")):
                data_path = self.config_maps.get(str(get(source, "name")))
                if not data_path:
                    continue

                key = _key_of_file(source, _name_in_volume(mount, file))
                text = get(self._tree.data, *data_path, str(key))
                if isinstance(text, str):
                    return Tree(text, f"{self._tree.file}, {key}")
        return None

    def _define(self, name: str, variable: Variable) -> None:
        self.definitions.setdefault(name, []).append(variable)

    def _expansion(self, reference: re.Match[str]) -> str:
        """Return the text that replaces a reference. Variables can multiply each other, so the total has a limit."""
        expansion = reference[0]
        variable = self.referred_to(reference)
        if variable and variable.value is not None:
            expansion = str(variable.value)

        self._expanded_size += len(expansion)
        if self._expanded_size > files.MAX_BYTES:
            raise Refusal("the container's variables expand above the limit of 8 MB", self._tree.locate(self._path))
        return expansion

    def _read_env_from(self) -> None:
        """Define a variable for each key of each ConfigMap that `envFrom` names."""
        for index, source in enumerate(list_at(self._tree.data, *self._path, "envFrom")):
            map_name = get(source, "configMapRef", "name")
            data_path = self.config_maps.get(str(map_name))
            if data_path:
                prefix = get(source, "prefix") or ""
                for key, value in mapping_at(self._tree.data, *data_path).items():
                    key_path = (*data_path, key)
                    self._define(f"{prefix}{key}", Variable(value, entry_path=key_path, value_path=key_path))
            elif map_name:
                place = self._tree.locate((*self._path, "envFrom", index))
                self.doubts.append(Remark(f"the ConfigMap {map_name} is not in this file", place))

    def _env_entries(self) -> list[DataPath]:
        """Return the path of each item of an `env` or `envs` list, from the outermost to the container's own.

        A DynamoGraphDeployment also gives variables to all its services, and to each one.
        """
        entry_paths = []
        for length in range(len(self._path) + 1):
            for field in ("envs", "env"):
                list_path = (*self._path[:length], field)
                for index in range(len(list_at(self._tree.data, *list_path))):
                    entry_paths.append((*list_path, index))
        return entry_paths

    def _read_env_entry(self, entry_path: DataPath) -> None:
        entry = get(self._tree.data, *entry_path)
        key_reference = mapping_at(entry, "valueFrom", "configMapKeyRef")
        data_path = self.config_maps.get(str(key_reference.get("name")))

        value_path: DataPath | None
        if data_path:
            value_path = (*data_path, str(key_reference.get("key")))
            value = get(self._tree.data, *value_path)  # Kubernetes expands no references in a ConfigMap's value
        elif get(entry, "valueFrom"):  # such as a Secret, or a ConfigMap in another file
            value_path = None
            value = None
        else:
            value_path = (*entry_path, "value")
            value = self.expand(get(entry, "value"), POD_REFERENCE)
        self._define(str(get(entry, "name")), Variable(value, entry_path, value_path))

    def _config_map_sources(self, volume_name: Any) -> list[Any]:
        """Return the `configMap` of each volume that has this name, in any object that holds the container."""
        sources = []
        for length in range(len(self._path)):
            for volume in list_at(self._tree.data, *self._path[:length], "volumes"):
                if get(volume, "name") == volume_name:
                    sources.append(get(volume, "configMap"))
        return sources


def _name_in_volume(mount: Any, file: str) -> Any:
    """Return the name that a file of the container has within a mount's volume."""
    mount_path = str(get(mount, "mountPath")).rstrip("/")
    if file == mount_path:  # a single file is mounted
        return get(mount, "subPath")
    return file.removeprefix(f"{mount_path}/")


def _key_of_file(source: Any, name: Any) -> Any:
    """Return the ConfigMap key behind a file of a volume. It is the file's name, unless `items` renames the key."""
    for item in list_at(source, "items"):
        if get(item, "path") == name:
            return get(item, "key")
    return name
