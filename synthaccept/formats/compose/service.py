"""One service of a Compose file: its words, its variables, and the files that it takes from the host."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.formats import mounts, textfiles
from synthaccept.formats.containers.container import Container, Expansion, MountedFile, Variable
from synthaccept.formats.containers.words import CommandWord
from synthaccept.model import Remark
from synthaccept.text import shelltext
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

REFERENCE = r"""(?x)
      \$\$ (?: \{(?P<shell_braced>\w+)(?::?-[^{}]*)?\} | (?P<shell_bare>\w+) )?
    | \$\{ (?P<braced>\w+) (?: (?P<operator>:?[-?+]) (?P<argument>(?:[^{}]|\{[^{}]*\})*) )? \}
    | \$ (?P<bare>[A-Za-z_]\w*)
"""
"""Matches `$NAME` and `${NAME:-default}`, which Compose fills in from its own shell or from `.env`, and not from the
service's environment. It also matches `$$`, which gives a `$` that a shell in the container may then expand."""
FILE_NAME = r"[\w./-]+"


class Service(Container):
    def __init__(self, tree: Tree, name: Any, defaults: Mapping[str, str]) -> None:
        """`defaults` are the variables of the `.env` file beside the Compose file."""
        super().__init__(tree, ("services", name), str(name))
        self._content = mapping_at(tree.data, *self.path)
        self._defaults = defaults
        self._assumptions: dict[DataPath, str] = {}  # why a variable may have another value, by its entry

        self.words = self._words_of("entrypoint") + self._words_of("command")
        self.replaces_entry_point = self._content.get("entrypoint") is not None
        self._read_environment()

        for name in sorted(registry.variables().intersection(self.definitions)):
            entry_path = self.definitions[name][-1].entry_path
            if entry_path in self._assumptions:
                self.doubts.append(Remark(self._assumptions[entry_path], tree.locate(entry_path)))
        if "extends" in self._content:
            self.doubts.append(Remark("what the service extends is not followed", self.place("extends")))
        for path in self._env_files():
            if not os.path.isfile(path):
                self.doubts.append(Remark(f"the env_file {path} is not there", self.place("env_file")))

    def expand(self, text: str, by_shell: bool = False) -> Expansion:
        doubts = []

        def filled_in(reference: re.Match[str]) -> str:
            expansion = self._expansion(reference, by_shell)
            if expansion.doubt:
                doubts.append(expansion.doubt)
            return self._counted(expansion.text)

        expanded = re.sub(REFERENCE, filled_in, text)
        return Expansion(expanded, next(iter(doubts), None))

    def variable_named_by(self, text: str, by_shell: bool) -> Variable | None:
        reference = re.fullmatch(REFERENCE, text)
        if reference is None or not by_shell:
            return None
        return self.variable(reference["shell_braced"] or reference["shell_bare"] or "")

    def mounted(self, file: str) -> MountedFile | None:
        for config in list_at(self._content, "configs"):
            source = get(config, "source") or config
            if file == (get(config, "target") or f"/{source}"):
                return self._config(str(source))
        return self._local_file(mounts.on_host(file, self._bind_mounts()))

    def new_variable(self, name: str, value: str) -> tuple[DataPath, Any]:
        path = (*self.path, "environment")
        if isinstance(self._content.get("environment"), list):
            return path, [f"{name}={value}"]
        return path, {name: value}

    def neighbours(self) -> Iterator[MountedFile]:
        """Yield the service's environment files, and the mounted scripts that its command names."""
        candidates = [self._local_file(path) for path in self._env_files()]

        working_folder = str(self._content.get("working_dir") or "/")
        for word in self.words:
            for name in re.findall(FILE_NAME, word.text):
                if not textfiles.is_yaml(name) and not name.startswith("-"):  # an engine's config is read as such
                    candidates.append(self._mounted_script(os.path.join(working_folder, name)))

        for file in candidates:
            if file:
                yield file

    def _mounted_script(self, file: str) -> MountedFile | None:
        path = mounts.on_host(file, self._bind_mounts())
        if path is None or not textfiles.is_searched_as_text(path):
            return None
        return self._local_file(path)

    def _words_of(self, field: str) -> list[CommandWord]:
        command = self._content.get(field)
        if not isinstance(command, str):
            return self._listed_words(field)
        return [CommandWord(word.text, (*self.path, field), (word,)) for word in shelltext.split(command)]

    def _read_environment(self) -> None:
        """Define the variables of `environment`, which is a mapping or a list of `NAME=value`."""
        for name, value in mapping_at(self._content, "environment").items():
            path = (*self.path, "environment", name)
            self.define(str(name), Variable(self._value(value, path), path, path))

        for index, item in enumerate(list_at(self._content, "environment")):
            path = (*self.path, "environment", index)
            name, equals, value = str(item).partition("=")
            self.define(name, Variable(self._value(value if equals else None, path), path, path, f"{name}="))

    def _value(self, written: Any, path: DataPath) -> Any:
        """Return the value of a variable, or None if it comes from the shell that runs Compose."""
        if not isinstance(written, str):
            return written

        value, doubt = self.expand(written)
        if doubt and "$" in value:
            return None
        if doubt:
            self._assumptions[path] = doubt
        return value

    def _expansion(self, reference: re.Match[str], by_shell: bool) -> Expansion:
        if reference[0].startswith("$$"):
            return self._shell_expansion(reference, by_shell)

        value = self._defaults.get(reference["braced"] or reference["bare"])
        operator = reference["operator"] or ""
        if (operator == "-" and value is None) or (operator == ":-" and not value):
            value = self.expand(reference["argument"]).text
        if value is None or "+" in operator:
            return Expansion(reference[0], f"{reference[0]} is filled in by the shell that runs Compose")
        return Expansion(value, f"{reference[0]} is taken as {value!r}, unless the shell that runs Compose sets it")

    def _shell_expansion(self, reference: re.Match[str], by_shell: bool) -> Expansion:
        unescaped = reference[0].removeprefix("$")
        name = reference["shell_braced"] or reference["shell_bare"]
        if not by_shell or not name:
            return Expansion(unescaped)

        variable = self.variable(name)
        if variable is None or variable.value is None:
            return Expansion(unescaped, f"{unescaped} is not defined in this file")
        return Expansion(str(variable.value), self._assumptions.get(variable.entry_path))

    def _env_files(self) -> list[str]:
        """Return the environment files, without the optional ones that are absent."""
        paths = []
        for entry in list_at(self._content, "env_file") or [self._content.get("env_file")]:
            if entry:
                path = self._beside(get(entry, "path") or entry)
                if get(entry, "required") is not False or os.path.isfile(path):
                    paths.append(path)
        return paths

    def _bind_mounts(self) -> dict[str, str]:
        """Return the path on the host of each mounted folder or file, by its path in the container."""
        sources = {}
        for volume in list_at(self._content, "volumes"):
            if isinstance(volume, dict):
                source, target = str(volume.get("source")), str(volume.get("target"))
            else:
                source, target = mounts.split_volume(self.expand(str(volume)).text)
            if source.startswith((".", "/", "~")):  # any other source names a volume
                sources[target] = self._beside(source)
        return sources

    def _config(self, name: str) -> MountedFile | None:
        """Return one of the file's `configs`, whose text stands there or in a file of its own."""
        path = ("configs", name, "content")
        text = get(self.tree.data, *path)
        if isinstance(text, str):
            return MountedFile(f"{self.tree.file}, {name}", text, path)
        return self._local_file(self._beside(get(self.tree.data, "configs", name, "file")))

    def _beside(self, name: Any) -> str:
        path = os.path.expanduser(self.expand(str(name)).text)
        return os.path.normpath(os.path.join(os.path.dirname(self.tree.file), path))

    def _local_file(self, path: str | None) -> MountedFile | None:
        if path is None or not os.path.isfile(path):
            return None
        return MountedFile(path, files.read(path))
