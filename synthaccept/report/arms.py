"""Arms: what a user's name for one says, and what those of a sweep are called."""

from __future__ import annotations

import re
from typing import NamedTuple

from synthaccept.curves.curve import checkpoint_name
from synthaccept.report.point import Point, grouped
from synthaccept.report.results import Gpus
from synthaccept.runs.records import BASELINE, OFF, SYNTHETIC, Job

FORCED_WORD = "(?:synthetic|forced)"
REAL_WORDS = (
    rf"(?<![a-z])(?:(?:no|non|not|un|without)[-_ ]?{FORCED_WORD}|{FORCED_WORD}[-_ =]?off|real|baseline)(?![a-z])"
)


class Arm(NamedTuple):
    """Results that were made elsewhere."""

    name: str
    path: str
    gpus: Gpus | None = None
    length: float | None = None
    model: str | None = None

    def point(self) -> Point:
        """What the arm's name says: `nosynthetic`, `real`, `baseline`, `off`, `synthetic`, `forced`, or a length."""
        name, point = self.name.lower(), Point(self.name, model=self.model and checkpoint_name(self.model))
        named = re.fullmatch(rf"(?:(?:{FORCED_WORD}|al)[-_@ ]?)?([1-9]\d?\.\d+)", name)
        rest, real = re.subn(REAL_WORDS, " ", name)
        forced = bool(re.search(rf"(?<![a-z]){FORCED_WORD}(?![a-z])", rest))
        if length := self.length or (float(named[1]) if named else None):
            point.forced, point.acceptance_length, point.source = True, length, "--arm"
        elif name == OFF:
            point.forced, point.draft_length = False, 0
        elif forced != bool(real):  # a name with both says nothing
            point.forced = forced
        return point


def part_mixed(points: list[Point]) -> None:
    """A folder of many jobs can hold forced and real ones, or several lengths, which must not share a frontier."""
    for own in grouped((point for point in points if point.forced is not None), lambda point: point.arm).values():
        kinds = grouped(own, lambda point: SYNTHETIC if point.forced else OFF if point.draft_length == 0 else BASELINE)
        alike = grouped(kinds.get(SYNTHETIC, []), lambda point: (point.model, point.draft_length)).values()
        by_length = any(len({point.acceptance_length for point in group}) > 1 for group in alike)
        for kind, members in kinds.items():
            for point in members:
                point.arm += f" {kind}" * (len(kinds) > 1)
                point.arm += f" AL={point.acceptance_length:g}" if by_length and point.acceptance_length else ""


def arm_names(planned: list[Job], prefix: str) -> dict[str, str]:
    """An arm's name holds the axes that the sweep varies within a topology."""
    speculative = grouped((job for job in planned if job.arm != OFF), lambda job: job.topology).values()
    forced = grouped(
        (job for job in planned if job.arm == SYNTHETIC), lambda job: (job.topology, job.draft_length)
    ).values()
    by_k = any(len({job.draft_length for job in group}) > 1 for group in speculative)
    by_length = any(len({job.acceptance_length for job in group}) > 1 for group in forced)
    return {
        job.name: prefix
        + job.arm
        + (f" k={job.draft_length}" if by_k and job.arm != OFF else "")
        + (f" AL={job.acceptance_length:g}" if by_length and job.acceptance_length else "")
        for job in planned
    }
