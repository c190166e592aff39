"""A file of Kubernetes objects, of any kind. Each object that holds containers is a workload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from synthaccept.engine_api.injector import Injector
from synthaccept.formats.accounting import Claim
from synthaccept.formats.containers.container import Container
from synthaccept.formats.containers.scripts import ScriptedServer
from synthaccept.formats.containers.servers import ContainerServer
from synthaccept.formats.containers.workloads import Workload, WorkloadFile
from synthaccept.formats.document import Changes, check_count
from synthaccept.formats.kubernetes import configmaps
from synthaccept.formats.kubernetes.pod import PodContainer
from synthaccept.text import yamledit
from synthaccept.text.data import DataPath, children, get, list_at
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamltree import Tree

NO_CONTAINERS_BELOW = ("metadata", "status", "data", "items", "exec", "openAPIV3Schema")
"""The fields that start no server. `exec` is a probe's command, and the `items` of a List are objects of their own."""
LAST_APPLIED = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
"""kubectl's copy of an earlier form of the object, which nothing runs."""


class Manifest(WorkloadFile):
    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        self._object_paths = _object_paths(tree)
        self._map_paths = [path for path in self._object_paths if get(tree.data, *path, "kind") == "ConfigMap"]
        check_count(len(self._object_paths) - len(self._map_paths), tree, ())

        config_maps = self._config_maps_by_namespace()
        workloads = []
        for path in self._object_paths:
            # A ConfigMap that states no namespace may be applied to any.
            visible_maps = config_maps.get("", {}) | config_maps.get(self._metadata(path, "namespace"), {})
            container_paths = _container_paths(get(tree.data, *path), path)
            containers = [PodContainer(tree, container_path, visible_maps) for container_path in container_paths]
            workloads.append(Workload(self._metadata(path, "name"), list(containers)))
        self._read(workloads)

    def _metadata(self, object_path: DataPath, field: str) -> str:
        return str(get(self.tree.data, *object_path, "metadata", field) or "")

    def _config_maps_by_namespace(self) -> dict[str, dict[str, DataPath]]:
        by_namespace: dict[str, dict[str, DataPath]] = {}
        for path in self._map_paths:
            config_maps = by_namespace.setdefault(self._metadata(path, "namespace"), {})
            config_maps[self._metadata(path, "name")] = (*path, "data")
        return by_namespace

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        return yamledit.rewrite(self.tree, self._edited_data(changes), marks)

    def _claims(self, injectors: Sequence[Injector]) -> Iterator[Claim]:
        yield from super()._claims(injectors)
        for path in self._object_paths:
            yield Claim((*path, *LAST_APPLIED))

        if not self._servers:  # the workloads that use its ConfigMaps are then in other files
            return

        scripted = [server.container for server in self._servers.values() if isinstance(server, ScriptedServer)]
        known_paths = {container.path for container in scripted}
        for server in self._servers.values():
            if isinstance(server, ContainerServer) and server.command.injector:
                known_paths.add(server.container.path)
        opaque_maps = _mounted_maps(container for container in self._containers if container.path not in known_paths)
        shell_maps = _mounted_maps(scripted)
        for path in configmaps.unused_keys(self.tree.data, self._map_paths, opaque_maps, shell_maps):
            yield Claim(path)


def _mounted_maps(containers: Iterable[Container]) -> set[str]:
    names = set()
    for container in containers:
        assert isinstance(container, PodContainer)
        names |= container.mounted_config_maps()
    return names


def _object_paths(tree: Tree) -> list[DataPath]:
    """Return the path of each object: first the file's documents, and then the items of any `List` among them."""
    document_paths: list[DataPath] = [()]
    if tree.is_stream:
        document_paths = [(index,) for index in range(len(tree.data))]

    item_paths = []
    for path in document_paths:
        for index in range(len(list_at(tree.data, *path, "items"))):
            item_paths.append((*path, "items", index))
    return document_paths + item_paths


def _container_paths(value: Any, path: DataPath) -> list[DataPath]:
    """Return the path of each container within a value, at any depth. `path` leads to that value.

    A custom resource may keep one under any name, so whatever has a container's fields counts as one.
    """
    paths: list[DataPath] = []
    for step, child in children(value):
        if step in NO_CONTAINERS_BELOW:
            continue

        # `mainContainer` is where a service of a v1alpha1 DynamoGraphDeployment has its server.
        if isinstance(child, dict) and (path[-1:] == ("containers",) or step == "mainContainer"):
            paths.append((*path, step))
            continue

        inner_paths = _container_paths(child, (*path, step))
        has_words = list_at(child, "command") or list_at(child, "args")
        if has_words or (list_at(child, "env") and not inner_paths):  # around a container, `env` is for that one
            paths.append((*path, step))
        paths += inner_paths
    return paths
