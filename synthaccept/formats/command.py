"""A server's command line and environment, as one variant with one worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Advice, Place, Refusal, Remedy
from synthaccept.formats import flags
from synthaccept.formats.document import Changes, Records
from synthaccept.model import Change, Variant, Worker, changes_in
from synthaccept.text.yamltree import Tree

COMMAND_PLACE = Place("the command")


def _read_config_file(path: str) -> Any:
    return Tree(files.read(path), path).data


class Command:
    """The words that start a server, and the variables that it gets. It is an `Editable`."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        framework: str | None = None,
        load: Callable[[str], Any] = _read_config_file,
    ) -> None:
        """`framework` names the engine behind a user's own script. `load` reads a config file that a flag names."""
        self.argv = [str(word) for word in argv]
        self.env = dict(env)
        self._framework = framework
        self._load = load

        recognised = flags.recognise(self.argv)
        if recognised:
            injector, first_argument = recognised
            server_words = self.argv[first_argument:]
        elif framework:
            injector, first_argument = registry.find(framework), 1
            server_words = []  # a script's positional words need not name the model
        else:
            cause = f"no engine's server is recognised in `{' '.join(self.argv)[:80]}`"
            raise Refusal(cause, way_out=Advice(Remedy.NAME_FRAMEWORK))

        self.wrapper = self.argv[:first_argument]
        """The words before the server's arguments, such as `srun ... engine serve`."""
        self._flags = flags.parse(self.argv, first_argument)
        self._configured = flags.configured(injector, self._flags, load)

        args = flags.arguments(self._flags, self._configured)
        role = flags.role(args)
        self.worker = Worker(role, role, injector.name, args, self.env, locate=lambda _key: COMMAND_PLACE)
        self.variant = Variant("", (self.worker,), tuple(flags.models(args, server_words)))

    @property
    def variants(self) -> list[Variant]:
        return [self.variant]

    @property
    def records(self) -> Records:
        """A command line has no place to keep any."""
        return {}

    def edited(self, changes: Changes, records: Records) -> Command:
        return self.after(changes.get(self.worker.name, []))

    def after(self, changes: list[Change]) -> Command:
        """Return the command with changes made to its worker."""
        edits = flags.edit(self.argv, self._flags, self._configured, changes_in(changes, "args"))
        env = self.worker.after(changes_in(changes, "env")).env
        return Command(edits.applied(self.argv), env, self._framework, self._load)
