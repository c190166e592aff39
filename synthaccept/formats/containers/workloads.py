"""A file whose servers start in containers. Each workload that starts a server is a variant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.formats import accounting
from synthaccept.formats.accounting import Accounting, Claim
from synthaccept.formats.containers import claims, edits, scripts, servers
from synthaccept.formats.containers.container import Container
from synthaccept.formats.containers.edits import AnyServer
from synthaccept.formats.containers.scripts import ContainerScript, ScriptedServer
from synthaccept.formats.document import Changes, YamlDocument
from synthaccept.model import DECODE, EVAL_ONLY, RUN_EVAL, Remark, Variant, Worker
from synthaccept.values import is_true

LONGEST_COMMAND_SHOWN = 60


class Workload(NamedTuple):
    """Containers that are started together, such as those of a Deployment, or one service of a Compose file."""

    name: str
    containers: list[Container]


class _ServingWorkload(NamedTuple):
    name: str
    servers: list[AnyServer]


class WorkloadFile(YamlDocument):
    """A subclass finds its workloads, and gives them to `_read` as it is made."""

    def _read(self, workloads: Iterable[Workload]) -> None:
        self._containers: list[Container] = []
        self._servers: dict[str, AnyServer] = {}  # by the worker's label
        self._scripts: list[ContainerScript] = []
        self._unknown: list[Container] = []

        serving = []
        for workload in workloads:
            workload_servers = []
            for container in workload.containers:
                workload_servers += self._read_container(container)
            if workload_servers:
                serving.append(_ServingWorkload(workload.name, workload_servers))

        self.variants = [self._variant(workload) for workload in _with_prefill_joined(serving)]
        self.unknown_commands = tuple(_not_a_known_server(container) for container in self._unknown)

        seeming_servers = [container for container in self._unknown if servers.seems_to_speculate(container)]
        self.doubts = tuple(_not_a_known_server(container) for container in seeming_servers)
        self.doubts += tuple(doubt for script in self._scripts for doubt in script.reading.doubts)

    def account(self, injectors: Sequence[Injector] | None = None) -> Accounting:
        in_this_file = super().account(injectors)
        from_afar = accounting.not_excused(list(self._switches_set_from_afar()), self.tree.text)
        lines = {remark.place.line for remark in from_afar}
        others = [remark for remark in in_this_file.unread if remark.place.line not in lines]
        return in_this_file._replace(unread=from_afar + others)

    def _claims(self, injectors: Sequence[Injector]) -> Iterator[Claim]:
        for server in self._servers.values():
            if isinstance(server, ScriptedServer):
                yield from claims.of_scripted_server(server, injectors)
            else:
                yield from claims.of_server(server, injectors)
        for script in self._scripts:
            yield from claims.of_script(script, injectors)

    def _edited_data(self, changes: Changes) -> Any:
        return edits.edited_data(self.tree, self._servers, changes)

    def _read_container(self, container: Container) -> list[AnyServer]:
        self._containers.append(container)
        container_servers: list[AnyServer] = []
        script = scripts.of_container(container, self.framework)
        if script:
            self._scripts.append(script)
            container_servers += script.servers()
        if not container_servers:  # a script that starts no known server may still be known by the container's switch
            container_servers += servers.read_servers(container, self.framework)
        if not container_servers and not (script and script.reading.doubts):
            self._unknown.append(container)
        return container_servers

    def _switches_set_from_afar(self) -> Iterator[Remark]:
        """Yield a remark for each switch variable that gets its value from outside the file, as from a Secret."""
        for container in self._containers:
            for name in sorted(registry.variables()):
                variable = container.variable(name)
                if variable and variable.value is None:
                    yield Remark(f"the value of {name} is not in this file", self.tree.locate(variable.entry_path))

    def _variant(self, workload: _ServingWorkload) -> Variant:
        variant = Variant(workload.name, workers=())
        workers = []
        models: list[str] = []
        doubts = []
        for server in workload.servers:
            while variant.label(server.worker) in self._servers:  # as with the second server of one script
                server = server.renamed(f"{server.worker.name}'")
            self._servers[variant.label(server.worker)] = server

            workers.append(server.worker)
            models += server.worker.models
            doubts += server.doubts

        return variant._replace(
            workers=tuple(workers),
            models=tuple(dict.fromkeys(models)),
            accuracy=_accuracy(workers) or _evaluation_in_a_script(workload.servers),
            doubts=tuple(doubts),
        )


def _not_a_known_server(container: Container) -> Remark:
    command = " ".join(" ".join(word.text for word in container.words).split())
    if len(command) > LONGEST_COMMAND_SHOWN:
        command = f"{command[:LONGEST_COMMAND_SHOWN]}..."

    started = f"`{command}`"
    if not container.replaces_entry_point and (not command or command.startswith("-")):
        started = f"the entry point of {container.image or 'its image'}"
    return Remark(f"{container.name} starts {started}, which is not a known server", container.place())


def _with_prefill_joined(workloads: list[_ServingWorkload]) -> list[_ServingWorkload]:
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


def _decodes(workload: _ServingWorkload) -> bool:
    return any(server.worker.role == DECODE for server in workload.servers)


def _accuracy(workers: list[Worker]) -> Remark | None:
    """Return what makes these workers an accuracy run, if they are one. Of several causes, the last is given."""
    accuracy = None
    for worker in workers:
        for name in (EVAL_ONLY, RUN_EVAL):
            if is_true(worker.env.get(name)):
                accuracy = Remark(f"{name} is set", worker.locate(("env", name)))
    return accuracy


def _evaluation_in_a_script(all_servers: list[AnyServer]) -> Remark | None:
    for server in all_servers:
        if isinstance(server, ScriptedServer) and server.starts[0].accuracy and not server.starts[0].is_evaluation_path:
            return server.starts[0].accuracy
    return None
