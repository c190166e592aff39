"""Finds the files that may hold results."""

from __future__ import annotations

import os
import re
from pathlib import Path

from synthaccept.evidence.folders import SERVER_JSON
from synthaccept.results import result_file

RESULT_SUFFIXES = (".json", ".jsonl")

OTHER_JSON_FILE = re.compile(
    r"\d+\.json|.*(_config|-rollup|resource_snapshot|fingerprint_\w+)\.json"  # srtctl's records of a job
    rf"|{SERVER_JSON}"
    r"|\._.*"  # what macOS adds to an archive
)
"""That the files with these names hold no result needs no warning."""

SKIPPED_FOLDERS = {"eval_results", "power", "warmup"}
"""These hold accuracy results, power telemetry under the names of the results, and the results of a warm-up."""

EARLIER_REPORT = re.compile(rb'\{\n  "(summary|points)": \[|arm,forced,baseline,run,')
"""How the JSON and the CSV file of a report start."""


def files_at(path: Path) -> list[Path]:
    """Return a file itself, or the files below a folder and then the folders that cannot be listed."""
    if not path.is_dir():
        return [path]

    paths = []
    errors: list[OSError] = []
    for parent, subfolders, names in os.walk(path, onerror=errors.append):
        skipped = set(SKIPPED_FOLDERS)
        if "phase_manifest.json" in names:  # AIPerf repeats its summary for each phase of the run
            skipped.add("phases")
        subfolders[:] = sorted(set(subfolders) - skipped)  # os.walk enters those that stay in its list

        for name in sorted(names):
            if may_hold_results(name):
                paths.append(Path(parent, name))

    return paths + [Path(error.filename) for error in errors]


def may_hold_results(name: str) -> bool:
    return name.lower().endswith(RESULT_SUFFIXES) and not result_file.is_side_file(name)


def is_side_file(name: str) -> bool:
    """Return whether a load generator, srtctl or a server leaves a file of this name beside the results."""
    return result_file.is_side_file(name) or OTHER_JSON_FILE.fullmatch(name) is not None


def is_known_to_hold_no_result(path: Path) -> bool:
    return OTHER_JSON_FILE.fullmatch(path.name) is not None or is_earlier_report(path)


def is_earlier_report(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return EARLIER_REPORT.match(file.read(100)) is not None
    except OSError:
        return False
