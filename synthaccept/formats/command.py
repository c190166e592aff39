"""A server's command line and environment, as one variant with one worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags as commandline
from synthaccept.model import Change, Variant, Worker, changes_in
from synthaccept.text.yamltree import Tree

PLACE = Place("the command")


def _config_file(path: str) -> Any:
    return Tree(files.read(path), path).data


class Command:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        framework: str | None = None,
        load: Callable[[str], Any] = _config_file,
    ) -> None:
        self.argv, self.env, self._framework, self._load = [str(word) for word in argv], dict(env), framework, load
        found = commandline.recognise(self.argv)
        if not found and not framework:
            way_out = "name its engine with --framework; a server inside `sh -c` needs `synthaccept exec` in there"
            raise Refusal(f"no engine's server is recognised in `{' '.join(self.argv)[:80]}`", way_out=way_out)
        injector, start = found or (registry.find(framework or ""), 1)
        self.wrapper = self.argv[:start]
        self._flags = commandline.flags(self.argv, start)
        self._configured = commandline.configured(injector, self._flags, load)
        args = commandline.arguments(self._flags, self._configured)
        role = commandline.role(args)
        self.worker = Worker(role, role, injector.name, args, self.env, lambda _: PLACE)
        self.variant = Variant("", (self.worker,), tuple(commandline.models(args, self.argv[start:] if found else ())))

    def after(self, changes: list[Change]) -> Command:
        edits = commandline.edit(self.argv, self._flags, self._configured, changes_in(changes, "args"))
        env = self.worker.after(changes_in(changes, "env")).env
        return Command(edits.applied(self.argv), env, self._framework, self._load)
