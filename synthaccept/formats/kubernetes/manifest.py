"""A file of Kubernetes objects. Each workload that starts a server is a variant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from synthaccept.formats.document import Changes, Document, check_count
from synthaccept.formats.kubernetes import edits
from synthaccept.formats.kubernetes.container import Container, ContainerServer
from synthaccept.formats.kubernetes.environment import ConfigMaps
from synthaccept.model import DECODE, EVAL_ONLY, RUN_EVAL, Remark, Variant, Worker
from synthaccept.text import yamledit
from synthaccept.text.data import DataPath, get, list_at
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamltree import Tree
from synthaccept.values import is_true


class Workload(NamedTuple):
    """An object that starts servers, such as a Deployment or a DynamoGraphDeployment."""

    name: str
    servers: list[ContainerServer]


class Manifest(Document):
    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        self.unread_switches = ()
        self._servers: dict[str, ContainerServer] = {}  # by the worker's label

        object_paths = _object_paths(tree)
        with_spec = [path for path in object_paths if get(tree.data, *path, "spec") is not None]
        check_count(len(with_spec), tree, ())

        config_maps = self._config_maps_by_namespace(object_paths)
        workloads = []
        for path in with_spec:
            # A ConfigMap that states no namespace may be applied to any.
            visible_maps = config_maps.get("", {}) | config_maps.get(self._metadata(path, "namespace"), {})
            servers = self._read_containers(path, visible_maps)
            if servers:
                workloads.append(Workload(self._metadata(path, "name"), servers))

        self.variants = []
        for workload in _with_prefill_joined(workloads):
            self._add_variant(workload)

    def _metadata(self, object_path: DataPath, field: str) -> str:
        return str(get(self.tree.data, *object_path, "metadata", field) or "")

    def _config_maps_by_namespace(self, object_paths: list[DataPath]) -> dict[str, dict[str, DataPath]]:
        by_namespace: dict[str, dict[str, DataPath]] = {}
        for path in object_paths:
            if get(self.tree.data, *path, "kind") == "ConfigMap":
                config_maps = by_namespace.setdefault(self._metadata(path, "namespace"), {})
                config_maps[self._metadata(path, "name")] = (*path, "data")
        return by_namespace

    def _read_containers(self, object_path: DataPath, config_maps: ConfigMaps) -> list[ContainerServer]:
        """Return the servers that an object's containers start, and note any switch that belongs to none of them."""
        spec_path = (*object_path, "spec")
        servers = []
        for path in _container_paths(get(self.tree.data, *spec_path), spec_path):
            container = Container(self.tree, path, config_maps, self.framework)
            servers += container.servers
            if container.unread_switch:
                self.unread_switches += (container.unread_switch,)
        return servers

    def _add_variant(self, workload: Workload) -> None:
        variant = Variant(workload.name, workers=())
        workers = []
        models = []
        doubts = []
        for server in workload.servers:
            while variant.label(server.worker) in self._servers:  # as with the second server of one script
                server = server.renamed(f"{server.worker.name}'")
            self._servers[variant.label(server.worker)] = server

            workers.append(server.worker)
            models += server.models
            doubts += server.doubts

        variant = variant._replace(
            workers=tuple(workers),
            models=tuple(dict.fromkeys(models)),
            accuracy=_accuracy(workers),
            doubts=tuple(doubts),
        )
        self.variants.append(variant)

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        wanted = edits.edited_data(self.tree, self._servers, changes)
        return yamledit.rewrite(self.tree, wanted, marks)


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


def _container_paths(value: Any, path: DataPath) -> Iterator[DataPath]:
    """Yield the path of each container within a value, at any depth. `path` leads to that value."""
    children: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value)

    for step, child in children:
        # `mainContainer` is where a service of a v1alpha1 DynamoGraphDeployment has its server.
        if isinstance(child, dict) and (path[-1] == "containers" or step == "mainContainer"):
            yield (*path, step)
        else:
            yield from _container_paths(child, (*path, step))


def _with_prefill_joined(workloads: list[Workload]) -> list[Workload]:
    """Return the workloads, with those that only prefill joined to the one that decodes, if just one does.

    Prefill often has a workload of its own, and then takes its acceptance length from the decode one.
    """
    decoding = [workload for workload in workloads if _decodes(workload)]
    if len(decoding) != 1:
        return workloads

    remaining = []
    for workload in workloads:
        if any(server.worker.generates for server in workload.servers):
            remaining.append(workload)
            continue
        for server in workload.servers:
            decoding[0].servers.append(server.renamed(f"{workload.name}/{server.worker.name}"))
    return remaining


def _decodes(workload: Workload) -> bool:
    return any(server.worker.role == DECODE for server in workload.servers)


def _accuracy(workers: list[Worker]) -> Remark | None:
    """Return what makes these workers an accuracy run, if they are one. Of several causes, the last is given."""
    accuracy = None
    for worker in workers:
        for name in (EVAL_ONLY, RUN_EVAL):
            if is_true(worker.env.get(name)):
                accuracy = Remark(f"{name} is set", worker.locate(("env", name)))
    return accuracy
