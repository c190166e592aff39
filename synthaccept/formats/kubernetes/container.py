"""One container of a Kubernetes manifest, read as a worker, and edits to its command and environment."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import flags as commandline
from synthaccept.formats.kubernetes.environment import POD_REFERENCE, SHELL_REFERENCE, Surroundings, Variable
from synthaccept.model import DECODE, PREFILL, Change, Remark, SettingKey, Shadowed, Worker, changes_in, new_values
from synthaccept.text import shelltext
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.splice import Edited, Splice, without
from synthaccept.text.yamltree import Tree

ABOUT_DRAFTS = r"spec|config|draft|mtp|method|^-sc"
"""The flags in which an unresolved variable can hide a switch or a draft length."""
SHELLS = ("sh", "bash", "dash", "zsh")
MOST_SERVERS = 16

Wish = tuple[DataPath, Any]
"""A value to set at a path, or None to remove it. A path that ends in APPEND extends a list."""
APPEND = "+"


class Container:
    def __init__(self, tree: Tree, path: DataPath, config_maps: Mapping[str, DataPath], nth: int = 0) -> None:
        """A script can start several servers, as a leader or a follower. This reads the `nth` of them."""
        self.nth, self.servers = nth, 1
        self.tree, self.path, self.given = tree, path, Surroundings(tree, path, config_maps)
        self.doubts, self.variables = self.given.doubts, self.given.variables
        self.slots = [(*path, part, at) for part in ("command", "args") for at in range(len(self._list(part)))]
        self.words = [str(get(tree.data, *slot)) for slot in self.slots]
        self.script: list[shelltext.Word] = []
        self.start = 0

    def _list(self, *path: Any) -> list[Any]:
        return list_at(self.tree.data, *self.path, *path)

    def worker(self, framework: str | None) -> Worker | None:
        """None unless it starts an engine's server."""
        injector = self._find_command()
        self.flags = commandline.parse(self.words, self.start)
        if injector:
            return self._as_worker_of(injector)
        # Behind a wrapper, a server shows by its switch, or by speculating as the named framework does.
        doubts = list(self.doubts)
        for injector in registry.every() + ((registry.find(framework),) if framework else ()):
            self.doubts[:] = doubts
            with contextlib.suppress(Refusal):
                worker = self._as_worker_of(injector)
                if framework and registry.find(framework) is injector and injector.speculation(worker):
                    return worker
                if injector.switch(worker):
                    self.doubts.append(Remark("the container's command is not a known server", self._at()))
                    return worker
        return None

    def _as_worker_of(self, injector: Injector) -> Worker:
        expanded = [flag._replace(value=self._expand(flag.value)) for flag in self.flags]
        for flag in (flag for flag in expanded if re.search(ABOUT_DRAFTS, flag.name)):
            if unresolved := re.search(self._reference, str(flag.value)):
                self._doubt(f"{unresolved[0]} is not defined in this file", flag.indexes[-1])
        held = self._held_flags()
        self.configured = commandline.configured(injector, expanded, self.given.mounted)
        self.configured |= commandline.arguments(flag for flags in held.values() for flag in flags)
        args = commandline.arguments(expanded, self.configured)
        for index in commandline.positional(self.words, self.start):
            if index > self.start and "$" in self.words[index] and index not in held:
                self._doubt(f"{self.words[index]} may stand for further arguments", index)
        self.models = commandline.models(args, [self._expand(word) for word in self.words[self.start :]])
        env = {name: found[-1].value for name, found in self.variables.items() if found[-1].value is not None}
        owners = [mapping_at(self.tree.data, *self.path[:length]) for length in range(len(self.path))]
        kinds = [owner.get(field) for owner in owners for field in ("subComponentType", "componentType", "type")]
        labels = (item for owner in owners for item in mapping_at(owner, "metadata", "labels").items())
        kinds += [value for name, value in labels if str(name).endswith("role")]
        role = next((kind for kind in kinds if kind in (PREFILL, DECODE)), commandline.role(args))
        image = get(self.tree.data, *self.path, "image")
        image = image if isinstance(image, str) else None
        return Worker("", role, injector.name, args, env, self._locate, image, shadowed=self._shadowed)

    def _held_flags(self) -> dict[int, list[commandline.Flag]]:
        """By word, the flags that the shell splits out of a variable, unless they would override one before it."""
        held, first = {}, {flag.name: flag.indexes[0] for flag in reversed(self.flags)}
        for index, word in enumerate(self.script[self.start :], self.start):
            if re.fullmatch(SHELL_REFERENCE, word.text) and not word.chars[0][2]:
                text = self._expand(word.text)  # what becomes of quotes in it depends on who expands it
                flags = [] if re.search(r"""[$`'"\\]""", text) else commandline.parse(text.split())
                if flags and all(first.get(flag.name, index) >= index for flag in flags):
                    held[index] = flags
        return held

    def _find_command(self) -> Injector | None:
        option = next((at for at, word in enumerate(self.words[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
        if option and any(os.path.basename(word) in SHELLS for word in self.words[:option]):
            self._enter_script(next((at for at in range(option, len(self.words)) if self.words[at][:1] != "-"), option))
        found_command = commandline.recognise(self.words)
        if found_command:
            injector, self.start = found_command
            own = (re.fullmatch(shelltext.ASSIGNMENT, word) for word in self.words[: self.start])  # NAME=value server
            self.given.assign(((found[1], found[2]) for found in own if found), self.slots[0], self._reference)
            return injector
        image = "" if self._list("command") else str(get(self.tree.data, *self.path, "image"))
        known = (each for each in registry.every() if each.server_images)
        return next((each for each in known if re.fullmatch(rf"(.*/)?{each.server_images}([:@].*)?", image)), None)

    def _enter_script(self, index: int) -> None:
        self.slots, commands = [self.slots[index]], shelltext.commands(self.words[index])
        if len(self.words) > index + 1:
            self._doubt("the words after the shell's script are not followed", 0)
        commands = [words for words in commands if words[0].text not in ("echo", "printf")]
        servers = [at for at, words in enumerate(commands) if commandline.recognise([word.text for word in words])]
        self.servers, at = len(servers), servers[self.nth] if servers else len(commands) - 1
        self.script = commands[at] if commands else []
        if self.servers > MOST_SERVERS or (servers and self.words[index].startswith("(", self.script[-1].end)):
            cause = f"the script starts over {MOST_SERVERS} servers, or nests brackets too deep to be followed"
            raise Refusal(cause, self.tree.locate(self.slots[0]), "start the server through `synthaccept exec`")
        self.words = [word.text for word in self.script]
        self.given.assign(shelltext.assignments(commands[:at]), self.slots[0], SHELL_REFERENCE)

    def unread_switch(self, workers: list[Worker]) -> Remark | None:
        """A switch that no worker accounts for: in the command, in a script that it names, or set from afar."""
        for variable in sorted(registry.variables() & self.variables.keys()):
            if (last := self.variables[variable][-1]).value is None and last.entry not in self.slots:
                return Remark(f"the value of {variable} is not in this file", self.tree.locate(last.entry))
        text = self.given.expand(" ".join(map(str, self._list("command") + self._list("args"))), SHELL_REFERENCE)
        for home in self.given.config_maps.values():
            files = mapping_at(self.tree.data, *home).items()
            text += "".join(str(content) for name, content in files if f"/{name}" in text)
        name = commandline.mentioned_switch(text)
        if name and not any(registry.find(worker.engine).switch(worker) for worker in workers):
            return Remark(f"{name} stands in a script or word that is not followed", self._at())
        return None

    def _at(self, *path: Any) -> Place:
        return self.tree.locate((*self.path, *path))

    def _word_place(self, index: int, *member: str) -> Place:
        if not self.script:
            return self.tree.locate((*self.slots[index], *member))
        return self.tree.locate((*self.slots[0], *(member or [self.words[index].partition("=")[0]])))

    def _doubt(self, message: str, index: int) -> None:
        self.doubts.append(Remark(message, self._word_place(index)))

    @property
    def _reference(self) -> str:
        return SHELL_REFERENCE if self.script else POD_REFERENCE

    def _expand(self, text: Any) -> Any:
        return self.given.expand(text, self._reference)

    def _behind(self, name: str) -> Variable | None:
        """The variable that is the whole value of a flag."""
        found = re.fullmatch(self._reference, str(commandline.arguments(self.flags).get(name)))
        return self.given.referred(found) if found else None

    def _locate(self, key: SettingKey) -> Place:
        variable = self._behind(key[1]) if key[0] == "args" and key[1:] else None
        if key[0] == "env" and key[1] in self.variables:
            variable = self.variables[key[1]][-1]
        if variable:
            return self.tree.locate((*(variable.home or variable.entry), *key[2:]))
        own = [flag for flag in self.flags if flag.name in key[1:2]]
        return self._word_place(own[-1].indexes[-1], *key[2:]) if own else self._at(*key[:1])

    def _shadowed(self) -> Iterator[Shadowed]:
        for name, found in self.variables.items():
            for variable in found[:-1]:
                yield Shadowed(("env", name), variable.value, self.tree.locate(variable.entry), "a later definition")
        last = {flag.name: flag for flag in self.flags}
        for flag in (flag for flag in self.flags if last[flag.name] is not flag):
            yield Shadowed(
                ("args", flag.name), self._expand(flag.value), self._word_place(flag.indexes[0]), "a later flag"
            )

    def wishes(self, changes: list[Change]) -> Iterator[Wish]:
        direct = []
        for name in dict.fromkeys(change.key[1] for change in changes_in(changes, "args")):
            own = [change for change in changes_in(changes, "args") if change.key[1] == name]
            variable = self._behind(name)
            if variable and (own[0].key[2:] or own[0].value is not None):  # removing a flag leaves its variable
                home = self._home(name, variable)
                value = new_values({name: get(self.tree.data, *home)}, own)[name]
                yield home, value if isinstance(value, str) else str(value)
            else:
                direct += own
        if direct:
            yield from self._word_wishes(commandline.edit(self.words, self.flags, self.configured, direct))
        for (_, name), value, _ in changes_in(changes, "env"):
            if name not in self.variables and value is not None:
                yield (*self.path, "env", APPEND), [{"name": name, "value": value}]
            for variable in self.variables.get(name, []):
                if value is None and variable.entry not in self.slots:
                    yield variable.entry, None
                else:
                    yield self._home(name, variable), value

    def _home(self, name: str, variable: Variable) -> DataPath:
        if variable.home is None:
            cause = f"{name} gets its value from a script, or from outside this file"
            raise Refusal(cause, self.tree.locate(variable.entry), "set it under `env`, or use `synthaccept exec`")
        return variable.home

    def _word_wishes(self, edits: commandline.WordEdits) -> Iterator[Wish]:
        if not self.script:
            yield from ((self.slots[index], word) for index, word in edits.replaced.items())
            if edits.appended:
                yield (*self.slots[-1][:-1], APPEND), edits.appended
            return
        dropped = [index for index, word in edits.replaced.items() if word is None]
        splices = without([(word.start, word.end) for word in self.script], dropped)
        for index, word in edits.replaced.items():
            splices += self.script[index].splices(word) if isinstance(word, Edited) else []
        if edits.appended:
            splices.append(Splice(self.script[-1].end, self.script[-1].end, f" {shlex.join(edits.appended)}"))
        yield self.slots[0], Edited.of(get(self.tree.data, *self.slots[0]), splices)
