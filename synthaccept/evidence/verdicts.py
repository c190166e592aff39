"""From readings to a verdict. Every reading is tested; the mean is pooled with nothing counted twice."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts
from synthaccept.evidence import statistics
from synthaccept.evidence.reading import LAUNCH, LOG, METRICS, RESULT, Reading

VERIFIED, MISMATCH, UNVERIFIED = "verified", "mismatch", "unverified"
TOLERANCE = 0.1
"""The widest half-width that verifies, by default."""
WORKER_ALPHA = 1e-6
"""Shared by all the single readings, so that their tests add next to nothing to the pooled one's 0.1%."""

LOGGED = 1e-4
"""How far a log may have rounded the length that was asked for."""


class Verdict(NamedTuple):
    verdict: str
    acceptance_length: float | None
    half_width: float | None
    drafts: int
    draws: int
    expected: float | None
    reasons: list[str]
    per_position: list[float]
    workers: list[dict[str, Any]]

    def __str__(self) -> str:
        wanted = "real acceptance" if self.expected is None else f"{self.expected:g}"
        measured = "no drafts were counted"
        if self.acceptance_length is not None:
            spread = "(spread not reported)" if self.half_width is None else f"± {self.half_width:.3f} (99.9%)"
            draws = f" in {self.draws:,} independent draws" if self.draws != self.drafts else ""
            measured = f"acceptance length {self.acceptance_length:.3f} {spread} over {self.drafts:,} drafts{draws}"
        return "\n  ".join([f"{self.verdict}: {measured}; expected {wanted}", *self.reasons])


def judge(readings: Sequence[Reading], length: float | None, tolerance: float = TOLERANCE) -> Verdict:
    counted = [reading for reading in readings if reading.counts.drafts > 0]
    kinds = [
        _distinct([each for each in counted if each.kind == kind], lambda each: each.identity)
        for kind in (METRICS, LOG, RESULT)
    ]
    parts = max(kinds, key=lambda kind: round(_pool(kind).draws))
    pooled = _pool(parts)
    surely_apart = _distinct(parts, lambda each: each.series)
    width = None
    if parts:
        width = statistics.real_half_width(pooled) if length is None else statistics.half_width(pooled, length)
    if length is None:
        faults = list(_signs_of_forcing(readings, counted, pooled))
        said = any(each.counts.forced is False for each in readings if each.kind == LAUNCH or each.counts.drafts)
        sure = said or bool(parts and statistics.looks_forced(pooled) is False)
        doubt = "the counts cannot tell real from forced; give the job's folder, whose log shows the launch"
    else:
        faults = list(_departures(readings, counted, pooled, length))
        sure = bool(parts) and statistics.half_width(_pool(surely_apart), length) <= tolerance
        doubt = f"too few draws for a tolerance of {tolerance:g}; run more requests"
    verdict = MISMATCH if faults else VERIFIED if sure else UNVERIFIED
    reasons = list(dict.fromkeys(faults)) if faults or sure else [doubt] if parts else list(_advice(readings))
    if verdict == VERIFIED:
        reasons += [
            f"no drafts from {each.name}" for each in readings if not each.counts.drafts and each.kind != LAUNCH
        ]
    reasons += [f"{each.name}: {each.note}" for each in readings if each.note]
    if len(surely_apart) < len(parts):
        reasons.append("some scrapes have the same labels and no start time; if they are of one server, give the last")
    workers = [{"name": name, "acceptance_length": c.mean, "drafts": round(c.drafts)} for name, _, _, c, *_ in parts]
    rates = [count / pooled.drafts for count in pooled.positions]
    mean = pooled.mean if parts else None
    return Verdict(verdict, mean, width, round(pooled.drafts), round(pooled.draws), length, reasons, rates, workers)


def _distinct(readings: Sequence[Reading], counters: Callable[[Reading], object]) -> list[Reading]:
    """Of several scrapes of the same counters, the latest holds all the others."""
    ordered = sorted(readings, key=lambda reading: reading.counts.drafts)
    latest = {counters(reading) or id(reading): reading for reading in ordered}
    return sorted(latest.values(), key=lambda reading: reading.name)


def _pool(readings: Sequence[Reading]) -> Counts:
    return functools.reduce(Counts.plus, (reading.counts for reading in readings), Counts())


def _rates(counts: Counts) -> str:
    return ", ".join(f"{count / counts.drafts:.3f}" for count in counts.positions)


def _departures(
    readings: Sequence[Reading], counted: Sequence[Reading], pooled: Counts, length: float
) -> Iterator[str]:
    tests = [("all workers", pooled, statistics.ALPHA)] if counted else []
    singles = [(reading.name, reading.counts, WORKER_ALPHA / len(counted)) for reading in counted]
    for name, counts, alpha in [(counted[0].name, *tests[0][1:])] if len(counted) == 1 else singles + tests:
        if not statistics.mean_fits(counts, length, alpha):
            yield f"{name}: the mean is {counts.mean:.3f} over {counts.drafts:,.0f} drafts"
        elif not statistics.shape_fits(counts, length, WORKER_ALPHA):
            yield f"{name}: the rates by position are {_rates(counts)}, which forcing does not give"
        elif not statistics.intervals_fit(counts, length):
            yield f"{name}: many of its intervals have means that forcing to {length:g} cannot give"
    # If no launch shows the switch but the counts do, all workers inherited it.
    launches = [reading for reading in readings if reading.kind == LAUNCH]
    inherited = counted and not any(each.counts.forced for each in launches) and statistics.looks_forced(pooled)
    for reading in readings:
        if (asked := reading.counts.asked) is not None and abs(asked - length) > LOGGED:
            yield f"{reading.name}: it was launched with a switch for {asked:g}"
        elif reading.counts.forced is False and not (inherited and reading.kind == LAUNCH):
            what = (
                "was launched with no switch, unless it inherited one"
                if reading.kind == LAUNCH
                else "says that it has no switch, or ignores it"
            )
            yield f"{reading.name}: it {what}"


def _signs_of_forcing(readings: Sequence[Reading], counted: Sequence[Reading], pooled: Counts) -> Iterator[str]:
    singles = [(each.name, each.counts) for each in counted if statistics.looks_forced(each.counts)]
    for name, counts in singles or [("all workers", pooled)] * bool(counted and statistics.looks_forced(pooled)):
        yield f"{name}: the rates by position are {_rates(counts)}, the shape of a forced run"
    for reading in readings:
        if reading.counts.forced:
            yield f"{reading.name}: it was launched with the switch on"


def _advice(readings: Sequence[Reading]) -> Iterator[str]:
    known = dict.fromkeys(reading.injector for reading in readings if reading.injector)
    for injector in known or [injector for injector in registry.every() if injector.metric_prefixes]:
        yield f"for evidence from {injector.title}: {injector.evidence_advice}; then send it requests"
