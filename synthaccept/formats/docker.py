"""`docker run` and `podman run`. The server in the container gets only the variables that their options name."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.formats import mentions
from synthaccept.formats.mounts import Mounts
from synthaccept.model import Change
from synthaccept.text import dotenv

PROGRAMS = ("docker", "docker.exe", "nvidia-docker", "podman", "podman-hpc", "nerdctl")
SHORT_WITHOUT_VALUE = "ditPq"
LONG_WITHOUT_VALUE = (
    # Docker 28's
    *("detach", "disable-content-trust", "help", "init", "interactive", "no-healthcheck", "oom-kill-disable"),
    *("privileged", "publish-all", "quiet", "read-only", "rm", "sig-proxy", "tty", "use-api-socket"),
    # and those that Podman adds
    *("env-host", "http-proxy", "no-hostname", "no-hosts", "passwd", "read-only-tmpfs", "replace", "rmi", "rootfs"),
    *("tls-verify", "unsetenv-all"),
)
"""The options of `run` that take no value. Every other option takes one, and the first word after them is the image."""
LONG_NAMES = {"e": "env", "v": "volume", "w": "workdir"}
SHORT_OPTIONS = rf"-(?P<alone>[{SHORT_WITHOUT_VALUE}]*)(?P<letter>\w?)=?(?P<value>.*)"
"""Matches a word such as `-it`, `-e`, `-eNAME=1` or `-ite`, in which the last option may take a value."""


class Option(NamedTuple):
    name: str
    """Its long name, without dashes."""
    value: str
    indexes: range
    """The one or two words that spell it."""
    kept: str = ""
    """The options that share its first word, such as the `-it` of `-ite`."""


class ContainerRun:
    """The part of a command line that starts a container, up to the name of its image."""

    def __init__(self, argv: Sequence[str], start: int, first_option: int) -> None:
        self._argv = list(argv)
        self._options: list[Option] = []

        index = first_option
        while index < len(argv) and argv[index].startswith("-") and argv[index] != "--":
            option = _read_option(argv, index)
            self._options.append(option)
            index = option.indexes.stop
        self._options_end = index

        if self._argv[index : index + 1] == ["--"]:
            index += 1
        if index >= len(argv):
            raise Refusal(f"`{argv[start]} run` names no image")
        self.image_index = index
        self.image = argv[index]

    @property
    def entry_point(self) -> list[str] | None:
        """The words that replace the image's entry point, or None if it is kept."""
        given = self._values("entrypoint")
        if not given:
            return None
        return re.findall(r'[^\[\]", ]+', given[-1])  # Podman also takes a JSON list

    def environment(self, outer: Mapping[str, str]) -> dict[str, str]:
        """Return the variables that the container is given. `outer` holds those of the program that starts it."""
        env = dict(outer) if self._values("env-host") else {}
        for path in self._values("env-file"):
            env |= _read_env_file(path, outer)

        for text in self._values("env"):
            name, equals, value = text.partition("=")
            if equals:
                env[name] = value
            else:  # Podman also takes a pattern, such as `NAME_*`
                env |= {passed: outer[passed] for passed in fnmatch.filter(outer, name)}
        return env

    def mounts(self) -> Mounts:
        mounts = Mounts(working_folder="".join(self._values("workdir")[-1:]))
        for volume in self._values("volume"):
            mounts.add_volume(volume)
        for mount in self._values("mount"):
            fields = dict(re.findall(r"(\w+)=([^,]*)", mount))
            source = fields.get("source") or fields.get("src")
            target = fields.get("target") or fields.get("dst") or fields.get("destination")
            if source and target and fields.get("type") == "bind":
                mounts.add(source, target)
        return mounts

    def definitions(self, name: str) -> list[Option]:
        """Return the `-e` options that give the container a variable."""
        return [option for option in self._options if option.name == "env" and option.value.partition("=")[0] == name]

    def with_variables(self, changes: list[Change]) -> list[str]:
        """Return the words up to the image, with an `-e` for each variable that is set and none for one removed."""
        words: list[str | None] = list(self._argv[: self._options_end])
        for change in changes:
            name = change.key[1]
            for option in self.definitions(name):
                for index in option.indexes:
                    words[index] = None
                words[option.indexes[0]] = option.kept or None

            value = change.value
            if value is None and self._is_forced_by_env_file(name):
                value = change.otherwise
                if value is None:
                    raise Refusal(f"{name} is set in the container's --env-file", way_out="remove it there")
            if value is not None:
                words += ["-e", f"{name}={value}"]
        return [word for word in words if word is not None] + self._argv[self._options_end : self.image_index]

    def _is_forced_by_env_file(self, name: str) -> bool:
        for path in self._values("env-file"):
            value = _read_env_file(path, outer={}).get(name)
            owners = [injector for injector in registry.every() if name in injector.variables]
            if value and not any(mentions.means_off(name, value, injector) for injector in owners):
                return True
        return False

    def _values(self, name: str) -> list[str]:
        return [option.value for option in self._options if option.name == name]


def find(argv: Sequence[str]) -> ContainerRun | None:
    """Return the `docker run` in a command line, behind any wrapper. `docker compose run` is none."""
    for start, word in enumerate(argv):
        if os.path.basename(word) not in PROGRAMS:
            continue
        for index in range(start + 1, len(argv)):
            if argv[index] == "run":
                return ContainerRun(argv, start, index + 1)
            is_global_option = argv[index].startswith("-") or argv[index - 1].startswith("-")
            if argv[index] in ("compose", "exec") or (argv[index] != "container" and not is_global_option):
                break
    return None


def _read_option(argv: Sequence[str], index: int) -> Option:
    word = argv[index]
    kept = ""
    if word.startswith("--"):
        name, equals, value = word.removeprefix("--").partition("=")
        takes_next_word = not equals and name not in LONG_WITHOUT_VALUE
    else:
        short = re.fullmatch(SHORT_OPTIONS, word, re.DOTALL)
        assert short is not None  # it matches any word that starts with a dash
        name = LONG_NAMES.get(short["letter"], short["letter"])
        value = short["value"]
        takes_next_word = bool(name) and not value
        if short["alone"]:
            kept = f"-{short['alone']}"

    if takes_next_word and index + 1 < len(argv):
        return Option(name, argv[index + 1], range(index, index + 2), kept)
    return Option(name, value, range(index, index + 1), kept)


def _read_env_file(path: str, outer: Mapping[str, str]) -> dict[str, str]:
    """Return the variables of an `--env-file`. A line that holds only a name passes that variable on."""
    text = files.read(path)
    passed_on = {name: outer[name] for name in text.split() if name in outer}
    return passed_on | dotenv.verbatim(text)
