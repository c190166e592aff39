"""One measured operating point, and InferenceX's formulas for it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from synthaccept.evidence.verdicts import MISMATCH, UNVERIFIED

OK = "ok"
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclasses.dataclass
class Point:
    arm: str
    forced: bool | None = None
    """None if neither the user nor the files say."""
    baseline: str | None = None
    """The arm that this one is compared with."""
    run: str = ""
    model: str | None = None
    isl: int | None = None
    osl: int | None = None
    scenario: str = "fixed"
    topology: str = ""
    setup: str = ""
    """What else tells it from the other points of its arm and topology."""
    gpus: int | None = None
    concurrency: int | None = None
    draft_length: int | None = None
    interactivity: float | None = None
    """Median tokens a second for one user: 1000 / TPOT in ms."""
    tput_per_gpu: float | None = None
    output_tput_per_gpu: float | None = None
    input_tput_per_gpu: float | None = None
    ttft_ms: float | None = None
    acceptance_length: float | None = None
    """As requested."""
    source: str | None = None
    realised_acceptance_length: float | None = None
    half_width: float | None = None
    verdict: str = UNVERIFIED
    status: str = OK
    reason: str | None = None
    repeats: int = 1
    interactivity_range: tuple[float, float] | None = None
    tput_per_gpu_range: tuple[float, float] | None = None
    on_frontier: bool = False
    file: str | None = None

    @property
    def workload(self) -> str:
        lengths = f"{self.isl or '?'} in / {self.osl or '?'} out" if self.scenario == "fixed" else self.scenario
        return f"{self.model or 'unnamed model'}, {lengths}"

    @property
    def acceptance(self) -> str:
        if self.forced:
            return f"forced {self.acceptance_length:g}" if self.acceptance_length else "forced"
        return "not stated" if self.forced is None else "no speculation" if self.draft_length == 0 else "real"

    @property
    def xy(self) -> tuple[float, float]:
        return self.interactivity or 0.0, self.tput_per_gpu or 0.0

    def divide(self, total: float, output: float, prefill: int, decode: int) -> None:
        """An aggregated job has all its GPUs on prefill."""
        self.gpus = prefill + decode
        self.tput_per_gpu = total / self.gpus
        self.output_tput_per_gpu = output / (decode or prefill)
        self.input_tput_per_gpu = (total - output) / prefill

    def judge(self, verdict: Mapping[str, Any]) -> None:
        self.verdict = verdict["verdict"]
        self.realised_acceptance_length, self.half_width = verdict["acceptance_length"], verdict["half_width"]
        if self.verdict == MISMATCH:
            self.exclude(MISMATCH, "; ".join(verdict["reasons"]))

    def exclude(self, status: str, reason: str | None) -> None:
        if self.status == OK:
            self.status, self.reason = status, reason


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
