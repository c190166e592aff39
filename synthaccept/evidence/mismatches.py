"""The ways in which readings can contradict what was expected of a run, each worded as a reason for the user."""

from __future__ import annotations

from collections.abc import Iterator

from synthaccept.engine_api.counts import Counts
from synthaccept.evidence import statistics
from synthaccept.evidence.pooling import PooledReadings
from synthaccept.evidence.reading import LAUNCH

WORKER_ALPHA = 1e-6
"""The chance of a false mismatch that all the single readings share. It adds next to nothing to the total's 0.1%."""

LOGGED_LENGTH_ROUNDING = 1e-4
"""How far a log may have rounded the length that was asked for."""

TOTAL_NAME = "all workers"
"""What a reason calls the pooled counts."""


def against_forced(pooled: PooledReadings, length: float) -> list[str]:
    """Return the reasons to think that the run was not forced to `length`."""
    return [*_wrong_counts(pooled, length), *_wrong_switches(pooled, length)]


def against_real(pooled: PooledReadings) -> list[str]:
    """Return the reasons to think that the run was forced."""
    reasons = []
    for reading in pooled.with_drafts:
        if statistics.looks_forced(reading.counts):
            reasons.append(_forced_shape(reading.name, reading.counts))

    # The total can show a shape that each reading alone has too few steps for.
    if not reasons and _total_looks_forced(pooled):
        reasons.append(_forced_shape(TOTAL_NAME, pooled.total))

    for reading in pooled.readings:
        if reading.counts.forced:
            reasons.append(f"{reading.name}: it was launched with the switch on")
    return reasons


def _wrong_counts(pooled: PooledReadings, length: float) -> Iterator[str]:
    """Test each reading's counts, and then the total. A reading that is alone is tested once, as the total."""
    readings = pooled.with_drafts
    if len(readings) == 1:
        yield from _test_counts(readings[0].name, pooled.total, length, statistics.ALPHA)
    elif readings:
        for reading in readings:
            yield from _test_counts(reading.name, reading.counts, length, WORKER_ALPHA / len(readings))
        yield from _test_counts(TOTAL_NAME, pooled.total, length, statistics.ALPHA)


def _test_counts(name: str, counts: Counts, length: float, alpha: float) -> Iterator[str]:
    """Yield the reason for the first test that the counts fail, if they fail any."""
    if not statistics.mean_fits(counts, length, alpha):
        yield f"{name}: the mean is {counts.mean:.3f} over {counts.drafts:,.0f} drafts"
    elif not statistics.shape_fits(counts, length, WORKER_ALPHA):
        yield f"{name}: the rates by position are {_rates(counts)}, which forcing does not give"
    elif not statistics.intervals_fit(counts, length):
        yield f"{name}: many of its intervals have means that forcing to {length:g} cannot give"


def _wrong_switches(pooled: PooledReadings, length: float) -> Iterator[str]:
    """Yield a reason for each launch or engine that reports another length, or no switch."""
    is_inherited = _switch_is_inherited(pooled)
    for reading in pooled.readings:
        asked = reading.counts.asked
        if asked is not None and abs(asked - length) > LOGGED_LENGTH_ROUNDING:
            yield f"{reading.name}: it was launched with a switch for {asked:g}"
        elif reading.counts.forced is False:
            if reading.kind != LAUNCH:
                yield f"{reading.name}: it says that it has no switch, or ignores it"
            elif not is_inherited:
                yield f"{reading.name}: it was launched with no switch, unless it inherited one"


def _switch_is_inherited(pooled: PooledReadings) -> bool:
    """Return whether the counts show a switch that no launch does, which means that all workers inherited it.

    srtctl's launch lines leave out the variables that the job inherited.
    """
    if any(reading.kind == LAUNCH and reading.counts.forced for reading in pooled.readings):
        return False
    return _total_looks_forced(pooled)


def _total_looks_forced(pooled: PooledReadings) -> bool:
    return bool(pooled.with_drafts) and statistics.looks_forced(pooled.total) is True


def _forced_shape(name: str, counts: Counts) -> str:
    return f"{name}: the rates by position are {_rates(counts)}, the shape of a forced run"


def _rates(counts: Counts) -> str:
    return ", ".join(f"{count / counts.drafts:.3f}" for count in counts.positions)
