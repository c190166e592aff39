"""One container of a manifest: its words, its variables, and the files that ConfigMaps provide."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from synthaccept.engine_api import registry
from synthaccept.formats.containers.container import Container, Expansion, MountedFile, Reference, Variable
from synthaccept.model import DECODE, PREFILL, Remark
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

REFERENCE = r"\$\$|\$\((?P<name>\w+)\)"
"""Matches `$(NAME)`, which Kubernetes expands in a command and in `env`, and `$$`, which gives a plain `$`."""

COMPONENT_TYPE_FIELDS = ("subComponentType", "componentType", "type")
"""Where a DynamoGraphDeployment says what a service is for. The first two are of v1alpha1, and `type` is of v1beta1."""
ROLES_BY_FIELD = {"prefill": PREFILL, "decoder": DECODE, "decoderConfig": DECODE}
"""The fields under which KServe and OME keep the pods of one role."""
MODEL_FIELDS = (("storageUri",), ("model", "uri"))
"""Where KServe says which model it mounts."""

ConfigMaps = Mapping[str, DataPath]
"""The path of each ConfigMap's `data`, by the ConfigMap's name."""


class PodContainer(Container):
    def __init__(self, tree: Tree, path: DataPath, config_maps: ConfigMaps) -> None:
        super().__init__(tree, path, _name(tree, path))
        self._config_maps = config_maps

        self.words = self._listed_words((*path, "command"))
        self.replaces_entry_point = bool(self.words)
        self.words += self._listed_words((*path, "args"))
        self.role = _declared_role(tree, path)
        self.models = _declared_models(tree, path)

        # In Kubernetes, `env` overrides `envFrom`.
        self._read_env_from()
        for entry_path in self._env_entries():
            self._read_env_entry(entry_path)
        if not self.replaces_entry_point:
            self._take_arguments_from_variable()

    def references(self, text: str) -> Iterator[Reference]:
        for reference in re.finditer(REFERENCE, text):
            variable = self.variable(reference["name"] or "")
            expansion = Expansion(reference[0], f"{reference[0]} is not defined in this file")
            if not reference["name"]:
                expansion = Expansion("$")
            elif variable and variable.value is not None:
                value = str(variable.value)
                unresolved = re.search(r"\$\(\w+\)", value)
                expansion = Expansion(value, unresolved and f"{unresolved[0]} is not defined in this file")
            yield Reference(*reference.span(), expansion, variable and reference["name"])

    def mounted(self, file: str) -> MountedFile | None:
        for mount in list_at(self.tree.data, *self.path, "volumeMounts"):
            for source in self._config_map_sources(get(mount, "name")):
                data_path = self._config_maps.get(str(get(source, "name")))
                if not data_path:
                    continue

                key = str(_key_of_file(source, _name_in_volume(mount, file)))
                text = get(self.tree.data, *data_path, key)
                if isinstance(text, str):
                    return MountedFile(f"{self.tree.file}, {key}", text, (*data_path, key))
        return None

    def new_variable(self, name: str, value: str) -> tuple[DataPath, Any]:
        return (*self.path, "env"), [{"name": name, "value": value}]

    def mounted_config_maps(self) -> set[str]:
        names = set()
        for mount in list_at(self.tree.data, *self.path, "volumeMounts"):
            for source in self._config_map_sources(get(mount, "name")):
                names.add(str(get(source, "name")))
        return names

    def _take_arguments_from_variable(self) -> None:
        """Put the words of a variable before `args`, as the command that KServe gives such a container does."""
        for injector in registry.every():
            variable = self.variable(injector.kserve_variable)
            if variable and variable.value_path and isinstance(variable.value, str):
                self.injector = injector
                self.words = self._split_words(variable.value_path) + self.words

    def _read_env_from(self) -> None:
        """Define a variable for each key of each ConfigMap that `envFrom` names."""
        for index, source in enumerate(list_at(self.tree.data, *self.path, "envFrom")):
            map_name = get(source, "configMapRef", "name")
            data_path = self._config_maps.get(str(map_name))
            if data_path:
                prefix = get(source, "prefix") or ""
                for key, value in mapping_at(self.tree.data, *data_path).items():
                    key_path = (*data_path, key)
                    self.define(f"{prefix}{key}", Variable(value, entry_path=key_path, value_path=key_path))
            elif map_name:
                place = self.tree.locate((*self.path, "envFrom", index))
                self.doubts.append(Remark(f"the ConfigMap {map_name} is not in this file", place))

    def _env_entries(self) -> list[DataPath]:
        """Return the path of each item of an `env` or `envs` list, in the order in which they are defined.

        A DynamoGraphDeployment also gives variables to all its services, and to each one. The v1alpha1 operator merges
        those `envs` over the container's own, and sorts the whole list by name (read in Dynamo 1.6.1).
        """
        outer = []
        for length in range(len(self.path)):
            outer += self._items((*self.path[:length], "envs")) + self._items((*self.path[:length], "env"))
        own = self._items((*self.path, "envs")) + self._items((*self.path, "env"))

        if self.path[-1] != "mainContainer":
            return outer + own
        return sorted(own + outer, key=lambda entry_path: str(get(self.tree.data, *entry_path, "name")))

    def _items(self, list_path: DataPath) -> list[DataPath]:
        return [(*list_path, index) for index in range(len(list_at(self.tree.data, *list_path)))]

    def _read_env_entry(self, entry_path: DataPath) -> None:
        entry = get(self.tree.data, *entry_path)
        key_reference = mapping_at(entry, "valueFrom", "configMapKeyRef")
        data_path = self._config_maps.get(str(key_reference.get("name")))

        value_path: DataPath | None
        if data_path:
            value_path = (*data_path, str(key_reference.get("key")))
            value = get(self.tree.data, *value_path)  # Kubernetes expands no references in a ConfigMap's value
        elif get(entry, "valueFrom"):  # such as a Secret, or a ConfigMap in another file
            value_path = None
            value = None
        else:
            value_path = (*entry_path, "value")
            value = get(entry, "value")
            if isinstance(value, str):
                value = self.expand(value).text
        self.define(str(get(entry, "name")), Variable(value, entry_path, value_path))

    def _config_map_sources(self, volume_name: Any) -> list[Any]:
        """Return the `configMap` of each volume that has this name, in any object that holds the container."""
        sources = []
        for length in range(len(self.path)):
            for volume in list_at(self.tree.data, *self.path[:length], "volumes"):
                if get(volume, "name") == volume_name:
                    sources.append(get(volume, "configMap"))
        return sources


def _name(tree: Tree, path: DataPath) -> str:
    """Return the name of the Dynamo service or component that a container belongs to, or else the container's own."""
    for index, step in enumerate(path[:-1]):
        if step in ("services", "components"):
            service_key = path[index + 1]
            return str(get(tree.data, *path[:index], step, service_key, "name") or service_key)
    return str(get(tree.data, *path, "name") or "main")


def _declared_role(tree: Tree, path: DataPath) -> str | None:
    """Return PREFILL or DECODE if an object that holds the container says so: in its type, a label or a field."""
    types = []
    role_labels = []
    for length in range(len(path)):
        owner = mapping_at(tree.data, *path[:length])
        for field in COMPONENT_TYPE_FIELDS:
            types.append(owner.get(field))
        for label, value in mapping_at(owner, "metadata", "labels").items():
            if str(label).endswith("role"):  # such as llm-d's `llm-d.ai/role`
                role_labels.append(value)

    field_roles = [ROLES_BY_FIELD.get(step) for owner_key, step in itertools.pairwise(path) if owner_key == "spec"]
    for declared in types + role_labels + field_roles:
        if declared in (PREFILL, DECODE):
            return str(declared)
    return None


def _declared_models(tree: Tree, path: DataPath) -> list[str]:
    models = []
    for length in range(len(path) + 1):
        for field in MODEL_FIELDS:
            uri = get(tree.data, *path[:length], *field)
            if isinstance(uri, str):
                models.append(uri)
    return list(dict.fromkeys(models))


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
