"""Judges readings: the run is verified, it is a mismatch, or there is too little evidence to say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from synthaccept.engine_api import registry
from synthaccept.evidence import mismatches, pooling, statistics
from synthaccept.evidence.pooling import PooledReadings
from synthaccept.evidence.reading import LAUNCH, Reading

VERIFIED = "verified"
MISMATCH = "mismatch"
UNVERIFIED = "unverified"

TOLERANCE = 0.1
"""The widest half-width that verifies, by default."""


class Verdict(NamedTuple):
    """What the evidence says of a run's acceptance."""

    verdict: str
    """One of `verified`, `mismatch` and `unverified`."""
    acceptance_length: float | None
    """The measured mean, or None if no drafts were counted."""
    half_width: float | None
    """Half the width of the mean's 99.9% confidence interval, or None if the evidence shows no spread."""
    drafts: int
    """The number of verification steps that the mean rests on, summed over requests."""
    draws: int
    """The effective number of independent draws. It is below `drafts` if a draw serves a whole batch, as in SGLang."""
    expected: float | None
    """The length that the run should have been forced to, or None if it should have been real."""
    reasons: list[str]
    """Why the run is not verified, and anything else that the user should know about the evidence."""
    per_position: list[float]
    """The share of steps that accepted the first draft, the first two, and so on. Empty if the engine does not say."""
    workers: list[dict[str, Any]]
    """The `name`, `acceptance_length` and `drafts` of each worker or rank that the mean is pooled from."""

    def __str__(self) -> str:
        expected = "real acceptance" if self.expected is None else f"{self.expected:g}"
        headline = f"{self.verdict}: {self._measurement()}; expected {expected}"
        return "\n  ".join([headline, *self.reasons])

    def _measurement(self) -> str:
        if self.acceptance_length is None:
            return "no drafts were counted"

        spread = "(spread not reported)"
        if self.half_width is not None:
            spread = f"± {self.half_width:.3f} (99.9%)"

        text = f"acceptance length {self.acceptance_length:.3f} {spread} over {self.drafts:,} drafts"
        if self.draws != self.drafts:
            text += f" in {self.draws:,} independent draws"
        return text

    def as_json(self) -> dict[str, Any]:
        """Return the document that `verify --json` prints."""
        return {
            "verdict": self.verdict,
            "acceptance_length": self.acceptance_length,
            "half_width": self.half_width,
            "drafts": self.drafts,
            "draws": self.draws,
            "expected": self.expected,
            "reasons": self.reasons,
            "per_position": self.per_position,
            "workers": self.workers,
        }


def judge(readings: Sequence[Reading], length: float | None, tolerance: float = TOLERANCE) -> Verdict:
    """Return the verdict on a run that should have been forced to `length`, or been real if that is None."""
    pooled = pooling.pool(readings)
    verdict, reasons = _decide(pooled, length, tolerance)

    total = pooled.total
    return Verdict(
        verdict=verdict,
        acceptance_length=total.mean if pooled.summed else None,
        half_width=_half_width(pooled, length),
        drafts=round(total.drafts),
        draws=round(total.draws),
        expected=length,
        reasons=reasons + _notes(pooled),
        per_position=[count / total.drafts for count in total.positions],
        workers=[_worker_as_json(reading) for reading in pooled.summed],
    )


def _decide(pooled: PooledReadings, length: float | None, tolerance: float) -> tuple[str, list[str]]:
    """Return the word of the verdict, and the reasons that go with it."""
    if length is None:
        contradictions = mismatches.against_real(pooled)
        is_proven = _proves_real(pooled)
        doubt = "the counts cannot tell real from forced; give the job's folder, whose log shows the launch"
    else:
        contradictions = mismatches.against_forced(pooled, length)
        is_proven = _has_enough_draws(pooled, length, tolerance)
        doubt = f"too few draws for a tolerance of {tolerance:g}; run more requests"

    if contradictions:
        return MISMATCH, list(dict.fromkeys(contradictions))
    if is_proven:
        return VERIFIED, _sources_without_drafts(pooled.readings)
    if pooled.summed:
        return UNVERIFIED, [doubt]
    return UNVERIFIED, _advice_on_evidence(pooled.readings)


def _proves_real(pooled: PooledReadings) -> bool:
    """Return whether a launch or a working engine shows that there was no switch, or the shape rules one out."""
    for reading in pooled.readings:
        if reading.counts.forced is False and (reading.kind == LAUNCH or reading.counts.drafts):
            return True
    return bool(pooled.summed) and statistics.looks_forced(pooled.total) is False


def _has_enough_draws(pooled: PooledReadings, length: float, tolerance: float) -> bool:
    """Return whether the half-width is within the tolerance, even if the scrapes that may be of one server are so."""
    if not pooled.summed:
        return False
    return statistics.half_width(pooling.sum_counts(pooled.surely_distinct), length) <= tolerance


def _half_width(pooled: PooledReadings, length: float | None) -> float | None:
    if not pooled.summed:
        return None
    if length is None:
        return statistics.real_half_width(pooled.total)
    return statistics.half_width(pooled.total, length)


def _sources_without_drafts(readings: Sequence[Reading]) -> list[str]:
    """Return a line for each source that a verdict of verified does not cover."""
    lines = []
    for reading in readings:
        if reading.kind != LAUNCH and not reading.counts.drafts:
            lines.append(f"no drafts from {reading.name}")
    return lines


def _advice_on_evidence(readings: Sequence[Reading]) -> list[str]:
    """Return how to get evidence from the engines that were seen, or else from every engine that has metrics."""
    injectors = list(dict.fromkeys(reading.injector for reading in readings if reading.injector))
    if not injectors:
        injectors = [injector for injector in registry.every() if injector.metric_prefixes]

    lines = []
    for injector in injectors:
        lines.append(f"for evidence from {injector.title}: {injector.evidence_advice}; then send it requests")
    return lines


def _notes(pooled: PooledReadings) -> list[str]:
    """Return what the user should know about how the evidence was read, whatever the verdict."""
    notes = [f"{reading.name}: {reading.note}" for reading in pooled.readings if reading.note]
    if len(pooled.surely_distinct) < len(pooled.summed):
        notes.append("some scrapes have the same labels and no start time; if they are of one server, give the last")
    return notes


def _worker_as_json(reading: Reading) -> dict[str, Any]:
    return {"name": reading.name, "acceptance_length": reading.counts.mean, "drafts": round(reading.counts.drafts)}
