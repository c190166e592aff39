"""Finds the files that `check` looks at: those that can start a server. Prose, logs, results and source cannot."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from synthaccept.formats import textfiles

HIDDEN_FOLDERS_SEARCHED = (".github", ".buildkite", ".ci", ".circleci", ".devcontainer", ".gitlab")
RESULT_KEY = (
    rb'"(request_throughput|output_throughput|total_token_throughput|total_throughput|tput_per_gpu)"\s*:\s*[\d{]'
)
"""Matches a figure that marks a JSON file as a benchmark's result, whose load generator may have noted the switch."""
BYTES_LOOKED_AT = 1024 * 1024
RUN_FOLDER_ENTRIES = {"run.json", "jobs"}


def files_to_check(paths: Iterable[str]) -> Iterator[str]:
    """Yield each file that is named, and those of each folder."""
    for path in paths:
        if os.path.isdir(path):
            yield from _files_below(path)
        else:
            yield path


def _files_below(top: str) -> Iterator[str]:
    """Yield the files of a folder, and then each folder that cannot be listed, so that it gets a finding."""
    errors: list[OSError] = []
    run_folders: tuple[str, ...] = ()
    for folder, subfolders, names in os.walk(top, onerror=errors.append):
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
