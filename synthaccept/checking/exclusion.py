"""The settings' `exclude`: the paths that `check` passes over."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator

from synthaccept import files
from synthaccept.curves.loading import References
from synthaccept.errors import Place, Refusal
from synthaccept.text.yamltree import Tree
from synthaccept.workspace.repository import Repository
from synthaccept.workspace.settings import SETTINGS_FILE


class ExcludingRepository(Repository):
    """A repository that knows its excluded paths. As with `.gitignore`, every settings file above a path counts."""

    def __init__(self, reference: References | None = None) -> None:
        super().__init__(reference)
        *_, self._current_top = files.upward(os.curdir)
        self.excludes = functools.cache(self._excludes)
        self._is_listed = functools.cache(self._find_whether_listed)
        self._matchers = functools.cache(self._load_matchers)

    def unread_masters_near(self, recipes: Iterable[str]) -> Iterator[Tree]:
        """Yield the master configs that may name some recipes, and that are neither read yet nor excluded."""
        for tree in super().unread_masters_near(recipes):
            if not self.excludes(tree.file):
                yield tree

    def _excludes(self, path: str) -> bool:
        """Return whether a path is excluded. A link to an excluded file is, or else a fix would write through it."""
        return self._is_listed(os.path.abspath(path)) or self._is_listed(self.real_path(path))

    def _find_whether_listed(self, path: str) -> bool:
        """Return whether a glob matches an absolute path, or a folder that holds it."""
        if self._is_outermost(path):
            return False

        # The folder comes first, so that the settings in an excluded one are never read.
        folder = os.path.dirname(path)
        if self._is_listed(folder):
            return True

        for top, matches in self._matchers(folder).items():
            relative = path.removeprefix(os.path.join(top, ""))
            if os.path.isdir(path):
                relative += "/"
            if matches(relative):
                return True
        return False

    def _load_matchers(self, folder: str) -> dict[str, Callable[[str], bool]]:
        """Return a test for each list of globs in or above a folder, by the folder that its globs are relative to."""
        matchers = {}
        if not self._is_outermost(folder):
            matchers.update(self._matchers(os.path.dirname(folder)))

        settings_file = os.path.join(folder, SETTINGS_FILE)
        if os.path.isfile(settings_file) and self.settings(settings_file).exclude:
            matchers[folder] = _matcher(self.settings(settings_file).exclude, settings_file)
        return matchers

    def _is_outermost(self, path: str) -> bool:
        """Return whether no settings above a path count for it. They do for a submodule of the current repository."""
        if path == os.path.dirname(path):
            return True
        is_within_current = path.startswith(os.path.join(self._current_top, ""))
        return not is_within_current and os.path.exists(os.path.join(path, ".git"))


def _matcher(globs: tuple[str, ...], settings_file: str) -> Callable[[str], bool]:
    """Return a test of whether the globs match a relative path. That of a folder must end with a slash."""
    import pathspec  # here, since it is slow to import

    try:
        return pathspec.GitIgnoreSpec.from_lines([_as_gitignore_line(glob) for glob in globs]).match_file
    except (ValueError, re.error) as error:
        way_out = "write it as in a .gitignore file"
        raise Refusal(f"a glob of `exclude` is not valid: {error}", Place(settings_file), way_out) from error


def _as_gitignore_line(glob: str) -> str:
    """Return a glob as pathspec needs it."""
    anchored = re.sub(r"^(!?)\./", r"\1/", glob)
    # pathspec 1.1 lets `a/**` match the folder `a` itself, after which `!a/b` could not bring a file back.
    return re.sub(r"/\*\*$", "/**/*", anchored)
