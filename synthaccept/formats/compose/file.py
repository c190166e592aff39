"""A Compose file. Each service is a workload of one container."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from synthaccept import files
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place
from synthaccept.formats import accounting
from synthaccept.formats.accounting import Accounting, Claim
from synthaccept.formats.compose.service import Service
from synthaccept.formats.containers.workloads import Workload, WorkloadFile
from synthaccept.formats.document import Changes, check_count
from synthaccept.model import Remark
from synthaccept.text import dotenv, yamledit
from synthaccept.text.data import get, list_at, mapping_at
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamltree import Tree

SERVICE_FIELDS = ("image", "build", "command", "entrypoint", "environment", "env_file", "extends")
EXTENSION_PREFIX = "x-"
"""Compose ignores a top-level key that starts with this. An anchor there acts only through its aliases."""
DEFAULT_NAME = r"(?P<stem>(docker-)?compose)\.ya?ml"
"""Compose lays `STEM.override.yaml` over a file of such a name, unasked."""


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

        self._dot_env = self._beside(".env")
        defaults = {"PWD": os.curdir}  # Compose is taken to run in the file's own folder
        if os.path.isfile(self._dot_env):
            defaults |= dotenv.unquoted(files.read(self._dot_env))
        self._services = [Service(tree, name, defaults) for name in services]
        self._extensions = [key for key in tree.anchor_holders() if str(key).startswith(EXTENSION_PREFIX)]
        self._read(Workload(service.name, [service]) for service in self._services)

        self._merged_files = self._other_compose_files()
        for file, place in self._merged_files.items():
            self.doubts += (Remark(f"Compose also reads {file}, which is only searched for switches", place),)

    def account(self, injectors: Sequence[Injector] | None = None) -> Accounting:
        """Account also for the files that Compose, or a service, takes from beside this one."""
        neighbours = [file for file in self._merged_files if os.path.isfile(file)]
        for service in self._services:
            neighbours += service.neighbours()
        return super().account(injectors).plus(accounting.of_files(neighbours)).plus(self._account_for_dot_env())

    def _account_for_dot_env(self) -> Accounting:
        """Account for the values of `.env` that this file refers to. The names there reach no container."""
        if not os.path.isfile(self._dot_env):
            return Accounting([], [])

        referred_to = set(re.findall(r"\$\{?(\w+)", self.tree.text))
        values = []
        for line in files.read(self._dot_env).splitlines():
            name, _, value = line.partition("=")
            values.append(value if referred_to.intersection(name.split()) and "#" not in name else "")
        return accounting.of_text("\n".join(values), self._dot_env)

    def _other_compose_files(self) -> dict[str, Place]:
        """Return each file that Compose merges with this one, and the place that makes it do so."""
        places = {}
        for index, entry in enumerate(list_at(self.tree.data, "include")):
            for name in list_at(entry, "path") or [get(entry, "path") or entry]:
                places[self._beside(name)] = self.tree.locate(("include", index))

        for service in self._services:
            name = get(self.tree.data, *service.path, "extends", "file")
            if name:
                places[self._beside(name)] = service.place("extends")

        default_name = re.fullmatch(DEFAULT_NAME, os.path.basename(self.tree.file))
        if default_name:
            for suffix in ("yaml", "yml"):
                override = self._beside(f"{default_name['stem']}.override.{suffix}")
                if os.path.isfile(override):
                    places[override] = self.tree.locate(("services",))
        return places

    def _beside(self, name: Any) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self.tree.file), str(name)))

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        return yamledit.rewrite(self.tree, self._edited_data(changes), marks, anchor_holders=self._extensions)

    def _claims(self, injectors: Sequence[Injector]) -> Iterator[Claim]:
        yield from super()._claims(injectors)
        for key in self._extensions:
            yield Claim((key,))
