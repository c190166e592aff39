"""The agentic policy: an agentic throughput job runs at its reference value, and every other job runs real.

It follows InferenceX's infx/srt_slurm/synthetic_acceptance.py at 0239509e. docs/launchers.md lists the differences.
"""

from __future__ import annotations

from typing import Any

from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Place, Refusal
from synthaccept.forcing.decision import Decision
from synthaccept.forcing.edit import nothing_to_force
from synthaccept.forcing.request import Request
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex.launch import (
    AL_GATE,
    IS_AGENTIC,
    LENGTH,
    OPT_IN,
    SPEC_DECODING,
    LaunchSettings,
)
from synthaccept.messages import Message, note, warning
from synthaccept.model import EVAL_ONLY, RUN_EVAL, Variant, Worker
from synthaccept.values import is_true

NO_SPECULATION = "none"
IS_ADAPTIVE = "the agentic policy exempts enable_adaptive_verification"

EXAMPLE_VALUES = {
    IS_AGENTIC: "1 or 0",
    SPEC_DECODING: f"{NO_SPECULATION}, or a method such as mtp",
}


def judge_job(launch: LaunchSettings) -> tuple[bool, list[Message]]:
    """Return whether a launcher's variables ask for forcing, and the messages about that."""
    messages = []
    for name in (OPT_IN, LENGTH):
        if launch.text(name):
            messages.append(warning(f"{name} is set, but the agentic policy ignores it"))

    reason = _reason_to_run_real(launch)
    if reason:
        return False, [*messages, note(f"{reason}, so the job runs real")]

    if is_true(launch.text(RUN_EVAL)):
        messages.append(warning(f"{RUN_EVAL} is set, but the answers of a forced server are invalid"))
    return True, messages


def force_or_strip(decision: Decision[Any], document: Document, variants: list[Variant], request: Request) -> None:
    """Force each variant whose generating worker can be forced, and strip every worker that is not forced."""
    file = Place(document.file)
    forced_any = False
    for variant in variants:
        to_force = _workers_to_force(variant)
        others = tuple(worker for worker in variant.workers if worker not in to_force)
        decision.strip(variant._replace(workers=others))
        decision.messages += [warning(doubt.text, doubt.place) for doubt in variant.doubts]

        if to_force:
            decision.force(variant._replace(workers=to_force), request)
            forced_any = True
        is_job = len(variants) == 1 or not variant.is_base  # srtctl submits `base` only if it is selected
        if is_job:
            decision.messages += [warning(text, file) for text in _why_left_real(variant)]

    # What could not be followed may hide a server that speculates, which would then run real.
    has_doubts = document.doubts or document.unknown_commands or any(variant.doubts for variant in variants)
    if not forced_any and (has_doubts or not variants):
        raise nothing_to_force(document, variants)


def _reason_to_run_real(launch: LaunchSettings) -> str | None:
    """Return why a job is not forced, or None if it is. A variable is needed only if those before it did not decide."""
    if launch.flag(AL_GATE):  # such a job measures the real AL, to compare it with the curve
        return f"{AL_GATE} is true"

    if launch.eval_only:
        return f"{EVAL_ONLY} is true"

    _require(launch, IS_AGENTIC)
    if not launch.flag(IS_AGENTIC):
        return f"{IS_AGENTIC} is false"

    if _require(launch, SPEC_DECODING).lower() == NO_SPECULATION:
        return f"{SPEC_DECODING} is {NO_SPECULATION}"
    return None


def _require(launch: LaunchSettings, name: str) -> str:
    """Return the text of a variable that the policy cannot do without, or refuse."""
    text = launch.text(name)
    if text is None:
        cause = f"{name} is not set, and the agentic policy needs it"
        raise Refusal(cause, way_out=f"set it to {EXAMPLE_VALUES[name]}")
    return text


def _workers_to_force(variant: Variant) -> tuple[Worker, ...]:
    """Return the workers that speculate and are not exempt, provided that one of them generates."""
    workers = tuple(worker for worker in variant.workers if speculation(worker) and not _is_exempt(worker))
    if any(worker.generates for worker in workers):
        return workers
    return ()


def _is_exempt(worker: Worker) -> bool:
    return injector_of(worker).must_stay_real(worker)


def _why_left_real(variant: Variant) -> list[str]:
    """Return a line for each generating worker that is not forced."""
    lines = []
    for worker in variant.workers:
        if not worker.generates:
            continue
        if speculation(worker) is None:
            lines.append(f"{variant.label(worker)} is not forced, since no speculation was found in it")
        elif _is_exempt(worker):
            lines.append(f"{variant.label(worker)} runs real, since {IS_ADAPTIVE}")
    return lines
