"""Judges a point by the counts in its own result.

Some load generators, such as `vllm bench serve`, record the acceptance of their own requests. That is closer to the
point than the acceptance of the whole job. Others record the server's running mean, which can contradict an arm too.
"""

from __future__ import annotations

import os

from synthaccept.evidence import pooling, result_files, shapes, statistics, verdicts
from synthaccept.evidence.claim import Claim
from synthaccept.evidence.reading import Reading
from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED
from synthaccept.report.point import Point


def update_point(point: Point, row: object, file: str) -> None:
    """Set the point's realised AL and verdict from its result's counts, if it has any."""
    reading = result_files.read_row(row, os.path.basename(file))
    if reading is None or not reading.counts.drafts or point.verdict == MISMATCH:
        return

    counts = reading.counts
    if pooling.is_running_mean(counts) and point.realised_acceptance_length:  # the job's own counts say more
        return
    point.draft_length = point.draft_length or len(counts.positions) or None
    if not _can_be_verified(point):
        _judge_by_shape(point, reading)

    # The shape may have shown that the point is real, which is a claim that can be verified.
    if _can_be_verified(point):
        verdict = verdicts.judge([reading], Claim(point.acceptance_length))
        if verdict.verdict == UNVERIFIED:  # one result has few draws, so the verdict on the whole job stands
            verdict = verdict._replace(verdict=point.verdict)
        point.set_verdict(verdict.as_json())
    else:
        point.realised_acceptance_length = counts.mean
        point.half_width = statistics.real_half_width(counts)


def _can_be_verified(point: Point) -> bool:
    """Return whether the point is said to be real, or to be forced to a stated length."""
    return point.forced is False or bool(point.acceptance_length)


def _judge_by_shape(point: Point, reading: Reading) -> None:
    """Let the rates by position say whether the point was forced, or contradict an arm that is named as forced."""
    shape = verdicts.judge([reading], Claim(None)).shape
    if shape == shapes.UNKNOWN:
        return
    if point.forced is None:
        point.forced = shape == shapes.FORCED
    elif shape == shapes.REAL:
        point.verdict = MISMATCH
        point.exclude(MISMATCH, "the arm is named as forced, but its rates by position are those of a real run")
