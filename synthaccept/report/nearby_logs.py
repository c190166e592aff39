"""Finds the server logs and metrics that belong to loose results, and has the results judged by them."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from synthaccept.evidence import folders
from synthaccept.groups import grouped
from synthaccept.report import acceptance, search
from synthaccept.report.point import Point
from synthaccept.results import result_file

CONCURRENCY_IN_NAME = re.compile(r"(?<![a-z])(?:concurrency|conc|c)[-_]?\d+")

NOT_USED = "the logs and metrics beside it were not used, since they lie beside other runs too; give each a folder"


class LoosePoint(NamedTuple):
    """A point that belongs to no job."""

    point: Point
    root: Path
    """The file or folder that the user gave for it."""


def judge(loose_points: Sequence[LoosePoint]) -> None:
    """Judge each point by the nearest logs and metrics: in its own folder, or above it as far as its root."""
    server_output = functools.cache(_server_output)

    by_folder: dict[Path, list[LoosePoint]] = {}
    neighbours = grouped(loose_points, lambda loose: (os.path.dirname(loose.point.file or ""), loose.root))
    for (parent, root), members in neighbours.items():
        folder = Path(parent)
        while not server_output(folder) and root in folder.parents:
            folder = folder.parent
        if server_output(folder):
            by_folder.setdefault(_shortest_path(folder), []).extend(members)

    for folder, members in by_folder.items():
        points = [loose.point for loose in members]
        if _are_of_one_kind(points) and not _has_other_runs(folder, members):
            acceptance.judge_by_server_output(points, server_output(folder))
            continue
        for point in points:
            if point.is_unverified:
                point.verdict_reason = NOT_USED


def _shortest_path(folder: Path) -> Path:
    """Return one path for a folder, however the user spelled it."""
    real_path = os.path.realpath(folder)
    return Path(min(real_path, os.path.relpath(real_path), key=len))


def _server_output(folder: Path) -> list[str]:
    try:
        return folders.server_output(folder)
    except OSError:  # a file can be readable in a folder that cannot be listed
        return []


def _are_of_one_kind(points: Sequence[Point]) -> bool:
    """Return whether one server can have given all these points."""
    arms = {point.arm for point in points}
    acceptances = {point.acceptance for point in points if point.forced is not None}
    draft_lengths = {point.draft_length for point in points if point.draft_length is not None}
    return len(arms) == 1 and len(acceptances) <= 1 and len(draft_lengths) <= 1


def _has_other_runs(folder: Path, members: Sequence[LoosePoint]) -> bool:
    """Return whether the user picked some files from a folder that holds other results, whose logs these may be.

    Files whose names differ only in a concurrency are taken to be of one server.
    """
    if any(loose.root.is_dir() for loose in members):
        return False

    picked = {_without_concurrency(loose.root) for loose in members}
    picked_files = {os.path.basename(loose.point.file or "") for loose in members}
    for path in folder.iterdir():
        if search.may_hold_results(path.name) and _without_concurrency(path) not in picked and path.is_file():
            results = result_file.read(path).results
            if any(result.file.name not in picked_files for result in results):
                return True
    return False


def _without_concurrency(path: Path) -> str:
    return CONCURRENCY_IN_NAME.sub("", path.name.lower())
