"""Runs the inspection of scripts beside that of all other files. In a large repository, each takes about as long."""

from __future__ import annotations

import os
import threading
from typing import NamedTuple

from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.exclusion import ExcludingRepository
from synthaccept.checking.findings import Hit
from synthaccept.checking.inspection import Inspection
from synthaccept.checking.inspector import Inspector
from synthaccept.curves.loading import References
from synthaccept.workspace.repository import Repository

FILES_FOR_A_SECOND_PROCESS = 200


class Inspected(NamedTuple):
    """What one inspection has found, in a form that can be sent to another process."""

    hits: list[tuple[str, Hit]]
    """Each with the name of its rule."""
    cannot_tell: list[CannotTell]

    @classmethod
    def by(cls, inspector: Inspector) -> Inspected:
        return cls([(rule.name, hit) for rule, hit in inspector.hits], inspector.cannot_tell)


def inspect(repository: Repository, paths: list[str], named: set[str], reference: References | None) -> list[Inspected]:
    if not _is_worth_a_process(paths):
        return [Inspected.by(Inspection(repository, paths, named)), _inspect_scripts(paths, reference)]

    import multiprocessing  # here, since these are slow to import
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        scripts = pool.submit(_inspect_scripts, paths, reference)
        return [Inspected.by(Inspection(repository, paths, named)), scripts.result()]


def _is_worth_a_process(paths: list[str]) -> bool:
    """A program that has threads cannot fork safely, and a worker of a process pool may not fork at all."""
    if len(paths) < FILES_FOR_A_SECOND_PROCESS or os.cpu_count() == 1 or threading.active_count() > 1:
        return False

    import multiprocessing

    return not multiprocessing.current_process().daemon


def _inspect_scripts(paths: list[str], reference: References | None) -> Inspected:
    from synthaccept.checking.script_inspection import ScriptInspection  # here, since it is slow to import

    return Inspected.by(ScriptInspection(ExcludingRepository(reference), paths))
