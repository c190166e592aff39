"""What vLLM's log, metrics and results say about acceptance. The facts here were read in 0.35.0."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from synthaccept.engine_api.counts import (
    Counts,
    Sample,
    ServerSetup,
    by_index,
    from_intervals,
    from_sparse_histogram,
    total,
)
from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.law import Law

DRAFTS_COUNTER = "vllm:spec_decode_num_drafts_total"
ACCEPTED_COUNTER = "vllm:spec_decode_num_accepted_tokens_total"
POSITIONS_COUNTER = "vllm:spec_decode_num_accepted_tokens_per_pos_total"
DRAFTED_COUNTER = "vllm:spec_decode_num_draft_tokens_total"
FINISHED_COUNTER = "vllm:request_success_total"
RUNNING_GAUGE = "vllm:num_requests_running"

FIGURES_PATTERN = (
    rb"Accepted: (\d{1,15}) tokens, Drafted: (\d{1,15}) tokens, "
    rb"[^P\n]{0,80}"  # 0.35.0 puts `Verified: N tokens, ` here
    rb"Per-position acceptance rate: ([\d., ]+)"
)
"""Matches the statistics of one interval, and captures the accepted tokens, the drafted tokens and the rates."""
OLD_LINE_MARKER = b"metrics: Draft acceptance rate"
"""Early releases give that rate first, so that their lines end with the rates by position."""
RATE_ROUNDING = 0.0005
"""How far a logged rate, which has three decimals, can be from the true one."""

ECHO_MARKER = b"non-default args: {"
"""The words with which `vllm serve` repeats its arguments as it starts."""
DYNAMO_START_MARKER = b"VllmWorker for "
"""Under Dynamo there is no echo, and a worker writes this once it has started."""
ECHO_PATTERN = rb"non-default args: \{([^\r\n]*[\r\n]?)"
"""Matches that echo, and captures the rest of its line."""
ECHOED_LENGTH_PATTERN = rb"'synthetic.acceptance.length': (\d{1,3}(?:\.\d+)?)[,}]"
ECHOED_RATES_PATTERN = rb"'synthetic.acceptance.rates': \[((?:\d(?:\.\d+)?, )*\d(?:\.\d+)?)\]"
"""These match the switch in the echo, spelled with underscores or hyphens, and capture its value."""


class VllmOutput(Injector):
    # Each request gets the next seed of its rank, and draws by that seed and its position in the text. All servers
    # start from seed 0, so two of them draw alike as far as their requests have the same lengths.
    law = Law(servers_share_draws=None, pads_first_step=True)
    metric_prefixes = ("vllm:spec_decode_num_", FINISHED_COUNTER, RUNNING_GAUGE)
    metric_detail_labels = ("position", "finished_reason")
    log_markers = (b"SpecDecoding metrics", ECHO_MARKER, DYNAMO_START_MARKER)
    start_markers = (ECHO_MARKER, DYNAMO_START_MARKER)
    output_signs = (b"(APIServer pid=", b"(EngineCore", b"vllm:")
    evidence_advice = "scrape /metrics, or leave out --disable-log-stats and run one API server"
    shape_advice = "give the start of its log or the job's folder, which show the launch"

    def read_metrics(self, samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
        if not any(sample.name == ACCEPTED_COUNTER for sample in samples):
            return None

        requests = 0.0
        if any(sample.name == FINISHED_COUNTER for sample in samples):
            requests = total(samples, FINISHED_COUNTER) + total(samples, RUNNING_GAUGE)
        return Counts(
            drafts=total(samples, DRAFTS_COUNTER),
            accepted=total(samples, ACCEPTED_COUNTER),
            positions=by_index(samples, POSITIONS_COUNTER, "position"),
            drafted=total(samples, DRAFTED_COUNTER),
            requests=requests,
        )

    def read_log(self, lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        return _read_echo(lines).plus(_read_statistics(lines))

    def read_result(self, result: Mapping[str, Any]) -> Counts | None:
        """Return the counts that `vllm bench serve` records, or that AIPerf takes from vLLM's replies."""
        if record := result.get("spec_decode_acceptance"):
            counts = from_sparse_histogram(record["acceptance_histogram"], float(record["num_draft_tokens"]))
            return counts._replace(requests=1)
        if "total_spec_decode_steps" in result:
            return _read_aiperf_summary(result)
        if "spec_decode_num_drafts" not in result:
            return None

        drafts = float(result["spec_decode_num_drafts"])
        rates = result.get("spec_decode_per_position_acceptance_rates") or ()
        return Counts(
            drafts=drafts,
            positions=tuple(float(rate) * drafts for rate in rates),
            drafted=float(result.get("spec_decode_draft_tokens") or 0),
            accepted=float(result["spec_decode_accepted_tokens"]),
            requests=float(result.get("num_prompts") or 0),
        )


