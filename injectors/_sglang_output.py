"""What SGLang's metrics, results and replies say about acceptance. The facts here were read in 0.5.23 and 1.0.1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from synthaccept.engine_api.counts import (
    MAX_LENGTH,
    Counts,
    Sample,
    ServerSetup,
    from_sparse_histogram,
    interval_histogram,
)
from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.law import Law
from synthaccept.model import Worker
from synthaccept.values import whole

from . import _sglang_log

TOKENS_COUNTER = "sglang:realtime_tokens_total"
DRAFTS_COUNTER = "sglang:realtime_spec_verify_calls_total"
"""It came in 1.0. Before that there is only the gauge."""
BATCHES_COUNTER = "sglang:cuda_graph_passes_total"
LARGEST_BATCH = 512
"""The batch size that is assumed if a scrape lacks the counter of batches."""

LENGTH_GAUGE = "sglang:spec_accept_length"
THROUGHPUT_GAUGE = "sglang:gen_throughput"
"""Both gauges are set once in an interval, so the throughput tells apart two intervals that have the same length."""

REPEATING_LABELS = ("tp_rank", "pp_rank", "moe_ep_rank")
"""The schedulers that these tell apart all run the same steps."""


class SglangOutput(Injector):
    law = Law(one_draw_per_batch=True, ranks_share_draws=True)  # all ranks of a server have one seed
    metric_prefixes = (TOKENS_COUNTER, DRAFTS_COUNTER, BATCHES_COUNTER, LENGTH_GAUGE, THROUGHPUT_GAUGE)
    metric_detail_labels = (*REPEATING_LABELS, "mode")
    metrics_are_intervals = True
    log_markers = (_sglang_log.STATISTICS_MARKER, _sglang_log.START_MARKER)
    start_markers = (_sglang_log.START_MARKER,)
    output_signs = (b"Prefill batch", b"Decode batch", b"sglang:")
    evidence_advice = "keep the log at level info, or scrape /metrics with --enable-metrics (before 1.0, often)"
    shape_advice = "add a reply of /generate, which has a histogram, or a longer log"

    def data_parallel_ranks(self, worker: Worker) -> int | None:
        return whole(worker.arg("dp-size", "data-parallel-size", "dp")) or 1

    def read_metrics(self, samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
        counts = _read_counters(samples) or _read_gauge(samples, setup)
        if counts is None:
            return None
        return counts._replace(seed=_sglang_log.stated_seed(setup))

    def read_log_by_rank(self, lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> Mapping[str, Counts]:
        return _sglang_log.read(lines, setup, memory)

    def read_result(self, result: Mapping[str, Any]) -> Counts | None:
        """Return the counts in a reply of `/generate`, or the running mean in the result of SGLang's benchmark."""
        if "meta_info" in result:
            return _read_reply(result["meta_info"])
        if not result.get("accept_length") or "acceptance_rate" in result:  # ATOM's benchmark writes both
            return None

        # The mean is that of the first rank, which runs at least this many steps.
        length = float(result["accept_length"])
        drafts = float(result["total_output_tokens"]) / length
        server = result.get("server_info") or {}
        users = result.get("max_concurrency") or result["completed"]
        steps = drafts / max(float(users), float(server.get("dp_size") or 1))
        return Counts(
            drafts=drafts,
            accepted=drafts * (length - 1),
            squares=drafts**2 / steps,
            cumulative=True,
            seed=whole(server.get("random_seed")),
        )


def _read_counters(samples: Sequence[Sample]) -> Counts | None:
    """Return the exact counts, or None if the scrape lacks their counters."""
    drafts = _of_one_scheduler(samples, DRAFTS_COUNTER)
    tokens = _of_one_scheduler(samples, TOKENS_COUNTER, mode="decode")
    if not drafts or tokens < drafts:
        return None

    batches = _of_one_scheduler(samples, BATCHES_COUNTER, mode="decode") or drafts / LARGEST_BATCH
    return Counts(drafts=drafts, accepted=tokens - drafts, batches=batches)


def _of_one_scheduler(samples: Sequence[Sample], name: str, mode: str = "") -> float:
    """Return a counter's sum over the modes that start with `mode`, for the scheduler that has counted most."""
    totals: Counter[tuple[str | None, ...]] = Counter()
    for sample in samples:
        if sample.name == name and sample.labels.get("mode", "").startswith(mode):
            scheduler = tuple(sample.labels.get(label) for label in REPEATING_LABELS)
            totals[scheduler] += round(sample.value)
    return max(totals.values(), default=0)


def _read_gauge(samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
    """Count the last interval. The gauge does not give its batch size, so it counts as a batch of one."""
    throughputs = [sample.value for sample in samples if sample.name == THROUGHPUT_GAUGE]
    if throughputs and not any(throughputs):  # an idle server keeps its last length
        return None

    length = max((sample.value for sample in samples if sample.name == LENGTH_GAUGE), default=0)
    if not 1 <= length <= MAX_LENGTH:  # 0 means that there was no data
        return None

    # Without a recipe the number of steps is a guess, and a whole length may be that of a single draw.
    steps = _sglang_log.stated_steps(setup) or _sglang_log.DEFAULT_STEPS
    draws = steps
    if setup.worker is None and length % 1 == 0:
        draws = 1
    return Counts(
        drafts=steps,
        accepted=steps * (length - 1),
        squares=steps**2 / draws,
        intervals=interval_histogram({length: steps}),
    )


def _read_reply(meta_info: Mapping[str, Any]) -> Counts | None:
    """Return the counts of one request. Its histogram ends at the most drafts that a step accepted."""
    histogram = meta_info.get("spec_correct_drafts_histogram") or meta_info.get("spec_accept_histogram")
    if not histogram:
        return None

    drafted = meta_info.get("spec_num_proposed_drafts") or meta_info.get("spec_draft_token_num") or 0
    steps_by_accepted = {str(accepted): steps for accepted, steps in enumerate(histogram)}
    return from_sparse_histogram(steps_by_accepted, float(drafted))._replace(requests=1)
