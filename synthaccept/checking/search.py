"""Finds the files that `check` looks at: those that can start a server. Prose, logs, results and source cannot."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from synthaccept.formats import textfiles

HIDDEN_FOLDERS_SEARCHED = (".github", ".buildkite", ".ci", ".circleci", ".devcontainer", ".gitlab")
RESULT_KEY = (
    rb'"(request_throughput|output_throughput|total_token_throughput|total_throughput|tput_per_gpu)"\s*:\s*[\d{]'
)
"""Matches a figure that marks a JSON file as a benchmark's result, whose load generator may have noted the switch."""
BYTES_LOOKED_AT = 1024 * 1024
RUN_FOLDER_ENTRIES = {"run.json", "jobs"}


class Selection(NamedTuple):
    files: list[str]
    excluded: list[str]
    """The named paths of which the settings leave nothing to check."""


def files_to_check(paths: Iterable[str], is_excluded: Callable[[str], bool]) -> Selection:
    """Return each file that is named, and those of each folder, without the excluded ones."""
    selection = Selection([], [])
    for path in paths:
        if is_excluded(path):
            selection.excluded.append(path)
        elif os.path.isdir(path):
            below = list(_paths_below(path, is_excluded))
            kept = [file for file in below if not is_excluded(file)]
            selection.files.extend(kept)
            if below and not kept:
                selection.excluded.append(path)
        else:
            selection.files.append(path)
    return selection


def _paths_below(top: str, is_excluded: Callable[[str], bool]) -> Iterator[str]:
    """Yield the files of a folder. A folder that is excluded, or that cannot be listed, is yielded in their place."""
    errors: list[OSError] = []
    run_folders: tuple[str, ...] = ()
    for folder, subfolders, names in os.walk(top, onerror=errors.append):
        if is_excluded(folder):
            subfolders.clear()
            yield folder
            continue

        if RUN_FOLDER_ENTRIES.issubset(names + subfolders):
            run_folders += (os.path.join(folder, ""),)
        subfolders[:] = sorted(name for name in subfolders if _is_searched(os.path.join(folder, name)))

        # Besides its recipes, a sweep's run folder holds only the records and the results of its jobs.
        is_in_run_folder = os.path.join(folder, "").startswith(run_folders)
        for name in sorted(names):
            path = os.path.normpath(os.path.join(folder, name))
            if textfiles.is_yaml(name) or (not is_in_run_folder and _is_other_config(path)):
                yield path

    for error in errors:
        yield error.filename


def _is_searched(folder: str) -> bool:
    name = os.path.basename(folder)
    is_virtual_environment = os.path.exists(os.path.join(folder, "pyvenv.cfg"))
    if name.startswith("."):
        return name in HIDDEN_FOLDERS_SEARCHED
    return not name.startswith("node_modules") and not is_virtual_environment


def _is_other_config(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if textfiles.is_json(path):
        return not is_result(path)
    return textfiles.is_searched_as_text(path)


def is_result(path: str) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return re.search(RESULT_KEY, file.read(BYTES_LOOKED_AT)) is not None
