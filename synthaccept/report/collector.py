"""Finds the result files of run folders and of named arms, and collects their points."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.report import jobs, result_formats
from synthaccept.report.arms import Arm
from synthaccept.report.jobs import JobDescription
from synthaccept.report.point import MISSING, GpuSplit, Point
from synthaccept.results import benchmark, job_folder
from synthaccept.runs.folder import RunFolder

SRTCTL_JSON_FILE = re.compile(r"\d+\.json|.*(_config|-rollup|resource_snapshot|fingerprint_\w+)\.json")
"""The JSON files that srtctl keeps beside a job's results. That these are no results needs no warning."""

SKIPPED_FOLDERS = {"artifacts", "eval_results", "power"}
"""Where srtctl keeps AIPerf's raw output, accuracy results, and power telemetry under the names of the results."""


class PointCollector:
    """Gathers the points of a report, and notes the files that gave none."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.unread: list[str] = []
        """A line for each file or folder that was passed over, which says why."""
        self._files_read: set[tuple[str, int, int]] = set()
        """The arm, device and inode of each."""

    def add_run_folder(self, run: RunFolder, arm_prefix: str) -> None:
        """Add the points of a sweep, with a prefix before the name of each of its arms."""
        if job_folder.is_job(run.path):
            raise Refusal("this is one job's folder", Place(str(run.path)), "give it as --arm NAME=PATH")

        for job in jobs.describe_sweep(run, arm_prefix):
            paths = []
            if job.folder.is_dir():
                paths = _json_files(job.folder)
            self._add_job(job, paths)

    def add_arm(self, arm: Arm) -> None:
        """Add the points at an arm's path, which may be a job's folder, lie in one, hold several, or be none."""
        path = Path(arm.path)
        with files.refusing("read", path):
            path.stat()
        if (path / "run.json").is_file() and (path / "jobs").is_dir():
            raise Refusal("this is a run folder, which names its own arms", Place(arm.path), "give it without --arm")

        count_before = len(self.points)
        enclosing_job = job_folder.containing(path)
        if enclosing_job and not job_folder.is_job(path):
            self._add_part_of_job(path, jobs.describe_job_folder(enclosing_job, arm))
        else:
            self._add_jobs_and_loose_files(path, arm)

        if len(self.points) == count_before:
            self.unread.append(f"{path}: it holds no JSON results")

    def _add_part_of_job(self, path: Path, job: JobDescription) -> None:
        """Add the results at a path inside a job's folder. The job's other results do not count as missing."""
        for file in _files_at(path):
            self._add_file(file, job.prototype, job.gpus)

    def _add_jobs_and_loose_files(self, path: Path, arm: Arm) -> None:
        files_of_jobs: set[Path] = set()
        for config in sorted(path.rglob("config.yaml")):
            if job_folder.is_job(config.parent):
                job = jobs.describe_job_folder(config.parent, arm)
                paths = _json_files(job.folder)
                self._add_job(job, paths)
                files_of_jobs.update(paths)

        prototype = arm.prototype()
        for file in _files_at(path):
            if file not in files_of_jobs:
                self._add_file(file, prototype, arm.gpus)

    def _add_job(self, job: JobDescription, paths: Sequence[Path]) -> None:
        """Add the points in a job's files, and an excluded point for each result that the job did not leave."""
        job_points = []
        for path in paths:
            job_points += self._add_file(path, job.prototype, job.gpus)

        model = job.prototype.model or None
        if not model and job_points:  # a missing point belongs to the same workload as the others
            model = job_points[0].model

        for concurrency in _missing_concurrencies(job, job_points):
            missing = dataclasses.replace(job.prototype, model=model, concurrency=concurrency)
            missing.exclude(MISSING, "the job left no result for it")
            self.points.append(missing)

    def _add_file(self, path: Path, prototype: Point, gpus: GpuSplit | None) -> list[Point]:
        """Add a point for each result in a file, and return those points."""
        rows = self._read_once(path, prototype.arm)
        file_points = []
        for row in rows:
            point = result_formats.read_point(row, str(path), prototype, gpus)
            if point:
                file_points.append(point)
        self.points += file_points

        foreign_rows = len(rows) - len(file_points)
        if foreign_rows and not SRTCTL_JSON_FILE.fullmatch(path.name):
            share = f" in {foreign_rows} of its {len(rows)} items" if file_points else ""
            self.unread.append(f"{path}: not a benchmark result{share}")
        return file_points

    def _read_once(self, path: Path, arm_name: str) -> list[object]:
        """Return a file's rows, or none if it cannot be read or this arm has read it already."""
        try:
            status = path.stat()
            identity = (arm_name, status.st_dev, status.st_ino)
            if identity in self._files_read:  # a file that is named twice is no repeat
                return []
            self._files_read.add(identity)
            return benchmark.rows(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            problem = getattr(error, "strerror", None) or f"not whole JSON: {error}"
            self.unread.append(f"{path}: {problem}")
            return []


def _missing_concurrencies(job: JobDescription, points: Sequence[Point]) -> Sequence[int | None]:
    """Return the concurrencies that have no point. None stands for those of a job that names none and left nothing."""
    if not job.concurrencies and not points:
        return [None]
    measured = {point.concurrency for point in points}
    return [concurrency for concurrency in job.concurrencies if concurrency not in measured]


def _files_at(path: Path) -> list[Path]:
    if path.is_dir():
        return _json_files(path)
    return [path]


def _json_files(folder: Path) -> list[Path]:
    """Return the JSON files below a folder, and then the folders that cannot be listed, so that they show as unread."""
    paths = []
    errors: list[OSError] = []
    for parent, subfolders, names in os.walk(folder, onerror=errors.append):
        subfolders[:] = sorted(set(subfolders) - SKIPPED_FOLDERS)  # os.walk enters those that stay in its list
        for name in sorted(names):
            if name.lower().endswith(".json"):
                paths.append(Path(parent, name))

    return paths + [Path(error.filename) for error in errors]
