"""Reads the servers of one container as workers, and notices a switch that none of them accounts for."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags
from synthaccept.formats.flags import Flag
from synthaccept.formats.kubernetes.command import ContainerCommand
from synthaccept.formats.kubernetes.environment import SHELL_REFERENCE, ConfigMaps
from synthaccept.model import ARGUMENTS, DECODE, IMAGE, PREFILL, Remark, SettingKey, Shadowed, Worker
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

ABOUT_DRAFTS = r"spec|config|draft|mtp|method|^-sc"
"""Matches the names of the flags in which an unresolved variable can hide a switch or a draft length.

`-sc` is vLLM's short form of `--speculative-config`.
"""
COMPONENT_TYPE_FIELDS = ("subComponentType", "componentType", "type")
"""Where a DynamoGraphDeployment says what a service is for. The first two are of v1alpha1, and `type` is of v1beta1."""


class ContainerServer(NamedTuple):
    """One server that a container starts: its worker, and all else that was learnt in reading it."""

    worker: Worker
    command: ContainerCommand
    weaker_args: dict[str, Any]
    """The arguments that config files and variables give it. A flag in its command overrides them."""
    models: list[str]
    doubts: list[Remark]

    def renamed(self, name: str) -> ContainerServer:
        return self._replace(worker=self.worker._replace(name=name))


class Container:
    """One container, with the servers that it starts."""

    def __init__(self, tree: Tree, path: DataPath, config_maps: ConfigMaps, framework: str | None) -> None:
        self.servers: list[ContainerServer] = []
        self._framework = framework

        first_command = ContainerCommand(tree, path, config_maps)
        self._read(first_command)
        for server_index in range(1, first_command.server_count):
            self._read(ContainerCommand(tree, path, config_maps, server_index))

        self.unread_switch = _switch_set_from_afar(first_command) or self._switch_in_unread_text(first_command)

    def _read(self, command: ContainerCommand) -> None:
        if command.injector:
            self.servers.append(_ServerReader(command).read(command.injector))
            return

        server = _server_behind_wrapper(command, self._framework)
        if server:
            self.servers.append(server)

    def _switch_in_unread_text(self, command: ContainerCommand) -> Remark | None:
        """Return a remark if the container's command, or a script that it names, has a switch that no worker has."""
        name = flags.mentioned_switch(_all_text(command))
        if not name:
            return None

        for server in self.servers:
            if registry.switch_of(server.worker):
                return None
        return Remark(f"{name} stands in a script or word that is not followed", command.place())


def _server_behind_wrapper(command: ContainerCommand, framework: str | None) -> ContainerServer | None:
    """Read an unknown command as each engine's server in turn, and return the first reading that fits.

    A reading fits if it has that engine's switch, or if the user has named that engine and it speculates.
    """
    named_injector = registry.find(framework) if framework else None
    for injector in registry.every():
        with contextlib.suppress(Refusal):  # arguments that an injector cannot read are not meant for its engine
            server = _ServerReader(command).read(injector)
            if injector is named_injector and injector.speculation(server.worker):
                return server
            if injector.switch(server.worker):
                server.doubts.append(Remark("the container's command is not a known server", command.place()))
                return server
    return None


def _switch_set_from_afar(command: ContainerCommand) -> Remark | None:
    """Return a remark if a switch variable gets its value from outside the file, such as from a Secret."""
    for name in sorted(registry.variables()):
        variable = command.environment.variable(name)
        if variable and variable.value is None and not variable.set_by_command:
            return Remark(f"the value of {name} is not in this file", command.tree.locate(variable.entry_path))
    return None


def _all_text(command: ContainerCommand) -> str:
    """Return a container's whole command with its variables expanded, and then each ConfigMap file that it names."""
    container = get(command.tree.data, *command.path)
    words = list_at(container, "command") + list_at(container, "args")
    text: str = command.environment.expand(" ".join(str(word) for word in words), SHELL_REFERENCE)

    for data_path in command.environment.config_maps.values():
        named_files = []
        for name, content in mapping_at(command.tree.data, *data_path).items():
            if f"/{name}" in text:
                named_files.append(str(content))
        text += "".join(named_files)
    return text


