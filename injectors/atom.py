"""ATOM, whose switch is one flag that gives a length or a rate. The facts here were read at commit ffdf3bb5."""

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
MAX_PADDING = 64
"""The most zeros that are added to a histogram, so that a wrong counter cannot make it huge."""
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

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(SPECULATIVE_TOKENS), draft_length)]
        return worker.without("method", SPECULATIVE_TOKENS, "draft-model", "dspark-config")

    # Reading back what the engine did.

    metric_prefixes = ("atom:mtp_",)
    metric_detail_labels = ("accepted_tokens",)
    log_markers = (b"[MTP Stats Interval]", FORCED_MARKER)
    evidence_advice = "scrape /metrics, or run for over 1,000 steps so that it logs a line"

    def read_metrics(self, samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
        histogram = by_index(samples, STEPS_COUNTER, "accepted_tokens")
        drafts = sum(histogram)
        drafted = total(samples, DRAFTED_COUNTER)

        # A number of accepted tokens that no step has reached has no series, so the histogram may end too soon.
        if drafts:
            draft_length = round(drafted / drafts)
            missing = draft_length + 1 - len(histogram)
            histogram += (0.0,) * min(missing, MAX_PADDING)

        return Counts(
            drafts=drafts,
            accepted=total(samples, ACCEPTED_COUNTER),
            positions=_positions(histogram),
            drafted=drafted,
        )

    def read_log(self, lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        counts = _read_start_up(lines)

        # For speed, intervals that have the same figures are parsed once.
        intervals = Counter(re.findall(STATISTICS_PATTERN, lines))
        for (accepted, drafted, distribution), repeats in intervals.items():
            shares = [float(percentage) / 100 for percentage in re.findall(PERCENTAGE_PATTERN, distribution)]
            if len(shares) > 1:
                counts = counts.plus(_count_interval(int(accepted), int(drafted), shares, repeats))
        return counts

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


# Reading the metrics and the log.


def _positions(histogram: Sequence[float]) -> tuple[float, ...]:
    """Return how many steps reached each position, given that `histogram[n]` steps accepted exactly n tokens."""
    return tuple(sum(histogram[accepted:]) for accepted in range(1, len(histogram)))


def _read_start_up(lines: bytes) -> Counts:
    """Return what the server's start-up says about the switch, if it is among these lines."""
    if FORCED_MARKER not in lines:
        return Counts()

    lengths = re.findall(FORCED_LENGTH_PATTERN, lines)
    if not lengths:
        return Counts(forced=True)
    return Counts(forced=True, asked=float(lengths[-1]))


def _count_interval(accepted: int, drafted: int, shares: list[float], repeats: int) -> Counts:
    """Return the counts of an interval whose figures occur `repeats` times in the log.

    `shares[n]` is the share of its steps that accepted exactly n tokens, for each n from 0 to the draft length.
    """
    draft_length = len(shares) - 1
    drafts = drafted / draft_length * repeats
    histogram = [share * drafts for share in shares]
    return Counts(
        drafts=drafts,
        accepted=accepted * repeats,
        positions=_positions(histogram),
        drafted=drafted * repeats,
    )
