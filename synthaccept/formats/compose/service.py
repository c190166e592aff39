"""One service of a Compose file: its words, its variables, and the files that it takes from the host."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.formats import textfiles
from synthaccept.formats.containers.container import Container, Expansion, MountedFile, Reference, Variable
from synthaccept.formats.containers.words import CommandWord
from synthaccept.formats.mounts import Mounts
from synthaccept.model import Remark
from synthaccept.text import dotenv
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree

REFERENCE = r"""(?x)
      \$\$
    | \$\{ (?P<braced>\w+) (?: (?P<operator>:?[-?+]) (?P<argument>(?:[^{}]|\{[^{}]*\})*) )? \}
    | \$ (?P<bare>[A-Za-z_]\w*)
"""
"""Matches `$NAME` and `${NAME:-default}`, which Compose fills in from its own shell or from `.env`, and not from the
service's environment. It also matches `$$`, which gives a `$` that a shell in the container may then expand."""
MOST_ANCESTORS = 16


class Service(Container):
    def __init__(self, tree: Tree, name: Any, defaults: Mapping[str, str]) -> None:
        """`defaults` are the variables of the `.env` file beside the Compose file."""
        super().__init__(tree, ("services", name), str(name))
        self._defaults = defaults
        self._lineage = _lineage(tree, name)

        self.words = self._words_of("entrypoint") + self._words_of("command")
        self.replaces_entry_point = self._field("entrypoint") is not None
        for path in self._field_paths("environment"):
            self._read_environment(path)
        self._mounts = self._bind_mounts()

        for name in sorted(registry.variables().intersection(self.definitions)):
            entry_path = self.definitions[name][-1].entry_path
            if entry_path in self.assumptions:
                self.doubts.append(Remark(self.assumptions[entry_path], tree.locate(entry_path)))
        for file in self._env_files():
            if not os.path.isfile(file):
                self.doubts.append(Remark(f"the env_file {file} is not there", self.place("env_file")))
                continue
            for name, value in dotenv.unquoted(files.read(file)).items():
                if name not in registry.variables():  # a switch there is reported as unread
                    self.values_from_files[name] = value

    def references(self, text: str) -> Iterator[Reference]:
        for reference in re.finditer(REFERENCE, text):
            yield Reference(*reference.span(), self._expansion(reference))

    def mounted(self, file: str) -> MountedFile | None:
        for config in self._items("configs"):
            source = get(config, "source") or config
            if file == (get(config, "target") or f"/{source}"):
                return self._config(str(source))
        return _local_file(self._mounts.on_host(file))

    def new_variable(self, name: str, value: str) -> tuple[DataPath, Any]:
        path = (*self.path, "environment")
        if isinstance(get(self.tree.data, *path), list):
            return path, [f"{name}={value}"]
        return path, {name: value}

    def neighbours(self) -> list[str]:
        """Return the service's environment files, and the scripts on the host that its command names."""
        mounted = []
        for config in self._items("configs"):
            mounted.append(self._config_file(str(get(config, "source") or config)))
        for name in textfiles.names_in(word.text for word in self.words):
            mounted.append(self._mounts.on_host(name) or "")

        scripts = [path for path in mounted if textfiles.is_searched_as_text(path)]
        return [path for path in self._env_files() + scripts if os.path.isfile(path)]

    def _field_paths(self, field: str) -> list[DataPath]:
        """Return where the service, and those that it extends, give a field. The strongest place comes last."""
        paths: list[DataPath] = []
        for service_path in self._lineage:
            entry = self.tree.find((*service_path, field))
            if entry is None:
                continue
            text = self.tree.text
            if text.startswith(("!reset", "!override"), entry.value.start):
                paths.clear()
            if not text.startswith("!reset", entry.value.start):
                paths.append((*service_path, field))
        return paths

    def _field_path(self, field: str) -> DataPath:
        paths = self._field_paths(field)
        if not paths:
            return (*self.path, None)  # which leads to nothing, even if the field stands there as `!reset`
        return paths[-1]

    def _field(self, field: str) -> Any:
        return get(self.tree.data, *self._field_path(field))

    def _items(self, field: str) -> list[Any]:
        """Return the items of a list that Compose joins to those of the services that this one extends."""
        items: list[Any] = []
        for path in self._field_paths(field):
            items += list_at(self.tree.data, *path) or [get(self.tree.data, *path)]
        return [item for item in items if item]

    def _words_of(self, field: str) -> list[CommandWord]:
        if isinstance(self._field(field), str):
            return self._split_words(self._field_path(field))
        return self._listed_words(self._field_path(field))

    def _read_environment(self, path: DataPath) -> None:
        """Define the variables of an `environment`, which is a mapping or a list of `NAME=value`."""
        for name, value in mapping_at(self.tree.data, *path).items():
            self._define_entry(str(name), value, (*path, name), prefix="")

        for index, item in enumerate(list_at(self.tree.data, *path)):
            name, equals, value = str(item).partition("=")
            self._define_entry(name, value if equals else None, (*path, index), prefix=f"{name}=")

    def _define_entry(self, name: str, written: Any, path: DataPath, prefix: str) -> None:
        """Define one variable. If the shell that runs Compose has a say in its value, that is not to be overwritten."""
        value, doubt = self.expand(written) if isinstance(written, str) else (written, None)
        if doubt and "$" in value:
            value = None
        elif doubt:
            self.assumptions[path] = doubt

        value_path = None if doubt or written is None else path
        self.define(name, Variable(value, path, value_path, prefix))

    def _expansion(self, reference: re.Match[str]) -> Expansion:
        if reference[0] == "$$":
            return Expansion("$")

        value = self._defaults.get(reference["braced"] or reference["bare"])
        operator = reference["operator"] or ""
        if (operator == "-" and value is None) or (operator == ":-" and not value):
            value = self.expand(reference["argument"]).text
        if value is None or "+" in operator:
            return Expansion(reference[0], f"{reference[0]} is filled in by the shell that runs Compose")
        return Expansion(value, f"{reference[0]} is taken as {value!r}, unless the shell that runs Compose sets it")

    def _env_files(self) -> list[str]:
        """Return the environment files, without the optional ones that are absent."""
        paths = []
        for entry in self._items("env_file"):
            path = self._beside(get(entry, "path") or entry)
            if get(entry, "required") is not False or os.path.isfile(path):
                paths.append(path)
        return paths

    def _bind_mounts(self) -> Mounts:
        mounts = Mounts(str(self._field("working_dir") or ""), host_folder=os.path.dirname(self.tree.file))
        for volume in self._items("volumes"):
            if not isinstance(volume, dict):
                mounts.add_volume(self.expand(str(volume)).text)
            elif volume.get("type") == "bind":
                mounts.add(self.expand(str(volume.get("source"))).text, str(volume.get("target")))
        return mounts

    def _config(self, name: str) -> MountedFile | None:
        """Return one of the file's `configs`, whose text stands there or in a file of its own."""
        path = ("configs", name, "content")
        text = get(self.tree.data, *path)
        if isinstance(text, str):
            return MountedFile(f"{self.tree.file}, {name}", text, path)
        return _local_file(self._config_file(name))

    def _config_file(self, name: str) -> str:
        return self._beside(get(self.tree.data, "configs", name, "file") or "")

    def _beside(self, name: Any) -> str:
        path = os.path.expanduser(self.expand(str(name)).text)
        return os.path.normpath(os.path.join(os.path.dirname(self.tree.file), path))


def _lineage(tree: Tree, name: Any) -> list[DataPath]:
    """Return the path of each service of the same file that a service extends, and last its own."""
    names = [name]
    while len(names) <= MOST_ANCESTORS:
        extends = get(tree.data, "services", names[0], "extends")
        parent = get(extends, "service") or extends
        if not isinstance(parent, str) or get(extends, "file"):
            return [("services", ancestor) for ancestor in names]
        names.insert(0, parent)

    cause = f"`extends` goes in a circle, or through over {MOST_ANCESTORS} services"
    raise Refusal(cause, tree.locate(("services", name, "extends")), "shorten it")


def _local_file(path: str | None) -> MountedFile | None:
    if path is None or not os.path.isfile(path):
        return None
    return MountedFile(path, files.read(path))
