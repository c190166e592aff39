"""A server's command line and environment, as one variant with one worker."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Advice, Place, Refusal, Remedy
from synthaccept.formats import accounting, docker, flags, textfiles, wrappers
from synthaccept.formats.accounting import Accounting, Claim
from synthaccept.formats.document import Changes, Records
from synthaccept.formats.mentions import DataMention
from synthaccept.model import Change, Remark, Variant, Worker, changes_in
from synthaccept.text.yamltree import Tree
from synthaccept.values import number

COMMAND_PLACE = Place("the command")
LIST_OF_NAMES = r"(--[\w-]+=)?\w+(,\w+)*"
"""Matches a word such as `NAME` or `--export=ALL,NAME`."""


def _read_config_file(path: str) -> Any:
    return Tree(files.read(path), path).data


class Command:
    """The words that start a server, and the variables that the first of those words gets. It is an `Editable`."""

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
        self._doubts: list[Remark] = []

        self._container = docker.find(self.argv)
        self._start = self._container.image_index + 1 if self._container else 0  # of the words that see its variables
        server_env = self._container.environment(self.env) if self._container else self.env

        known_server = self._known_server()
        self.is_known_server = known_server is not None  # and not a script of the user's own
        self._injector, self._first_argument = known_server or self._named_server()
        self._flags = flags.parse(self.argv, self._first_argument)

        command_words = self.argv[self._start : self._first_argument] if known_server else []
        variable_args = flags.from_variables(self._injector, server_env, command_words)
        self._config_files = self._read_config_files(variable_args)
        self._weaker_args: dict[str, Any] = {}
        for config in self._config_files.values():
            self._weaker_args |= config
        self._weaker_args |= variable_args

        args = flags.arguments(self._flags, self._weaker_args)
        server_words = self.argv[self._first_argument :] if known_server else []  # a script's need not name the model
        models = tuple(flags.models(args, server_words))
        role = flags.role(args)
        image = self._container.image if self._container else None
        self.worker = Worker(role, role, self._injector.name, args, server_env, _locate, image, models=models)
        self.variant = Variant("", (self.worker,), models, doubts=tuple(self._doubts))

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
        flagless = () if self._injector.config_holds_flags else tuple(self._weaker_args)
        edits = flags.edit(self.argv, self._flags, self._weaker_args, changes_in(changes, "args"), flagless)
        argv = edits.applied(self.argv)

        variable_changes = changes_in(changes, "env")
        if self._container:
            argv = self._container.with_variables(variable_changes) + argv[self._container.image_index :]
            variable_changes = [change for change in variable_changes if change.value is None]
        env = self.worker._replace(env=self.env).after(variable_changes).env
        return Command(argv, env, self._framework, self._load)

    def wrapper_that_drops_switch(self) -> str | None:
        """Return the program that would keep the variables of the server's switch from reaching it."""
        names = [name for name in self._injector.variables if name in self.worker.env]
        end = self._first_argument if self.is_known_server else len(self.argv)
        return wrappers.dropping(self.argv[self._start : end], names)

    def account(self) -> Accounting:
        """Return the mentions of a switch that are not the worker's: in its words, config files and scripts."""
        injectors = registry.every()
        variable_args = flags.from_variables(self._injector, self.worker.env)
        content = {"argv": self.argv, "variables": variable_args, **self._config_files}

        def locate(found: DataMention) -> Place:
            return Place(found.path[0]) if found.path[0] in self._config_files else COMMAND_PLACE

        total = accounting.of_data(content, self._claims, locate, injectors)
        for script in self._scripts():
            total = total.plus(accounting.of_text(files.read(script), script))
        return total

    def _known_server(self) -> tuple[Injector, int] | None:
        """Return the injector for the server, and the index of that server's first argument."""
        entry_point = self._container.entry_point if self._container else None
        prefix = entry_point or []
        recognised = flags.recognise(prefix + self.argv[self._start :])
        if recognised:
            injector, length = recognised
            return injector, self._start + max(0, length - len(prefix))

        if self._container and entry_point is None:
            image_injector = flags.injector_of_image(self._container.image)
            if image_injector:
                return image_injector, self._start
        return None

    def _named_server(self) -> tuple[Injector, int]:
        if not self._framework:
            cause = f"no engine's server is recognised in `{' '.join(self.argv)[:80]}`"
            raise Refusal(cause, way_out=Advice(Remedy.NAME_FRAMEWORK))
        return registry.find(self._framework), max(self._start, 1)

    def _read_config_files(self, variable_args: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Return the arguments in each config file that the server loads, by the file's path."""
        ignored = flags.ignored_config(self._injector, self._flags)
        if ignored:
            self._doubts.append(Remark(ignored, COMMAND_PLACE))

        configs = {}
        for name in flags.config_files(self._injector, self._flags, variable_args):
            path = self._on_host(name)
            if path is None:
                self._doubts.append(Remark(f"the config file {name} is not mounted from here", COMMAND_PLACE))
                continue
            content = self._load(path)
            if isinstance(content, dict):
                configs[path] = flags.present(content)
        return configs

    def _on_host(self, file: str) -> str | None:
        if self._container:
            return self._container.on_host(file)
        return file

    def _scripts(self) -> list[str]:
        """Return the shell scripts that the command runs before the server, or in its place."""
        end = self._first_argument if self.is_known_server else len(self.argv)
        names = self.argv[self._start : end]
        if self._container:
            names += self._container.entry_point or []

        scripts = []
        for name in names:
            path = self._on_host(name)
            if path and os.path.isfile(path) and textfiles.is_searched_as_text(path):
                scripts.append(path)
        return scripts

    def _claims(self) -> Iterator[Claim]:
        for key in accounting.switch_settings(self.worker, registry.every()):
            section, name, *_members = key
            if section == "args":
                yield from (Claim((path, name), key) for path in self._config_files)
                for flag in flags.named(self._flags, name):
                    yield from (Claim(("argv", index), key) for index in flag.indexes)
            elif self._container:
                for option in self._container.definitions(name):
                    yield from (Claim(("argv", index), key) for index in option.indexes)

        # A wrapper that names a variable without a value passes on the one that it was given.
        for index in range(self._start, self._first_argument - 1):
            if re.fullmatch(LIST_OF_NAMES, self.argv[index]) and number(self.argv[index + 1]) is None:
                yield Claim(("argv", index))

        # A server takes the last of a repeated flag, and a flag over the same key of its config file.
        in_force = {flag.name: flag for flag in self._flags}
        for flag in self._flags:
            if flag is not in_force[flag.name]:
                yield from (Claim(("argv", index)) for index in flag.indexes)
            if self._injector.config_holds_flags:
                yield from (Claim((path, flag.name)) for path in self._config_files)


def _locate(_key: object) -> Place:
    return COMMAND_PLACE
