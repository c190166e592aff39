"""Finds the results of run folders and of named arms, with what is known of their acceptance."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from synthaccept import files
from synthaccept.curves.curve import checkpoint_name
from synthaccept.errors import Place, Refusal
from synthaccept.evidence import statistics, verdicts
from synthaccept.evidence.sources import readings
from synthaccept.evidence.verdicts import MISMATCH, VERIFIED
from synthaccept.report import jobs, results
from synthaccept.report.arms import Arm, arm_names, part_mixed
from synthaccept.report.point import OK, Point
from synthaccept.report.results import EQUAL, VARIED, Gpus
from synthaccept.results import job_folder as jobfolder
from synthaccept.results.benchmark import rows
from synthaccept.runs.folder import RunFolder
from synthaccept.runs.records import BASELINE, DONE, SYNTHETIC

NOT_RESULTS = r"\d+\.json|.*(_config|-rollup|resource_snapshot|fingerprint_\w+)\.json"
"""What srtctl keeps beside them."""
NEAR = {EQUAL: 0.05, VARIED: 0.15}
"""How far lengths from token totals may be from those of the workload that they join."""


class Reader:
    def __init__(self, run_folders: list[str], arms: Iterable[Arm]) -> None:
        self.points: list[Point] = []
        self.unread: list[str] = []
        self._seen: set[tuple[str, int, int]] = set()
        for arm in arms:
            self._arm(arm)
        part_mixed(self.points)
        real = [point.arm for point in self.points if point.forced is False and point.draft_length != 0]
        baseline = next(iter(real or [point.arm for point in self.points if point.draft_length != 0]), None)
        for point in self.points:
            point.baseline = baseline if point.arm != baseline and point.draft_length != 0 else None
        for path in run_folders:
            self._run(RunFolder(path), f"{path}: " if len(run_folders) > 1 else "")
        _name_lengths(self.points)

    def _run(self, folder: RunFolder, prefix: str) -> None:
        if jobfolder.is_job(folder.path):
            raise Refusal("this is one job's folder", Place(str(folder.path)), "give it as --arm NAME=PATH")
        planned = folder.jobs()
        names = arm_names(planned, prefix)
        baselines = {(job.topology, job.draft_length): names[job.name] for job in planned if job.arm == BASELINE}
        for job in planned:
            state, forced = folder.state(job), job.arm == SYNTHETIC
            known = Point(
                names[job.name],
                forced,
                baselines.get((job.topology, job.draft_length)) if forced else None,
                run=str(folder.path),
                model=job.model and checkpoint_name(job.model),
                isl=job.isl,
                osl=job.osl,
                topology=job.topology,
                gpus=job.gpus,
                draft_length=job.draft_length,
                acceptance_length=job.acceptance_length,
                source=job.source,
            )
            if state.status != DONE:
                known.exclude(state.status, state.reason)
            elif state.verdict:
                known.judge(state.verdict)
            gpus = (job.prefill_gpus, job.decode_gpus or 0) if job.prefill_gpus else None
            output = folder.output(job, state)
            self._job(_json_files(output) if output.is_dir() else [], known, gpus, job.concurrencies)

    def _job(self, paths: list[Path], known: Point, gpus: Gpus | None, planned: Sequence[int]) -> None:
        start = len(self.points)
        for path in paths:
            self._file(path, known, gpus)
        found = {point.concurrency for point in self.points[start:]}
        known.model = known.model or next((point.model for point in self.points[start:]), None)
        expected: Sequence[int | None] = planned or list(found) or [None]
        for concurrency in (each for each in expected if each not in found):
            self.points.append(dataclasses.replace(known, concurrency=concurrency))
            self.points[-1].exclude("missing", "the job left no result for it")

    def _arm(self, arm: Arm) -> None:
        path, start = Path(arm.path), len(self.points)
        with files.refusing("read", path):
            path.stat()
        if (path / "run.json").is_file() and (path / "jobs").is_dir():
            raise Refusal("this is a run folder, which names its own arms", Place(arm.path), "give it without --arm")
        # A job's folder may be the path, hold the path, or lie within it.
        above = None if jobfolder.is_job(path) else jobfolder.around(path)
        in_jobs: set[Path] = set()
        within = [] if above else [file.parent for file in sorted(path.rglob("config.yaml"))]
        for job in filter(jobfolder.is_job, within):
            gpus, planned = jobs.describe(job, known := arm.point())
            self._job(own := _json_files(job), known, gpus or arm.gpus, planned)
            in_jobs.update(own)
        known = arm.point()
        gpus = jobs.describe(above, known)[0] if above else None
        for file in _json_files(path) if path.is_dir() else [path]:
            if file not in in_jobs:
                self._file(file, known, gpus or arm.gpus)
        if len(self.points) == start:
            self.unread.append(f"{path}: it holds no JSON results")

    def _file(self, path: Path, known: Point, gpus: Gpus | None) -> None:
        try:
            status = path.stat()
            if (identity := (known.arm, status.st_dev, status.st_ino)) in self._seen:
                return  # named twice, which is no repeat
            self._seen.add(identity)
            content = rows(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            self.unread.append(f"{path}: {getattr(error, 'strerror', None) or f'not whole JSON: {error}'}")
            return
        foreign = 0
        for row in content:
            try:
                point = results.point(row, str(path), known, gpus)
            except results.Foreign:
                foreign += 1
                continue
            if "tput_per_gpu" not in row:
                _own_counts(point, row)
            self.points.append(point)
        if foreign and not re.fullmatch(NOT_RESULTS, path.name):
            share = f" in {foreign} of its {len(content)} items" if foreign < len(content) else ""
            self.unread.append(f"{path}: not a benchmark result{share}")


def _json_files(folder: Path) -> list[Path]:
    """With the folders that cannot be listed, so that they are named as unread."""
    found: list[Path] = []
    closed: list[OSError] = []
    for parent, inner, names in os.walk(folder, onerror=closed.append):
        inner[:] = sorted(set(inner) - {"artifacts", "eval_results", "power"})
        found += [Path(parent, name) for name in sorted(names) if name.lower().endswith(".json")]
    return found + [Path(error.filename) for error in closed]


def _own_counts(point: Point, row: object) -> None:
    """Some load generators record the acceptance of their own requests, which is closer than the whole job's."""
    own = readings(row, os.path.basename(point.file or ""))
    if not own or not own[0].counts.drafts:
        return
    counts = own[0].counts
    point.draft_length = point.draft_length or len(counts.positions) or None
    shape = None if point.acceptance_length or point.forced is False else statistics.looks_forced(counts)
    if point.forced is None:
        point.forced = shape
    elif point.forced and shape is False:
        point.verdict = MISMATCH
        point.exclude(MISMATCH, "the arm is named as forced, but its rates by position are those of a real run")
    if point.acceptance_length or point.forced is False:
        verdict = verdicts.judge(own, point.acceptance_length)._asdict()
        point.judge(verdict | ({"verdict": point.verdict} if verdict["verdict"] not in (MISMATCH, VERIFIED) else {}))
    else:
        point.realised_acceptance_length, point.half_width = counts.mean, statistics.real_half_width(counts)


def _name_lengths(points: list[Point]) -> None:
    """Lengths that only token totals gave vary from run to run, so they join a workload that is near."""
    shapes = dict.fromkeys((point.model, point.isl, point.osl) for point in points if point.scenario == "fixed")
    # A failed run joins a workload of good ones, and not the reverse.
    for point in sorted((point for point in points if point.scenario in NEAR), key=lambda point: point.status != OK):
        own = point.isl, point.osl
        near = (
            shape
            for shape in shapes
            if shape[0] == point.model
            and all(not b or abs((a or 0) / b - 1) <= NEAR[point.scenario] for a, b in zip(shape[1:], own, strict=True))
        )
        shape = next(near, (point.model, point.isl, point.osl))
        shapes[shape] = None
        point.scenario, (_, point.isl, point.osl) = "fixed", shape
