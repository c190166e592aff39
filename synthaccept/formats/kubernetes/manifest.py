"""A file of Kubernetes objects. Each workload that starts a server is a variant."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.formats.document import Changes, Document, check_count
from synthaccept.formats.kubernetes.container import APPEND, Container
from synthaccept.model import DECODE, EVAL_ONLY, RUN_EVAL, Remark, Variant, Worker
from synthaccept.text import data, yamledit
from synthaccept.text.data import DataPath, get, list_at
from synthaccept.text.splice import Edited
from synthaccept.text.yamltree import Tree
from synthaccept.values import is_true

Server = tuple[Container, Worker]


class Manifest(Document):
    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        self._containers: dict[str, Container] = {}
        roots: list[DataPath] = [(index,) for index in range(len(tree.data))] if tree.several else [()]
        roots += [(*root, "items", at) for root in roots for at in range(len(list_at(tree.data, *root, "items")))]
        check_count(sum(get(tree.data, *root, "spec") is not None for root in roots), tree, ())
        config_maps: dict[Any, dict[str, DataPath]] = {}
        for root in (root for root in roots if self._field(root, "kind") == "ConfigMap"):
            namespace = config_maps.setdefault(self._field(root, "metadata", "namespace"), {})
            namespace[self._field(root, "metadata", "name")] = (*root, "data")
        found: list[tuple[str, list[Server]]] = []
        for root in roots:
            maps = config_maps.get("", {}) | config_maps.get(self._field(root, "metadata", "namespace"), {})
            paths = _containers(get(tree.data, *root, "spec"), (*root, "spec"))
            servers = [server for path in paths for server in self._servers(path, maps, framework)]
            found.append((self._field(root, "metadata", "name"), servers))
        # Prefill often has a workload of its own, and then takes its acceptance length from the decode one.
        decoding = [servers for _, servers in found if any(worker.role == DECODE for _, worker in servers)]
        for name, servers in found:
            if len(decoding) == 1 and not any(worker.generates for _, worker in servers):
                decoding[0] += [(container, w._replace(name=f"{name}/{w.name}")) for container, w in servers]
                servers.clear()
        self.variants = [self._variant(name, servers) for name, servers in found if servers]

    def _servers(self, path: DataPath, config_maps: dict[str, DataPath], framework: str | None) -> list[Server]:
        first = Container(self.tree, path, config_maps)
        found = [(first, first.worker(framework))]
        others = (Container(self.tree, path, config_maps, nth) for nth in range(1, first.servers))
        found += [(container, container.worker(framework)) for container in others]
        servers = [(container, worker._replace(name=self._name(path))) for container, worker in found if worker]
        if stray := first.unread_switch([worker for _, worker in servers]):
            self.unread_switches += (stray,)
        return servers

    def _field(self, root: DataPath, *path: str) -> str:
        return str(get(self.tree.data, *root, *path) or "")

    def _name(self, path: DataPath) -> str:
        """The service or component that a container belongs to, or else its own name."""
        for index, step in enumerate(path[:-1]):
            if step in ("services", "components"):
                return self._field(path[: index + 2], "name") or str(path[index + 1])
        return self._field(path, "name") or "main"

    def _variant(self, name: str, servers: list[Server]) -> Variant:
        variant = Variant(name, ())
        for container, worker in servers:
            while variant.label(worker) in self._containers:
                worker = worker._replace(name=f"{worker.name}'")
            self._containers[variant.label(worker)] = container
            variant = variant._replace(
                workers=(*variant.workers, worker),
                models=tuple(dict.fromkeys((*variant.models, *container.models))),
                doubts=(*variant.doubts, *container.doubts),
            )
            for flag in (flag for flag in (EVAL_ONLY, RUN_EVAL) if is_true(worker.env.get(flag))):
                variant = variant._replace(accuracy=Remark(f"{flag} is set", worker.locate(("env", flag))))
        return variant

    def _apply(self, changes: Changes, marks: yamledit.Marks) -> Tree:
        wishes: dict[DataPath, Any] = {}
        for label, container in self._containers.items():
            try:
                own = list(container.wishes(changes.get(label, [])))
            except Refusal as refusal:
                raise refusal.at(self.tree.locate(container.path)) from refusal
            for path, value in own:
                earlier: Any = wishes.get(path)
                if path[-1] == APPEND:  # the servers of one script share their container's variables
                    wishes[path] = (earlier or []) + [item for item in value if item not in (earlier or [])]
                elif container.nth and isinstance(earlier, Edited) and path == container.slots[0]:
                    wishes[path] = Edited.of(earlier.old, [*earlier.splices, *value.splices])
                elif wishes.setdefault(path, value) != value:
                    cause = "the file cannot express this edit: workers that need different values share this one"
                    raise Refusal(cause, self.tree.locate(path), "give each worker its own")
        wanted = data.copied(self.tree.data)
        for path, value in wishes.items():
            if path[-1] == APPEND:
                data.put(wanted, path[:-1], list_at(wanted, *path[:-1]) + value)
            elif value is not None:
                data.put(wanted, path, value)
        removed = [path for path, value in wishes.items() if value is None]
        for path in sorted(removed, key=lambda path: -path[-1] if isinstance(path[-1], int) else 0):
            del get(wanted, *path[:-1])[path[-1]]
        return yamledit.rewrite(self.tree, wanted, marks)


def _containers(value: Any, path: DataPath) -> Iterator[DataPath]:
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in steps:
        if isinstance(child, dict) and (step == "mainContainer" or path[-1] == "containers"):
            yield (*path, step)
        else:
            yield from _containers(child, (*path, step))
