"""A Compose file. Each service is a workload of one container."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from synthaccept import files
from synthaccept.engine_api.injector import Injector
from synthaccept.formats import accounting
from synthaccept.formats.accounting import Accounting, Claim
from synthaccept.formats.compose.service import Service
from synthaccept.formats.containers.workloads import Workload, WorkloadFile
from synthaccept.formats.document import Changes, check_count
from synthaccept.text import dotenv, yamledit
from synthaccept.text.data import mapping_at
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamltree import Tree

SERVICE_FIELDS = ("image", "build", "command", "entrypoint", "environment", "env_file", "extends")
EXTENSION_PREFIX = "x-"
"""Compose ignores a top-level key that starts with this. An anchor there acts only through its aliases."""


def is_compose_file(content: Any) -> bool:
    for service in mapping_at(content, "services").values():
        if any(field in mapping_at(service) for field in SERVICE_FIELDS):
            return True
    return False


class ComposeFile(WorkloadFile):
    takes_bare_values = True

    def __init__(self, tree: Tree, framework: str | None = None) -> None:
        super().__init__(tree, framework)
        services = mapping_at(tree.data, "services")
        check_count(len(services), tree, ("services",))

        dot_env = os.path.join(os.path.dirname(tree.file), ".env")
        defaults = dotenv.unquoted(files.read(dot_env)) if os.path.isfile(dot_env) else {}
        self._services = [Service(tree, name, defaults) for name in services]
        self._extensions = [key for key in tree.anchor_holders() if str(key).startswith(EXTENSION_PREFIX)]
        self._read(Workload(service.name, [service]) for service in self._services)

    def account(self, injectors: Sequence[Injector] | None = None) -> Accounting:
        """Account also for the environment files and scripts that the services take from beside this file."""
        neighbours: dict[str, str] = {}
        for service in self._services:
            neighbours |= {file.name: file.text for file in service.neighbours()}

        total = super().account(injectors)
        for name, text in neighbours.items():
            total = total.plus(accounting.of_text(text, name))
        return total

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        return yamledit.rewrite(self.tree, self._edited_data(changes), marks, anchor_holders=self._extensions)

    def _claims(self, injectors: Sequence[Injector]) -> Iterator[Claim]:
        yield from super()._claims(injectors)
        for key in self._extensions:
            yield Claim((key,))
