"""Judges the acceptance of points: by the counts of their own run, and by the logs and metrics of their server.

Some load generators record or scrape the acceptance of their own requests, which is closer to the point than that of
the server's whole life. A contradiction in either makes a mismatch, and either can verify.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from synthaccept.engine_api.counts import ServerSetup
from synthaccept.errors import Refusal
from synthaccept.evidence import pooling, result_files, shapes, sources, verdicts
from synthaccept.evidence.claim import Claim
from synthaccept.evidence.reading import Reading
from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED, Verdict
from synthaccept.report import result_points
from synthaccept.report.point import Closeness, Point
from synthaccept.results.result import Result

NO_EVIDENCE = "no counts of drafts were found in its result, or in logs and metrics beside it"


class Evidence:
    """Some readings, which are judged once for each length that is claimed."""

    def __init__(self, readings: Sequence[Reading], closeness: Closeness) -> None:
        self.readings = readings
        self.closeness = closeness
        self._verdicts: dict[float | None, Verdict] = {}

    def verdict(self, length: float | None) -> Verdict:
        if length not in self._verdicts:
            self._verdicts[length] = verdicts.judge(self.readings, Claim(length))
        return self._verdicts[length]

    @property
    def launched_length(self) -> float | None:
        """The length that every launch in the evidence was forced to, if there is one."""
        lengths = {reading.counts.asked for reading in self.readings if reading.counts.forced is not None}
        if len(lengths) != 1:
            return None
        return lengths.pop()


def counts_in(result: Result) -> Reading | None:
    """Return the counts of drafts that a result records, if it has any."""
    reading = result_files.read_row(result.row, result.file.name)
    if reading and reading.counts.drafts:
        return reading
    return None


def judge_by_own_counts(point: Point, counts: Reading | None, server_metrics: Path | None) -> None:
    """Judge a point by the counts in its result, or else by what its load generator scraped."""
    readings = []
    if counts:
        readings = [counts]
    elif server_metrics:
        readings = _read([str(server_metrics)], [point])

    if readings:
        closeness = Closeness.OWN_COUNTS
        if pooling.is_running_mean(readings[0].counts):
            closeness = Closeness.RUNNING_MEAN
        _apply(Evidence(readings, closeness), point)
    elif point.is_unverified and not point.verdict_reason:
        point.verdict_reason = NO_EVIDENCE


def judge_by_server_output(points: Sequence[Point], paths: Sequence[str]) -> None:
    """Judge some points by the logs and metrics of the server that they all ran on."""
    readings = _read(paths, points)
    if any(reading.counts.drafts or reading.counts.forced is not None for reading in readings):
        evidence = Evidence(readings, Closeness.SERVER_COUNTS)
        for point in points:
            _apply(evidence, point)


def _read(paths: Sequence[str], points: Sequence[Point]) -> list[Reading]:
    """Return the readings in the evidence for some points. If it cannot be read, the points get a caution."""
    try:
        return sources.read(paths, [], ServerSetup(points[0].draft_length or None))
    except Refusal as refusal:
        for point in points:
            point.cautions += (f"the evidence in {refusal.place} was not used: {refusal.cause}",)
        return []


def _apply(evidence: Evidence, point: Point) -> None:
    if point.verdict == MISMATCH:
        return
    if point.draft_length == 0:
        if evidence.verdict(None).drafts:
            point.set_mismatch("it verified drafts, with speculation off")
        return

    if point.forced is not False and not point.acceptance_length:
        _judge_by_shape(evidence, point)

    # The shape may have given the point a claim that can be verified.
    verdict = evidence.verdict(point.acceptance_length)
    if point.forced is False or point.acceptance_length:
        _take_verdict(verdict, point)
    elif point.verdict == UNVERIFIED:
        point.verdict_reason = "the length that it should have run at is not given; see --al"

    if verdict.drafts and evidence.closeness > point.closeness:
        point.realised_acceptance_length = verdict.acceptance_length
        point.half_width = verdict.half_width
        point.closeness = evidence.closeness
    if verdict.per_position and not (point.draft_length and point.is_of_a_job):
        result_points.set_draft_length(point, len(verdict.per_position))


def _judge_by_shape(evidence: Evidence, point: Point) -> None:
    """Let the evidence say whether the point was forced, or contradict an arm that is named as forced."""
    shape = evidence.verdict(None).shape
    if shape == shapes.REAL and point.forced:
        point.set_mismatch("the arm is named as forced, but its evidence is that of a real run")
    elif shape != shapes.UNKNOWN:
        point.forced = shape == shapes.FORCED

    if point.forced and evidence.launched_length:
        point.acceptance_length = evidence.launched_length
        point.source = "the server's log"


def _take_verdict(verdict: Verdict, point: Point) -> None:
    """Take over a verdict, unless it only doubts what other evidence has settled."""
    reason = "; ".join(verdict.reasons) or None
    if verdict.verdict == MISMATCH:
        point.set_mismatch(reason or MISMATCH)
    elif point.verdict == UNVERIFIED:
        point.verdict = verdict.verdict
        point.verdict_reason = reason
