"""One measured operating point, and InferenceX's formulas for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED

# A point's status is one of these, or `mismatch`, or the status of a sweep's job that is not done.
OK = "ok"
INCOMPLETE = "incomplete"
MISSING = "missing"
JOB_FAILED = "failed"

FIXED_LENGTHS = "fixed"
"""The scenario of a benchmark whose requests have a set input and output length."""

# Two of the words for a point's acceptance.
REAL = "real"
NOT_STATED = "not stated"

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class GpuSplit(NamedTuple):
    """The GPUs that served a result. An aggregated job has them all on prefill."""

    prefill: int
    decode: int

    @property
    def total(self) -> int:
        return self.prefill + self.decode

    def __str__(self) -> str:
        if self.decode:
            return f"{self.prefill}+{self.decode}"
        return str(self.prefill)


class Performance(NamedTuple):
    """A place on the chart: its x, then its y. More is better on both."""

    interactivity: float
    tput_per_gpu: float


class RepeatRange(NamedTuple):
    """The lowest and the highest value of one figure among repeats."""

    low: float
    high: float

    @property
    def half(self) -> float:
        return (self.high - self.low) / 2


@dataclasses.dataclass
class Point:
    """One benchmark result, or the median of its repeats, or a result that a job should have left and did not.

    A point starts as a copy of a prototype, which holds what the arm and the job say of all their results.
    """

    arm: str
    forced: bool | None = None
    """None if neither the user nor the files say."""
    baseline: str | None = None
    """The arm that this one is compared with."""
    run: str = ""
    """The run folder that it comes from, if it comes from one."""

    # The workload.
    model: str | None = None
    isl: int | None = None
    """The input sequence length, in tokens."""
    osl: int | None = None
    """The output sequence length, in tokens."""
    scenario: str = FIXED_LENGTHS

    # How it was served.
    topology: str = ""
    setup: str = ""
    """What else tells it from the other points of its arm and topology."""
    gpus: int | None = None
    concurrency: int | None = None
    draft_length: int | None = None
    """0 if speculation was off, and None if it is not known."""

    # What was measured.
    interactivity: float | None = None
    """The median tokens a second for one user: 1000 / TPOT, where TPOT is the time per output token in ms."""
    tput_per_gpu: float | None = None
    """Input and output tokens a second, for each GPU."""
    output_tput_per_gpu: float | None = None
    input_tput_per_gpu: float | None = None
    ttft_ms: float | None = None
    """The median time to the first token."""

    # Its acceptance.
    acceptance_length: float | None = None
    """The length that was requested."""
    source: str | None = None
    """Where the requested length came from."""
    realised_acceptance_length: float | None = None
    half_width: float | None = None
    """The uncertainty of the realised length."""
    verdict: str = UNVERIFIED

    # Its place in the report.
    status: str = OK
    """A point with any other status is listed with its reason, but is not drawn or compared."""
    reason: str | None = None
    repeats: int = 1
    interactivity_range: RepeatRange | None = None
    tput_per_gpu_range: RepeatRange | None = None
    on_frontier: bool = False
    file: str | None = None

    @property
    def workload(self) -> str:
        """The model with the sequence lengths or the scenario, in words. Each workload has its own frontiers."""
        model = self.model or "unnamed model"
        if self.scenario != FIXED_LENGTHS:
            return f"{model}, {self.scenario}"
        return f"{model}, {self.isl or '?'} in / {self.osl or '?'} out"

    @property
    def acceptance(self) -> str:
        """Whether the point was forced, and to what length, in words."""
        if self.forced is None:
            return NOT_STATED
        if self.forced and self.acceptance_length:
            return f"forced {self.acceptance_length:g}"
        if self.forced:
            return "forced"
        if self.draft_length == 0:
            return "no speculation"
        return REAL

    @property
    def performance(self) -> Performance:
        """The point's place on the chart, with 0 for a figure that it lacks."""
        return Performance(self.interactivity or 0.0, self.tput_per_gpu or 0.0)

    def set_throughput(self, total: float, output: float, gpus: GpuSplit) -> None:
        """Divide the total and the output tokens a second among the GPUs, as InferenceX does."""
        self.gpus = gpus.total
        self.tput_per_gpu = total / gpus.total
        self.output_tput_per_gpu = output / (gpus.decode or gpus.prefill)
        self.input_tput_per_gpu = (total - output) / gpus.prefill

    def set_verdict(self, verdict: Mapping[str, Any]) -> None:
        """Take over a verdict in its JSON form, and exclude the point if that is a mismatch."""
        self.verdict = verdict["verdict"]
        self.realised_acceptance_length = verdict["acceptance_length"]
        self.half_width = verdict["half_width"]
        if self.verdict == MISMATCH:
            self.exclude(MISMATCH, "; ".join(verdict["reasons"]))

    def exclude(self, status: str, reason: str | None) -> None:
        """Keep the point off the frontier. If it is excluded twice, the first status and reason stay."""
        if self.status == OK:
            self.status = status
            self.reason = reason

    def as_json(self) -> dict[str, Any]:
        """Return the point as `report --json` prints it. These keys are also the columns of the CSV file."""
        return {
            "arm": self.arm,
            "forced": self.forced,
            "baseline": self.baseline,
            "run": self.run,
            "model": self.model,
            "isl": self.isl,
            "osl": self.osl,
            "scenario": self.scenario,
            "topology": self.topology,
            "setup": self.setup,
            "gpus": self.gpus,
            "concurrency": self.concurrency,
            "draft_length": self.draft_length,
            "interactivity": self.interactivity,
            "tput_per_gpu": self.tput_per_gpu,
            "output_tput_per_gpu": self.output_tput_per_gpu,
            "input_tput_per_gpu": self.input_tput_per_gpu,
            "ttft_ms": self.ttft_ms,
            "acceptance_length": self.acceptance_length,
            "source": self.source,
            "realised_acceptance_length": self.realised_acceptance_length,
            "half_width": self.half_width,
            "verdict": self.verdict,
            "status": self.status,
            "reason": self.reason,
            "repeats": self.repeats,
            "interactivity_range": self.interactivity_range,
            "tput_per_gpu_range": self.tput_per_gpu_range,
            "on_frontier": self.on_frontier,
            "file": self.file,
        }


def usable(points: Iterable[Point]) -> list[Point]:
    """Return the points that were not excluded."""
    return [point for point in points if point.status == OK]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items that have each key. Both the keys and the items keep their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
