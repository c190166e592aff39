"""ATOM, whose switch is one flag that gives a length or a rate. The facts here were read at commit ffdf3bb5."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.counts import (
    Counts,
    Sample,
    ServerSetup,
    from_histogram,
    from_intervals,
    from_sparse_histogram,
    total,
)
from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.engine_api.law import Law
from synthaccept.model import Change, Drafting, Limit, Parallelism, Speculation, Switch, Worker
from synthaccept.values import is_true, whole

# The switch: one of two flags.
ACCEPTANCE_LENGTH = "spec-decode-acceptance-length"
ACCEPTANCE_RATE = "spec-decode-acceptance-rate"

# Speculation.
SPECULATIVE_TOKENS = "num-speculative-tokens"
DEFAULT_DRAFT_LENGTH = 1

# Metrics and logs.
STEPS_COUNTER = "atom:mtp_decode_steps_total"
ACCEPTED_COUNTER = "atom:mtp_accepted_tokens_total"
DRAFTED_COUNTER = "atom:mtp_draft_tokens_total"
STATISTICS_PATTERN = (
    rb"\[MTP Stats Interval\][^\n]{0,80}?Draft tokens: (\d{1,15})/(\d{1,15}),[^\n{]{0,80}\{([^\n{}]*)\}"
)
"""Matches the statistics of one interval, and captures the accepted tokens, the drafted tokens and the distribution.

It does not match the padded `[MTP Stats         ]` line, which is cumulative and would count everything again.
"""
PERCENTAGE_PATTERN = rb"'(\d{1,3}\.?\d*)%'"
"""Matches one share of that distribution, such as `'51.00%'`, and captures its number."""
FORCED_MARKER = b"Forced speculative acceptance ON"
"""The words with which a forced server says so as it starts."""
FORCED_LENGTH_PATTERN = FORCED_MARKER + rb": mean acceptance length (\d{1,3}\.\d{4}) "
"""Matches that line, and captures the length."""
START_MARKER = b"Engine kwargs: "
"""The words with which any server starts, before it says that it is forced."""
RANKS_MARKER = b"Starting EngineCore for DP rank "
RANKS_PATTERN = RANKS_MARKER + rb"\d+/([1-9]\d{0,3})"
"""Matches the start of one rank, and captures the number of ranks. The lines of statistics do not name theirs."""


class Atom(Injector):
    name = "atom"
    title = "ATOM"
    frameworks = ("atom-disagg",)
    commands = ("-m atom.entrypoints.openai_server", "-m atom.entrypoints.openai.api_server")
    switch_arguments = (ACCEPTANCE_LENGTH, ACCEPTANCE_RATE)
    absent_traits = ("sampler", "verifier")
    checks_range = True

    def speculation(self, worker: Worker) -> Speculation | None:
        method = str(worker.arg("method") or "").lower()
        draft_length = _draft_length(worker)
        if not method or draft_length == 0:  # ATOM then drops the switch without a word
            return None

        drafting = Drafting(
            method=method,
            head=worker.arg("draft-model"),
            sampler="probabilistic" if method == "dspark" else None,
        )
        if worker.arg(SPECULATIVE_TOKENS):
            return Speculation(worker.key(SPECULATIVE_TOKENS), draft_length, drafting)
        return Speculation(worker.key("method"), draft_length, drafting)

    def switch(self, worker: Worker) -> Switch | None:
        has_length = bool(worker.spellings(ACCEPTANCE_LENGTH))
        has_rate = bool(worker.spellings(ACCEPTANCE_RATE))

        if has_length and has_rate:
            keys = [worker.key(ACCEPTANCE_LENGTH), worker.key(ACCEPTANCE_RATE)]
            switch = switch_with_length(keys, worker.arg(ACCEPTANCE_LENGTH))
            return switch._replace(fault=f"{ACCEPTANCE_LENGTH} and {ACCEPTANCE_RATE} exclude each other")
        if has_length:
            return switch_with_length([worker.key(ACCEPTANCE_LENGTH)], worker.arg(ACCEPTANCE_LENGTH))
        if has_rate:
            return _switch_from_rate(worker)
        return None

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        return [Change(worker.key(ACCEPTANCE_LENGTH), float(length)), *worker.without(ACCEPTANCE_RATE)]

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        return worker.without(ACCEPTANCE_LENGTH, ACCEPTANCE_RATE)

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        limits = []
        for flag in worker.spellings("dspark-config"):
            if mapping_argument(worker, flag).get("confidence_schedule"):
                message = "ATOM will not start forced with adaptive drafting (confidence_schedule)"
                limits.append(Limit("refuse", message, ("args", flag)))
        return limits

    def parallelism(self, worker: Worker) -> Parallelism:
        return Parallelism(
            ranks=None,  # srtctl gives it the role's GPUs as its tensor-parallel size
            expert_ranks=None if is_true(worker.arg("enable-expert-parallel")) else 1,
            dp_attention=is_true(worker.arg("enable-dp-attention")),
            decode_context_ranks=whole(worker.arg("decode-context-parallel-size")) or 1,
        )

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(SPECULATIVE_TOKENS), draft_length)]
        return worker.without("method", SPECULATIVE_TOKENS, "draft-model", "dspark-config")

    # Reading back what the engine did.

    law = Law(ranks_share_draws=True, servers_share_draws=True)  # each step is seeded with its own number
    metric_prefixes = ("atom:mtp_",)
    metric_detail_labels = ("accepted_tokens",)
    log_markers = (b"[MTP Stats Interval]", FORCED_MARKER, START_MARKER, RANKS_MARKER)
    start_markers = (START_MARKER, FORCED_MARKER)
    output_signs = (b"[atom ", b"atom:")
    evidence_advice = "scrape /metrics or /debug/mtp_stats, or run for over 1,000 steps so that it logs a line"

    def data_parallel_ranks(self, worker: Worker) -> int | None:
        ranks = whole(worker.arg("data-parallel-size", "-dp")) or 1
        if is_true(worker.arg("enable-dp-attention")):
            ranks *= whole(worker.arg("tensor-parallel-size", "-tp")) or 1
        return ranks

    def read_metrics(self, samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
        steps = {}
        for sample in samples:
            if sample.name == STEPS_COUNTER:
                steps[sample.labels.get("accepted_tokens", "")] = sample.value

        try:
            counts = from_sparse_histogram(steps, total(samples, DRAFTED_COUNTER))
        except ValueError:  # a series is damaged
            return None
        if counts.accepted != total(samples, ACCEPTED_COUNTER):  # the scrape was cut
            return None
        return counts._replace(ranks=setup.ranks)

    def read_log(self, lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        for ranks in re.findall(RANKS_PATTERN, lines):
            memory["ranks"] = int(ranks)

        counts = _read_start_up(lines).plus(_read_statistics(lines))
        return counts._replace(ranks=setup.ranks or memory.get("ranks"))

    def read_result(self, result: Mapping[str, Any]) -> Counts | None:
        """Return the counts in the answer of `/debug/mtp_stats`, or the mean that ATOM's benchmark copies from it."""
        if "distribution" in result and "total_draft_tokens" in result:
            counts = from_sparse_histogram(result["distribution"], float(result["total_draft_tokens"]))
            return counts._replace(ranks=None, cumulative=True)

        if not result.get("accept_length") or "acceptance_rate" not in result:
            return None
        length = float(result["accept_length"])
        drafts = float(result["total_output_tokens"]) / length
        return Counts(drafts=drafts, accepted=drafts * (length - 1), ranks=None, cumulative=True)

    def logs_acceptance(self, worker: Worker) -> bool:
        return True


