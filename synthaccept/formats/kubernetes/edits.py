"""Turns the changes to a manifest's workers into the data that the edited file must hold.

Each change is made where the value stands. To give `--drafts` a new value and to set the variable FORCE:

    args: [--drafts, $(DRAFTS)]               args: [--drafts, $(DRAFTS)]
    env:                               ->     env:
    - {name: DRAFTS, value: old}              - {name: DRAFTS, value: new}
                                              - {name: FORCE, value: "2"}

Had DRAFTS come from a ConfigMap, that would have changed. Workers can therefore share a value, and must then agree on
it. So the edits of all workers are collected first, and only then made.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.formats import flags
from synthaccept.formats.document import Changes
from synthaccept.formats.flags import WordEdits
from synthaccept.formats.kubernetes.command import ContainerCommand
from synthaccept.formats.kubernetes.container import ContainerServer
from synthaccept.formats.kubernetes.environment import Variable
from synthaccept.model import Change, changes_in, new_values
from synthaccept.text import data
from synthaccept.text.data import DataPath, get, list_at
from synthaccept.text.shelltext import Word
from synthaccept.text.splice import Edited, Splice, without
from synthaccept.text.yamltree import Tree


def edited_data(tree: Tree, servers: Mapping[str, ContainerServer], changes: Changes) -> Any:
    """Return a copy of a manifest's data with the changes made. Both mappings are keyed by the worker's label."""
    edits = _ManifestEdits(tree)
    for label, server in servers.items():
        try:
            edits.add(server, changes.get(label, []))
        except Refusal as refusal:
            raise refusal.at(server.command.place()) from refusal

        if edits.conflicts:
            cause = "the file cannot express this edit: workers that need different values share this one"
            raise Refusal(cause, tree.locate(edits.conflicts[0]), "give each worker its own")
    return edits.applied()


class _ManifestEdits:
    """The edits to a manifest's data that have been collected so far."""

    def __init__(self, tree: Tree) -> None:
        self.conflicts: list[DataPath] = []  # where two different values were asked for
        self._tree = tree
        self._values: dict[DataPath, Any] = {}  # None removes the entry
        self._new_items: dict[DataPath, list[Any]] = {}  # by the path of the list
        self._splices: dict[DataPath, list[Splice]] = {}  # by the path of the script

    def add(self, server: ContainerServer, changes: list[Change]) -> None:
        self._change_arguments(server, changes_in(changes, "args"))
        for change in changes_in(changes, "env"):
            self._change_variable(server.command, change)

    def applied(self) -> Any:
        """Return a copy of the manifest's data with all the edits made."""
        edited = data.copied(self._tree.data)
        removed_paths = []
        for path, value in self._values.items():
            if value is None:
                removed_paths.append(path)
            else:
                data.put(edited, path, value)
        for path, splices in self._splices.items():
            data.put(edited, path, Edited.of(get(edited, *path), splices))
        for path, items in self._new_items.items():
            data.put(edited, path, list_at(edited, *path) + items)

        # A list's last item goes first, so that the indexes of the others stay right.
        for path in sorted(removed_paths, key=_list_index, reverse=True):
            del get(edited, *path[:-1])[path[-1]]
        return edited

    def _change_arguments(self, server: ContainerServer, changes: list[Change]) -> None:
        """Change each argument in the variable that holds its value, or else in the command's words."""
        command = server.command
        changes_by_name: dict[str, list[Change]] = {}
        for change in changes:
            changes_by_name.setdefault(change.key[1], []).append(change)

        word_changes = []
        for name, argument_changes in changes_by_name.items():
            variable = command.variable_behind(name)
            if variable and not _removes_flag(argument_changes[0]):  # removing a flag leaves its variable
                self._change_in_variable(name, variable, argument_changes)
            else:
                word_changes += argument_changes
        if not word_changes:
            return

        word_edits = flags.edit(command.words, command.flags, server.weaker_args, word_changes)
        if command.script_words:
            script_path = command.word_paths[0]
            self._splices.setdefault(script_path, []).extend(_script_splices(command.script_words, word_edits))
        else:
            self._edit_listed_words(command.word_paths, word_edits)

    def _change_in_variable(self, flag_name: str, variable: Variable, changes: list[Change]) -> None:
        path = self._writable_path(flag_name, variable)
        old_value = get(self._tree.data, *path)
        value = new_values({flag_name: old_value}, changes)[flag_name]
        if not isinstance(value, str):  # Kubernetes takes only strings, and `str` would lose the splices of an `Edited`
            value = str(value)
        self._set(path, value)

    def _edit_listed_words(self, word_paths: list[DataPath], word_edits: WordEdits) -> None:
        for index, word in word_edits.replaced.items():
            self._set(word_paths[index], word)
        if word_edits.appended:
            last_word_path = word_paths[-1]
            self._append(last_word_path[:-1], word_edits.appended)

    def _change_variable(self, command: ContainerCommand, change: Change) -> None:
        """Change or remove every definition of a variable, or add one to the container's `env` if it has none."""
        _section, name = change.key
        definitions = command.environment.definitions.get(name, [])
        if not definitions and change.value is not None:
            self._append((*command.path, "env"), [{"name": name, "value": change.value}])

        for variable in definitions:
            if change.value is None and not variable.set_by_command:
                self._set(variable.entry_path, None)
            else:
                self._set(self._writable_path(name, variable), change.value)

    def _writable_path(self, name: str, variable: Variable) -> DataPath:
        """Return where a variable's new value goes, or refuse if there is no such place."""
        if variable.value_path is None:
            cause = f"{name} gets its value from a script, or from outside this file"
            way_out = "set it under `env`, or use `synthaccept exec`"
            raise Refusal(cause, self._tree.locate(variable.entry_path), way_out)
        return variable.value_path

    def _set(self, path: DataPath, value: Any) -> None:
        if self._values.setdefault(path, value) != value:
            self.conflicts.append(path)

    def _append(self, list_path: DataPath, items: list[Any]) -> None:
        # The servers of one script share their container's variables, and so ask for the same new ones.
        earlier = self._new_items.get(list_path, [])
        self._new_items[list_path] = earlier + [item for item in items if item not in earlier]


def _removes_flag(change: Change) -> bool:
    _section, _name, *members = change.key
    return change.value is None and not members


def _list_index(path: DataPath) -> int:
    """Return the index at the end of a path, or 0 if the path ends in a key."""
    if isinstance(path[-1], int):
        return path[-1]
    return 0


def _script_splices(words: list[Word], word_edits: WordEdits) -> list[Splice]:
    """Return the splices in a script that make these edits to the words of one of its commands."""
    spans = [(word.start, word.end) for word in words]
    removed = [index for index, new_word in word_edits.replaced.items() if new_word is None]
    splices = without(spans, removed)

    for index, new_word in word_edits.replaced.items():
        if isinstance(new_word, Edited):
            splices += words[index].splices(new_word)

    if word_edits.appended:
        end = words[-1].end
        splices.append(Splice(end, end, f" {shlex.join(word_edits.appended)}"))
    return splices
