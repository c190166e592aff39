"""Collects the points of run folders and of named arms."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.report import acceptance, jobs, result_points, search
from synthaccept.report.arms import Arm
from synthaccept.report.jobs import JobDescription
from synthaccept.report.nearby_logs import LoosePoint
from synthaccept.report.point import MISSING, Point
from synthaccept.results import job_folder, result_file
from synthaccept.results.result import GpuSplit, Result
from synthaccept.runs.folder import RunFolder


class PointCollector:
    """Gathers the points of a report, and notes the files that gave none."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.loose_points: list[LoosePoint] = []
        self.unread: list[str] = []
        """A line for each file or folder that was passed over, which says why."""
        self.empty_arms: list[Arm] = []
        self._files_read: set[tuple[str, int, int]] = set()
        """The arm, device and inode of each."""

    def add_run_folder(self, run: RunFolder, arm_prefix: str) -> None:
        """Add the points of a sweep, with a prefix before the name of each of its arms."""
        if job_folder.is_job(run.path):
            raise Refusal("this is one job's folder", Place(str(run.path)), "give it as --arm NAME=PATH")

        for job in jobs.describe_sweep(run, arm_prefix):
            paths = []
            if job.folder.is_dir():
                paths = search.files_at(job.folder)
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
            job = jobs.describe_job_folder(enclosing_job, arm)
            self._add_files(search.files_at(path), job.prototype, job.gpus)  # its other results are not missing
        else:
            self._add_jobs_and_loose_files(path, arm)

        if len(self.points) == count_before:
            self.unread.append(f"{path}: it holds no JSON results")
            self.empty_arms.append(arm)

    def _add_jobs_and_loose_files(self, path: Path, arm: Arm) -> None:
        files_of_jobs: set[Path] = set()
        for config in sorted(path.rglob("config.yaml")):
            if job_folder.is_job(config.parent):
                job = jobs.describe_job_folder(config.parent, arm)
                paths = search.files_at(job.folder)
                self._add_job(job, paths)
                files_of_jobs.update(paths)

        loose_files = [file for file in search.files_at(path) if file not in files_of_jobs]
        for point in self._add_files(loose_files, arm.prototype(), arm.gpus):
            self.loose_points.append(LoosePoint(point, path))

    def _add_job(self, job: JobDescription, paths: Sequence[Path]) -> None:
        """Add the points in a job's files, and an excluded point for each result that the job did not leave."""
        job_points = self._add_files(paths, job.prototype, job.gpus)

        model = job.prototype.model or None
        if not model and job_points:  # a missing point belongs to the same workload as the others
            model = job_points[0].model

        for concurrency in _missing_concurrencies(job, job_points):
            missing = dataclasses.replace(job.prototype, model=model, concurrency=concurrency)
            missing.exclude(MISSING, "the job left no result for it")
            self.points.append(missing)

    def _add_files(self, paths: Sequence[Path], prototype: Point, gpus: GpuSplit | None) -> list[Point]:
        """Add a point for each result in some files, and return those points."""
        added = []
        for result in _each_run_once(self._results(paths, prototype.arm)):
            point = result_points.point_of(result, prototype, gpus)
            acceptance.judge_by_own_counts(point, result)
            added.append(point)
        self.points += added
        return added

    def _results(self, paths: Sequence[Path], arm_name: str) -> Iterator[Result]:
        for path in paths:
            if not self._is_new(path, arm_name):
                continue

            results, problem = result_file.read(path)
            if problem and (results or not search.is_known_to_hold_no_result(path)):
                self.unread.append(f"{path}: {problem}")
            for result in results:
                for file in result.whole_files:
                    self._is_new(file, arm_name)
                yield result

    def _is_new(self, path: Path, arm_name: str) -> bool:
        """Note that an arm reads a file, and return whether it is the first time. A file named twice is no repeat."""
        try:
            status = path.stat()
        except OSError:  # reading it will say why
            return True

        identity = (arm_name, status.st_dev, status.st_ino)
        is_new = identity not in self._files_read
        self._files_read.add(identity)
        return is_new


def _each_run_once(results: Iterator[Result]) -> Iterator[Result]:
    """Yield the results. An agentic job leaves AIPerf's files and a row that is made of them, which are one run.

    The row stands for that run, since it names the deployment. It takes over the evidence in AIPerf's files.
    """
    rows = []
    raw_runs = []
    for result in results:
        if not result.is_agentic:
            yield result
        elif result.deployment:
            rows.append(result)
        else:
            raw_runs.append(result)

    for row in rows:
        for raw in raw_runs:
            if (raw.concurrency, raw.completed) == (row.concurrency, row.completed):
                raw_runs.remove(raw)
                row = row._replace(row=raw.row, server_metrics=raw.server_metrics, interruption=raw.interruption)
                break
        yield row
    yield from raw_runs


def _missing_concurrencies(job: JobDescription, points: Sequence[Point]) -> Sequence[int | None]:
    """Return the concurrencies that have no point. None stands for those of a job that names none and left nothing."""
    if not job.concurrencies and not points:
        return [None]
    measured = {point.concurrency for point in points}
    return [concurrency for concurrency in job.concurrencies if concurrency not in measured]
