"""ATOM: one flag, as a length or as a rate. Read at commit ffdf3bb5."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.counts import Counts, Sample, ServerSetup, by_index, total
from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.model import Change, Drafting, Limit, Speculation, Switch, Worker
from synthaccept.values import whole

LENGTH, RATE = "spec-decode-acceptance-length", "spec-decode-acceptance-rate"
TOKENS = "num-speculative-tokens"
FORCED = b"Forced speculative acceptance ON"
# The padded `[MTP Stats         ]` line is cumulative, and would count everything again.
LOG_LINE = rb"\[MTP Stats Interval\][^\n]{0,80}?Draft tokens: (\d{1,15})/(\d{1,15}),[^\n{]{0,80}\{([^\n{}]*)\}"


def _draft_length(worker: Worker) -> int | None:
    return whole(worker.arg(TOKENS)) if worker.spellings(TOKENS) else 1


def _reaching(steps: Sequence[float]) -> tuple[float, ...]:
    """From steps by their number of accepted drafts, to the steps that reached each position."""
    return tuple(sum(steps[position:]) for position in range(1, len(steps)))


class Atom(Injector):
    name, title = "atom", "ATOM"
    frameworks = ("atom-disagg",)
    commands = ("-m atom.entrypoints.openai_server", "-m atom.entrypoints.openai.api_server")
    switch_arguments = (LENGTH, RATE)
    checks_range = True

    def speculation(self, worker: Worker) -> Speculation | None:
        method = str(worker.arg("method") or "").lower()
        if not method or _draft_length(worker) == 0:
            return None  # and the switch is dropped without a word
        drafting = Drafting(method, worker.arg("draft-model"), "probabilistic" if method == "dspark" else None)
        return Speculation(worker.key(TOKENS if worker.arg(TOKENS) else "method"), _draft_length(worker), drafting)

    def switch(self, worker: Worker) -> Switch | None:
        keys = [worker.key(flag) for flag in (LENGTH, RATE) if worker.spellings(flag)]
        if not keys:
            return None
        switch = switch_with_length(keys, worker.args[keys[0][1]])
        if len(keys) == 2:
            return switch._replace(fault=f"{LENGTH} and {RATE} exclude each other")
        if switch.length is not None and worker.spellings(RATE):  # typed as 0.4966666667 for 2.49
            length = 1 + (_draft_length(worker) or 0) * switch.length
            return switch._replace(length=Decimal(f"{length:.4f}"))
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        return [Change(worker.key(LENGTH), float(length)), *worker.without(RATE)]

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        return worker.without(LENGTH, RATE)

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        return [
            Limit("refuse", "ATOM will not start forced with adaptive drafting (confidence_schedule)", ("args", name))
            for name in worker.spellings("dspark-config")
            if mapping_argument(worker, name).get("confidence_schedule")
        ]

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(TOKENS), draft_length)]
        return worker.without("method", TOKENS, "draft-model", "dspark-config")

    metric_prefixes, metric_detail_labels = ("atom:mtp_",), ("accepted_tokens",)
    log_markers = (b"[MTP Stats Interval]", FORCED)
    evidence_advice = "scrape /metrics, or run for over 1,000 steps so that it logs a line"

    def read_metrics(self, samples: Sequence[Sample], run: ServerSetup) -> Counts | None:
        steps = by_index(samples, "atom:mtp_decode_steps_total", "accepted_tokens")
        accepted, drafted = (total(samples, f"atom:mtp_{name}_tokens_total") for name in ("accepted", "draft"))
        width = round(drafted / sum(steps)) + 1 if sum(steps) else 0
        return Counts(sum(steps), accepted, _reaching(steps + (0.0,) * min(width - len(steps), 64)), drafted)

    def read_log(self, lines: bytes, run: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        counts = Counts(forced=True if FORCED in lines else None)
        for length in re.findall(FORCED + rb": mean acceptance length (\d{1,3}\.\d{4}) ", lines):
            counts = counts._replace(asked=float(length))
        for (accepted, drafted, listed), times in Counter(re.findall(LOG_LINE, lines)).items():
            shares = [float(share) / 100 for share in re.findall(rb"'(\d{1,3}\.?\d*)%'", listed)]
            if len(shares) > 1:
                drafts = int(drafted) / (len(shares) - 1) * times
                positions = _reaching([share * drafts for share in shares])
                counts = counts.plus(Counts(drafts, int(accepted) * times, positions, int(drafted) * times))
        return counts

    def logs_acceptance(self, worker: Worker) -> bool:
        return True


INJECTOR = Atom()
