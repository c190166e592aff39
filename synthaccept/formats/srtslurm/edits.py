"""Finds the paths of a resolved recipe at which its workers' changes must be made, and makes them."""

from __future__ import annotations

from collections.abc import Mapping

from synthaccept.formats import flags
from synthaccept.formats.srtslurm.resolved import RECIPE_WIDE_ENV, RecipeData, Role, roles
from synthaccept.model import ARGUMENTS, Change, changes_in, new_values
from synthaccept.text import data
from synthaccept.text.data import DataPath, list_at, mapping_at

PathChanges = dict[DataPath, Change]
"""The change to make at each path of a resolved recipe."""


def by_path(content: RecipeData, changes_by_role: Mapping[str, list[Change]]) -> PathChanges:
    """Return the paths to set or remove, so that each role's worker gets its changes."""
    recipe_wide_env = mapping_at(content, *RECIPE_WIDE_ENV)
    path_changes: PathChanges = {}
    recipe_wide_changes: dict[str, list[tuple[Role, Change]]] = {}

    for role in roles(content):
        changes = changes_by_role.get(role.name, [])
        path_changes |= _for_arguments(content, role, changes_in(changes, "args"))
        for change in changes_in(changes, "env"):
            name = change.key[1]
            if name in recipe_wide_env:
                recipe_wide_changes.setdefault(name, []).append((role, change))
            else:
                path_changes[(*role.env_path, name)] = change

    for name, role_changes in recipe_wide_changes.items():
        path_changes |= _for_recipe_wide_variable(content, name, role_changes)
    return path_changes


def applied(content: RecipeData, path_changes: PathChanges) -> RecipeData:
    """Return a copy of a resolved recipe with the changes made."""
    edited: RecipeData = data.copied(content)
    for path, change in path_changes.items():
        if change.value is None:
            data.drop(edited, path)
        else:
            data.put(edited, path, change.value)
    return edited


def _for_arguments(content: RecipeData, role: Role, changes: list[Change]) -> PathChanges:
    args = mapping_at(content, *role.args_path)
    extra_flags = role.extra_flags(content)
    has_only_extra_flags = bool(extra_flags) and not args

    to_extra_words = []
    to_members = []  # of an argument that is a YAML mapping, whose members have paths of their own
    to_whole_values = []
    for change in changes:
        _section, name, *members = change.key
        if has_only_extra_flags or flags.named(extra_flags, name):
            to_extra_words.append(change)
        elif members and isinstance(args.get(name), dict):
            to_members.append(change)
        else:
            to_whole_values.append(change)

    path_changes: PathChanges = {}
    if to_extra_words:
        word_edits = flags.edit(role.extra_words(content), extra_flags, weaker={}, changes=to_extra_words)
        new_words = word_edits.applied(list_at(content, *role.extra_args_path))
        path_changes[role.extra_args_path] = Change(ARGUMENTS, new_words)
    for change in to_members:
        path_changes[(*role.args_path, *change.key[1:])] = change
    for name, value in new_values(args, to_whole_values).items():
        path_changes[(*role.args_path, name)] = Change(("args", name), value)
    return path_changes


def _for_recipe_wide_variable(content: RecipeData, name: str, role_changes: list[tuple[Role, Change]]) -> PathChanges:
    """Change a variable of the recipe-wide environment, which overrides that of every role.

    If the roles need different values, the variable moves from there into each role's own environment.
    """
    values = {change.value for _role, change in role_changes}
    roles_agree = len(values) == 1

    path_changes: PathChanges = {}
    if roles_agree:
        _role, shared_change = role_changes[0]
        path_changes[(*RECIPE_WIDE_ENV, name)] = shared_change
    else:
        path_changes[(*RECIPE_WIDE_ENV, name)] = Change(("env", name), None)

    for role, change in role_changes:
        if not roles_agree or name in mapping_at(content, *role.env_path):
            path_changes[(*role.env_path, name)] = change
    return path_changes