INJECTOR = Atom()


# Reading the speculation.


def _draft_length(worker: Worker) -> int | None:
    """Return the draft length, or None if its flag holds no whole number."""
    if not worker.spellings(SPECULATIVE_TOKENS):
        return DEFAULT_DRAFT_LENGTH
    return whole(worker.arg(SPECULATIVE_TOKENS))


# Reading the switch.


def _switch_from_rate(worker: Worker) -> Switch:
    """Return the switch of a worker that is forced by a rate. Its length is 1 + k * rate."""
    switch = switch_with_length([worker.key(ACCEPTANCE_RATE)], worker.arg(ACCEPTANCE_RATE))
    rate = switch.length
    if rate is None:
        return switch

    # The length is rounded because a rate is typed as, for example, 0.4966666667 for a length of 2.49.
    length = 1 + (_draft_length(worker) or 0) * rate
    return switch._replace(length=Decimal(f"{length:.4f}"))


# Reading the log.


def _read_start_up(lines: bytes) -> Counts:
    """Return what the server's start-up says about the switch, if it is among these lines."""
    if FORCED_MARKER not in lines:
        return Counts()

    lengths = re.findall(FORCED_LENGTH_PATTERN, lines)
    if not lengths:
        return Counts(forced=True)
    return Counts(forced=True, asked=float(lengths[-1]))


def _read_statistics(lines: bytes) -> Counts:
    """Return the counts of the intervals among these lines. For speed, equal ones are parsed once."""
    all_accepted = 0
    all_drafted = 0
    intervals = []
    for (accepted, drafted, distribution), repeats in Counter(re.findall(STATISTICS_PATTERN, lines)).items():
        shares = [float(percentage) / 100 for percentage in re.findall(PERCENTAGE_PATTERN, distribution)]
        rates = from_histogram(shares).positions
        if rates:
            all_accepted += int(accepted) * repeats
            all_drafted += int(drafted) * repeats
            intervals.append((int(drafted) / len(rates), rates, repeats))
    return from_intervals(intervals)._replace(accepted=all_accepted, drafted=all_drafted)
