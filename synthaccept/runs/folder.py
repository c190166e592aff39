"""The run folder, which is a sweep's only state. docs/formats.md describes it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

import filelock

from synthaccept import files
from synthaccept.errors import Place, Refusal
from synthaccept.evidence.verdicts import MISMATCH

FORMAT = 1
ArmKind = Literal["synthetic", "nosynthetic", "off"]
SYNTHETIC, BASELINE, OFF = get_args(ArmKind)
PLANNED, SUBMITTING, QUEUED, RUNNING = "planned", "submitting", "queued", "running"
DONE, FAILED, CANCELLED = "done", "failed", "cancelled"
ACTIVE = (SUBMITTING, QUEUED, RUNNING)


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    """Ends in the hash of the job's content."""
    arm: ArmKind
    acceptance_length: float | None
    source: str | None
    """Where the acceptance length came from."""
    draft_length: int | None
    repeat: int
    topology: str
    """The same for all jobs made from one variant or command."""
    prefill_gpus: int | None
    decode_gpus: int | None
    model: str | None
    engine: str
    drafting: dict[str, str | None]
    thinking: str
    isl: int | None
    osl: int | None
    concurrencies: list[int]
    file: str
    """The name of its recipe, or of its command, in its own folder."""
    checksum: str | None = None
    """Of that file, as it was planned."""

    @property
    def gpus(self) -> int | None:
        return self.prefill_gpus and self.prefill_gpus + (self.decode_gpus or 0)


class SavedVerdict(TypedDict):
    """The part of a verdict that is read back."""

    verdict: str
    acceptance_length: float | None
    half_width: float | None
    drafts: int
    reasons: list[str]


@dataclasses.dataclass
class JobState:
    status: str = PLANNED
    attempt: int = 0
    slurm_id: str | None = None
    reason: str | None = None
    verdict: SavedVerdict | None = None
    incomplete: bool = False
    """It ended well, but some of its results are missing or short of requests."""

    @property
    def good(self) -> bool:
        return (
            self.status == DONE and not self.incomplete and not (self.verdict and self.verdict["verdict"] == MISMATCH)
        )


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.index = self.path / "run.json"
        self.stop_file = self.path / "cancel"

    def settings(self) -> dict[str, Any]:
        if not self.index.is_file():
            raise Refusal("this is not a run folder", Place(str(self.path)), "make one with `synthaccept sweep plan`")
        content = self._load(self.index, dict)
        if content.get("format") != FORMAT:
            cause = f"the run folder has format {content.get('format')}, and this release reads format {FORMAT}"
            raise Refusal(cause, Place(str(self.index)), "upgrade synthaccept")
        if not all(_fits(content.get(key), list[str]) for key in ("jobs", "retired", "srtctl_args")):
            raise Refusal("the run folder is damaged: it lacks a list", Place(str(self.index)), "restore the file")
        settings: dict[str, Any] = content
        return settings

    def jobs(self, which: str = "jobs") -> list[Job]:
        """The current plan's jobs, or those `retired` by later plans, whose folders may have been cleared away."""
        paths = [self.path / "jobs" / str(name) / "job.json" for name in self.settings().get(which, [])]
        for path in (path for path in paths if which == "jobs" and not path.exists()):
            raise Refusal("a job's folder is missing", Place(str(path.parent)), "plan again, which restores it")
        return [self._load(path, Job) for path in paths if path.exists()]

    def left_running(self) -> list[str]:
        """A warning for each job of an earlier plan that had not ended when it was last seen."""
        active = (job.name for job in self.jobs("retired") if self.state(job).status in ACTIVE)
        return [
            f"warning: {name} is of an earlier plan, and may still run; `sweep cancel` ends it too" for name in active
        ]

    def home(self, job: Job) -> Path:
        return self.path / "jobs" / job.name

    def attempt(self, job: Job, state: JobState) -> Path:
        return self.home(job) / f"attempt-{state.attempt}"

    def output(self, job: Job, state: JobState) -> Path:
        """The job folder of the latest attempt, as `verify` and `report` read it."""
        return self.attempt(job, state) / (state.slurm_id or "")

    def state(self, job: Job) -> JobState:
        path = self.home(job) / "state.json"
        state: JobState = self._load(path, JobState) if path.exists() else JobState()
        return state

    def save(self, job: Job, state: JobState) -> None:
        files.write({str(self.home(job) / "state.json"): as_text(dataclasses.asdict(state))})

    def row(self, job: Job, state: JobState) -> dict[str, Any]:
        described = dataclasses.asdict(job) | {"gpus": job.gpus, "recipe": str(self.home(job) / job.file)}
        verdict: Mapping[str, Any] = state.verdict or {}
        return described | {
            "status": state.status,
            "slurm_job_id": state.slurm_id,
            "reason": state.reason,
            "incomplete": state.incomplete,
            "verdict": verdict.get("verdict"),
            "realised_acceptance_length": verdict.get("acceptance_length"),
            "output": str(self.output(job, state)) if state.attempt else None,
        }

    @contextlib.contextmanager
    def locked(self, wait: float = 2) -> Iterator[None]:
        """The system lets go when the process ends, however it ends."""
        lock = filelock.FileLock(self.path / "run.lock")
        try:
            lock.acquire(timeout=wait)
        except filelock.Timeout as error:
            way_out = "wait for it, or end it with `synthaccept sweep cancel`"
            raise Busy("another synthaccept is running on this folder", Place(str(self.path)), way_out) from error
        except NotImplementedError as error:
            raise Refusal("this file system has no locks", Place(str(self.path)), "put the folder elsewhere") from error
        try:
            yield
        finally:
            lock.release()

    def _load(self, path: Path, kind: Any) -> Any:
        try:
            fields = json.loads(files.read(str(path)).removeprefix("\ufeff"))
            loaded = kind(**fields)
            for name in (name for name, hint in _hints(kind).items() if not _fits(getattr(loaded, name), hint)):
                raise ValueError(f"{name} cannot be {fields[name]!r:.80}")
            return loaded
        except (ValueError, TypeError, RecursionError) as error:
            raise Refusal(f"the run folder is damaged: {error}", Place(str(path)), "restore the file") from error


class Busy(Refusal):
    pass


_hints = functools.cache(get_type_hints)


def _fits(value: Any, hint: Any) -> bool:
    """Whether JSON is of a type. A JSON Schema would take seconds over a large sweep."""
    origin, parts = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        return isinstance(value, dict) and all(_fits(value.get(key, ...), part) for key, part in _hints(hint).items())
    if origin in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, origin) and all(_fits(item, parts[-1]) for item in items)
    if origin:
        return value in parts if origin is Literal else any(_fits(value, part) for part in parts)
    return type(value) in (hint, int) and abs(value) < 1e18 if hint in (int, float) else type(value) is hint


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:10]


def as_text(content: object) -> str:
    return json.dumps(content, indent=1) + "\n"