class _ServerReader:
    """Reads a command once, as the server of one engine, and collects what it cannot resolve."""

    def __init__(self, command: ContainerCommand) -> None:
        self._command = command
        self._doubts = list(command.doubts)

    def read(self, injector: Injector) -> ContainerServer:
        command = self._command
        expanded_flags = [self._expanded(flag) for flag in command.flags]
        flags_in_variables = command.flags_in_variables()

        weaker_args = flags.configured(injector, expanded_flags, self._load_config_file)
        split_flags = []
        for flags_of_word in flags_in_variables.values():
            split_flags += flags_of_word
        weaker_args |= flags.arguments(split_flags)
        args = flags.arguments(expanded_flags, weaker_args)

        for index in flags.positional(command.words, command.first_argument):
            is_model = index == command.first_argument
            if "$" in command.words[index] and not is_model and index not in flags_in_variables:
                self._doubt(f"{command.words[index]} may stand for further arguments", command.word_place(index))

        expanded_words = [command.expand(word) for word in command.words[command.first_argument :]]
        image = get(command.tree.data, *command.path, "image")
        worker = Worker(
            name=_name(command.tree, command.path),
            role=_declared_role(command.tree, command.path) or flags.role(args),
            engine=injector.name,
            args=args,
            env=command.environment.values(),
            locate=functools.partial(_locate, command),
            image=image if isinstance(image, str) else None,
            shadowed=functools.partial(_shadowed, command),
        )
        return ContainerServer(
            worker=worker,
            command=command,
            weaker_args=weaker_args,
            models=flags.models(args, expanded_words),
            doubts=self._doubts,
        )

    def _expanded(self, flag: Flag) -> Flag:
        """Return a flag with the variables in its value expanded. One that is left is a doubt, if it can matter."""
        value = self._command.expand(flag.value)
        unresolved = re.search(self._command.reference_pattern, str(value))
        if unresolved and re.search(ABOUT_DRAFTS, flag.name):
            self._doubt(f"{unresolved[0]} is not defined in this file", self._command.word_place(flag.indexes[-1]))
        return flag._replace(value=value)

    def _load_config_file(self, file: str) -> Any:
        config = self._command.environment.mounted(file)
        if config is None:
            self._doubt(f"the config file {file} is not in this manifest", self._command.place())
            return None
        return config.data

    def _doubt(self, text: str, place: Place) -> None:
        self._doubts.append(Remark(text, place))


def _name(tree: Tree, path: DataPath) -> str:
    """Return the name of the Dynamo service or component that a container belongs to, or else the container's own."""
    for index, step in enumerate(path[:-1]):
        if step in ("services", "components"):
            service_key = path[index + 1]
            return str(get(tree.data, *path[:index], step, service_key, "name") or service_key)
    return str(get(tree.data, *path, "name") or "main")


def _declared_role(tree: Tree, path: DataPath) -> str | None:
    """Return PREFILL or DECODE if an object that holds the container says so, in its type or else in a label."""
    types = []
    role_labels = []
    for length in range(len(path)):
        owner = mapping_at(tree.data, *path[:length])
        for field in COMPONENT_TYPE_FIELDS:
            types.append(owner.get(field))
        for label, value in mapping_at(owner, "metadata", "labels").items():
            if str(label).endswith("role"):  # such as llm-d's `llm-d.ai/role`
                role_labels.append(value)

    for declared in types + role_labels:
        if declared in (PREFILL, DECODE):
            return str(declared)
    return None


def _locate(command: ContainerCommand, key: SettingKey) -> Place:
    """Return where a setting's value stands: in a variable, or else in a word, or else in the container's field."""
    if key in (ARGUMENTS, IMAGE):
        return command.place(*key)

    section, name, *members = key
    if section == "env":
        variable = command.environment.variable(name)
    else:
        variable = command.variable_behind(name)
    if variable:
        path = variable.value_path or variable.entry_path
        return command.tree.locate((*path, *members))

    named_flags = flags.named(command.flags, name)
    if named_flags:
        return command.word_place(named_flags[-1].indexes[-1], *members)
    return command.place(section)


def _shadowed(command: ContainerCommand) -> Iterator[Shadowed]:
    for name, definitions in command.environment.definitions.items():
        for variable in definitions[:-1]:
            place = command.tree.locate(variable.entry_path)
            yield Shadowed(("env", name), variable.value, place, "a later definition")

    in_force = {flag.name: flag for flag in command.flags}
    for flag in command.flags:
        if flag is not in_force[flag.name]:
            value = command.expand(flag.value)
            yield Shadowed(("args", flag.name), value, command.word_place(flag.indexes[0]), "a later flag")
