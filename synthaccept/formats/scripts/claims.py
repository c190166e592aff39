"""The places of a script whose mentions of a switch were read, or have no effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from synthaccept.engine_api.injector import Injector
from synthaccept.formats import accounting, flags
from synthaccept.formats.scripts.reading import Reading
from synthaccept.formats.scripts.servers import ScriptServer
from synthaccept.model import SettingKey
from synthaccept.shell.values import Origin, Text


class ScriptClaim(NamedTuple):
    origin: Origin
    setting: SettingKey | None = None
    """The setting of which alone the names are covered, if not all are."""


def of_reading(reading: Reading, injectors: Sequence[Injector]) -> Iterator[ScriptClaim]:
    variables = set()
    for start in reading.starts:
        for key in accounting.switch_settings(start.server.worker, injectors):
            yield from _of_setting(start.server, key)
            if key[0] == "env":
                variables.add(key[1])

        # A server takes the last of a repeated flag.
        for flag in flags.overridden(start.server.flags):
            for index in flag.indexes:
                yield from _of_text(start.server.call.words[index], None)

    for trace in reading.traces:
        for span in trace.inert:
            if span.origin and reading.starts:  # what a script without a server prints may be run by another
                yield ScriptClaim(span.origin)
        for name, origin in trace.exports:
            if name in variables:
                yield ScriptClaim(origin, ("env", name))


def _of_setting(server: ScriptServer, key: SettingKey) -> Iterator[ScriptClaim]:
    section, name, *_members = key
    if section == "env":
        origin = server.environment[name].origin
        if origin:
            yield ScriptClaim(origin, key)
        for word in server.call.outer_words + server.call.words[: server.first_argument]:  # as in `-e NAME`
            yield from _of_text(word, key)
        return

    for flag in flags.named(server.flags, name):
        for index in flag.indexes:
            yield from _of_text(server.call.words[index], key)
    for config in server.config_files:
        if name in config.args:
            yield from _of_text(config.text, key)


def _of_text(text: Text, key: SettingKey | None) -> Iterator[ScriptClaim]:
    for part in text.parts:
        if part.origin:
            yield ScriptClaim(part.origin, key)
