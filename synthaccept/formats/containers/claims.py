"""The places of a file from which one container's server got its switch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.formats import accounting, flags
from synthaccept.formats.accounting import Claim
from synthaccept.formats.containers import servers
from synthaccept.formats.containers.container import Variable
from synthaccept.formats.containers.scripts import ContainerScript, ScriptedServer
from synthaccept.formats.containers.servers import ContainerServer
from synthaccept.formats.containers.traced import YamlString
from synthaccept.formats.scripts import claims as script_claims
from synthaccept.model import SettingKey
from synthaccept.text.splice import Span


def of_scripted_server(server: ScriptedServer, injectors: Sequence[Injector]) -> Iterator[Claim]:
    for key in accounting.switch_settings(server.worker, injectors):
        if key[0] == "env":
            for variable in server.container.definitions.get(key[1], []):
                yield from _of_variable(variable, key)


def of_script(script: ContainerScript, injectors: Sequence[Injector]) -> Iterator[Claim]:
    for origin, setting in script_claims.of_reading(script.reading, injectors):
        if isinstance(origin.holder, YamlString):
            yield Claim(origin.holder.path, setting, Span(origin.start, origin.end))


def of_server(server: ContainerServer, injectors: Sequence[Injector]) -> Iterator[Claim]:
    command = server.command
    for key in accounting.switch_settings(server.worker, injectors):
        if key[0] == "env":
            for variable in command.container.definitions.get(key[1], []):
                yield from _of_variable(variable, key)
        else:
            yield from _of_argument(server, key)

    # A server takes the last of a repeated flag, whereas a wrapper might do anything.
    if command.injector:
        for flag in flags.overridden(command.flags):
            for index in flag.indexes:
                yield Claim(command.words[index].path, span=command.words[index].span)


def _of_argument(server: ContainerServer, key: SettingKey) -> Iterator[Claim]:
    command = server.command
    name = key[1]

    variable = servers.variable_holding(command, registry.injector_of(server.worker), key)
    if variable:
        yield from _of_variable(variable, key)

    written_flags = flags.named(command.flags, name)
    if written_flags:
        for index in written_flags[-1].indexes:
            yield Claim(command.words[index].path, key, command.words[index].span)
        return

    for config in server.config_files:
        if name in config.args and config.file.path:
            yield Claim(config.file.path, key)


def _of_variable(variable: Variable, key: SettingKey) -> Iterator[Claim]:
    if variable.value is None:
        return
    if variable.word:
        yield Claim(variable.word.path, key, variable.word.span)
        return

    yield Claim(variable.entry_path, key)
    if variable.value_path:
        yield Claim(variable.value_path, key)
