"""The agentic policy: an agentic throughput job runs at its reference value, and every other job runs real.

It follows InferenceX's infx/srt_slurm/synthetic_acceptance.py at 0239509e. docs/launchers.md lists the differences.
"""

from __future__ import annotations

from decimal import Decimal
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
    MODEL_PREFIX,
    OPT_IN,
    SPEC_DECODING,
    THINKING_MODE,
    LaunchSettings,
)
from synthaccept.messages import Message, note, warning
from synthaccept.model import EVAL_ONLY, RUN_EVAL, Variant, Worker
from synthaccept.values import is_true

NO_SPECULATION = "none"
ADAPTIVE_VERIFICATION = "enable_adaptive_verification"
"""The member of vLLM's speculative config that exempts a worker from forcing."""
IS_ADAPTIVE = f"the agentic policy exempts {ADAPTIVE_VERIFICATION}"
ANY_LENGTH = Decimal(2)

EXAMPLE_VALUES = {
    EVAL_ONLY: "true or false",
    IS_AGENTIC: "1 or 0",
    SPEC_DECODING: f"{NO_SPECULATION}, or a method such as mtp",
    MODEL_PREFIX: "the model's prefix, such as dsv4",
    THINKING_MODE: "thinking_on or thinking_off",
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


def require(launch: LaunchSettings, name: str) -> str:
    """Return the text of a variable that the policy cannot do without, or refuse."""
    text = launch.text(name)
    if text is None:
        cause = f"{name} is not set, and the agentic policy needs it"
        raise Refusal(cause, way_out=f"set it to {EXAMPLE_VALUES[name]}")
    return text


def force_or_strip(decision: Decision[Any], document: Document, variants: list[Variant], request: Request) -> None:
    """Force each variant whose generating worker can be forced, and strip every worker that is not forced."""
    file = Place(document.tree.file)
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


def verifies_adaptively(worker: Worker) -> bool:
    """Return whether a speculating worker has the one kind of adaptive drafting that the policy leaves real."""
    for limit in injector_of(worker).limits(worker, ANY_LENGTH):
        setting = limit.key[-1].replace("-", "_")  # a member of the config, or a dotted flag that ends in one
        if setting.endswith(ADAPTIVE_VERIFICATION):
            return True
    return False


def _reason_to_run_real(launch: LaunchSettings) -> str | None:
    """Return why a job is not forced, or None if it is. A variable is needed only if those before it did not decide."""
    if launch.flag(AL_GATE):  # such a job measures the real AL, to compare it with the curve
        return f"{AL_GATE} is true"

    require(launch, EVAL_ONLY)
    if launch.eval_only:
        return f"{EVAL_ONLY} is true"

    require(launch, IS_AGENTIC)
    if not launch.flag(IS_AGENTIC):
        return f"{IS_AGENTIC} is false"

    if require(launch, SPEC_DECODING).lower() == NO_SPECULATION:
        return f"{SPEC_DECODING} is {NO_SPECULATION}"
    return None


def _workers_to_force(variant: Variant) -> tuple[Worker, ...]:
    """Return the workers that speculate and are not exempt, provided that one of them generates."""
    workers = tuple(worker for worker in variant.workers if speculation(worker) and not verifies_adaptively(worker))
    if any(worker.generates for worker in workers):
        return workers
    return ()


def _why_left_real(variant: Variant) -> list[str]:
    """Return a line for each generating worker that is not forced."""
    lines = []
    for worker in variant.workers:
        if not worker.generates:
            continue
        if speculation(worker) is None:
            lines.append(f"{variant.label(worker)} is not forced, since no speculation was found in it")
        elif verifies_adaptively(worker):
            lines.append(f"{variant.label(worker)} runs real, since {IS_ADAPTIVE}")
    return lines