def _read_aiperf_summary(summary: Mapping[str, Any]) -> Counts:
    def figure(name: str) -> float:
        return float(summary[name]["avg"]) if name in summary else 0

    histogram = summary.get("pooled_spec_decode_acceptance_histogram")
    if histogram:
        counts = from_sparse_histogram(histogram, figure("total_draft_tokens"))
    else:
        counts = Counts(drafts=figure("total_spec_decode_steps"), accepted=figure("total_accepted_draft_tokens"))
    return counts._replace(requests=figure("request_count"))


def _read_echo(lines: bytes) -> Counts:
    """Return what the last echo of the server's arguments in these lines says about the switch."""
    if ECHO_MARKER not in lines:
        return Counts()

    echo = re.findall(ECHO_PATTERN, lines)[-1]
    is_whole = echo.endswith((b"\r", b"\n")) and echo.rstrip().endswith(b"}")
    if not is_whole:  # a line that was cut may have lost the switch
        return Counts()
    if b"kv_role='kv_producer'" in echo:  # a prefill worker may stay real in a forced job
        return Counts()
    if b"method': 'synthetic'" not in echo:
        return Counts(forced=False)

    if length := re.search(ECHOED_LENGTH_PATTERN, echo):
        return Counts(forced=True, asked=float(length[1]))
    if listed_rates := re.search(ECHOED_RATES_PATTERN, echo):
        rates = _rates(listed_rates[1])
        return Counts(forced=True, asked=1 + sum(rates), rates=rates)
    return Counts(forced=True)


def _read_statistics(lines: bytes) -> Counts:
    """Return the counts of the intervals among these lines. For speed, equal ones are parsed once."""
    figures = Counter(re.findall(FIGURES_PATTERN + rb", A", lines))
    if OLD_LINE_MARKER in lines:
        figures.update(re.findall(FIGURES_PATTERN + rb"\r?\n", lines))

    all_accepted = 0
    all_drafted = 0
    intervals = []
    for (accepted, drafted, listed_rates), repeats in figures.items():
        if rates := _rates(listed_rates):
            all_accepted += int(accepted) * repeats
            all_drafted += int(drafted) * repeats
            intervals.append((_drafts(int(accepted), int(drafted), rates), rates, repeats))
    return from_intervals(intervals)._replace(accepted=all_accepted, drafted=all_drafted)


@functools.lru_cache(maxsize=1 << 12)
def _rates(listed: bytes) -> tuple[float, ...]:
    """Return the rates in a list. There are none if it is damaged, as when two processes wrote into one line."""
    try:
        rates = tuple(float(rate) for rate in listed.split(b","))
    except ValueError:
        return ()
    if max(rates) > 1 or list(rates) != sorted(rates, reverse=True):  # a step reaches a position through those before
        return ()
    return rates


def _drafts(accepted: int, drafted: int, rates: Sequence[float]) -> float:
    """Return the number of drafts in an interval, which the log does not give.

    It follows from the drafted tokens if every draft had the full length. If the accepted tokens disagree with that,
    some drafts were shorter, and it follows from the accepted tokens.
    """
    accepted_per_draft = sum(rates)
    drafts = drafted / len(rates)
    if accepted_per_draft and abs(accepted - drafts * accepted_per_draft) > RATE_ROUNDING * drafted:
        return accepted / accepted_per_draft
    return drafts
