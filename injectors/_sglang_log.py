"""Reads SGLang's log, in which each line gives the mean length of one rank's last few steps."""

from __future__ import annotations

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from synthaccept.engine_api.counts import MAX_LENGTH, Counts, Line, ServerSetup, interval_histogram
from synthaccept.engine_api.law import two_point_variance
from synthaccept.values import whole

START_MARKER = b"decode_log_interval"
"""It stands among the arguments that the server logs as it starts."""
ARGUMENTS = ("decode_log_interval", "dp_size", "random_seed", "speculative_num_steps")
ARGUMENT_PATTERN = rb"%s(?<!\w%s)(?:=|': )(\d{1,18})"
"""Matches the argument whose name is filled in twice, and captures its value. It starts with a literal, for speed."""

STATISTICS_MARKER = b"accept len: "
LENGTH_PATTERN = rb"(?:,[^,]*){0,20}?, accept len: (\d{1,4}\.\d{1,9}),"
"""Passes over the fields after the batch size, and captures the mean length, but not a later `block accept len`."""
RANKED_PATTERN = rb"\[2.{18}(?:\.\d+|)([^\]]{0,80}\] Decode batch[^#]{0,30}#running-req: \d{1,9})" + LENGTH_PATTERN
"""In SGLang's own format, the time is followed by the rank: `[2026-08-21 10:15:02 DP0 TP0]`.

For speed, this captures all from the rank to the batch size as one head, which is parsed once.
"""
UNRANKED_PATTERN = rb"#running-req: (\d{1,9})" + LENGTH_PATTERN
"""Dynamo's format names no rank, so here the head is the batch size alone."""
CLOCK_PATTERN = rb" (\d\d):(\d\d):(\d\d)[.\d]*%s Decode batch\D*req: (\d+),.*, accept len: (\d+\.\d+),.*s\): (\d+\.\d+)"
"""Matches a line of the rank that is filled in, and captures its time, its figures and its throughput."""

DEFAULT_STEPS = 40
"""How many steps a line covers by default."""
FEWER_STEPS = (1, 2, 4, 5, 10, 20)
"""The shorter intervals that can be told from the means themselves, which are multiples of 1 / steps."""
FEWEST_LINES_TO_TELL = 8
FEWEST_STEPS_BY_CLOCK = 28
MOST_STEPS_BY_CLOCK = 47
"""The clock is rough. If it shows fewer or more steps in a line than these, the interval is not the default."""
WIDEST_DEFAULT_SPREAD = 1.5
"""Lines that vary at most this many times as much as forced ones of the default interval count as such."""
SECONDS_IN_A_DAY = 86_400

LENGTH_ROUNDING = 0.005
"""How far a logged length, which has two decimals, can be from the true one."""
LARGEST_EXACT_BATCH = 16
"""Larger batch sizes are kept to a power of two, so that the number of different lines stays small."""

Figures = Mapping[int, list[float]]
"""The mean lengths that were logged at each batch size."""


class Interval(NamedTuple):
    """The number of steps that a line covers."""

    steps: int
    is_exact: bool


def stated_steps(setup: ServerSetup) -> int | None:
    """Return the number of steps in an interval, or None if there is no recipe to tell."""
    if setup.worker is None:
        return None
    return whole(setup.worker.arg("decode-log-interval")) or DEFAULT_STEPS


def stated_seed(setup: ServerSetup) -> int | None:
    if setup.worker is None:
        return None
    return whole(setup.worker.arg("random-seed"))


def read(lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> dict[str, Counts]:
    """Return the counts of each rank. `memory` keeps the server's arguments, as they were logged or inferred."""
    first_line = lines[: lines.find(b"\n")]
    if START_MARKER in first_line:  # a log is divided at that line, so it can only be the first
        for name in ARGUMENTS:
            if value := re.search(ARGUMENT_PATTERN % (name.encode(), name.encode()), first_line):
                memory[name] = int(value[1])

    counts_by_rank = {}
    for rank, figures in _figures_by_rank(lines).items():
        interval = _interval(lines, rank, figures, setup, memory)
        ranks = 1 if rank else setup.ranks or memory.get("dp_size")

        counts = _count(figures, interval.steps)
        if ranks is None or not interval.is_exact:  # then the spread of the lines says nothing
            counts = counts._replace(lines={})
        k = setup.draft_length or memory.get("speculative_num_steps", 0)
        seed = memory.get("random_seed", stated_seed(setup))
        counts_by_rank[rank.decode(errors="replace").strip(" ]")] = counts._replace(
            drafted=k * counts.drafts, ranks=ranks, seed=seed
        )
    return counts_by_rank


def _figures_by_rank(lines: bytes) -> Mapping[bytes, Figures]:
    """Parse the lines of statistics. A rank keeps its closing bracket, so that only a line with none has no rank."""
    logged_by_head: dict[bytes, list[bytes]] = defaultdict(list)
    for head, logged_length in re.findall(RANKED_PATTERN, lines) or re.findall(UNRANKED_PATTERN, lines):
        logged_by_head[head].append(logged_length)

    figures: dict[bytes, dict[int, list[float]]] = defaultdict(dict)
    for head, logged_lengths in logged_by_head.items():
        rank = head[: head.find(b"]") + 1]
        batch_size = max(int(head.rpartition(b" ")[2]), 1)
        lengths = list(filter(None, map(_length, logged_lengths)))
        if lengths:
            figures[rank].setdefault(batch_size, []).extend(lengths)
    return figures


@functools.lru_cache(maxsize=1 << 12)
def _length(logged: bytes) -> float | None:
    """Return a logged mean length, or None if it is not believed. 0 means that there was no data."""
    if 1 <= float(logged) <= MAX_LENGTH:
        return float(logged)
    return None


def _count(figures: Figures, steps: int) -> Counts:
    drafts = 0
    tokens = 0.0
    squares = 0
    lengths_by_size: dict[int, list[float]] = defaultdict(list)
    for batch_size, lengths in figures.items():
        drafts += steps * batch_size * len(lengths)
        tokens += steps * batch_size * sum(lengths)
        squares += steps * batch_size**2 * len(lengths)  # one draw serves the whole batch

        kept_size = batch_size if batch_size <= LARGEST_EXACT_BATCH else 1 << (batch_size - 1).bit_length()
        lengths_by_size[kept_size] += lengths

    lines = {}
    drafts_by_mean: dict[float, float] = defaultdict(float)
    for batch_size, lengths in lengths_by_size.items():
        for length, repeats in Counter(lengths).items():
            lines[Line(length, steps, batch_size)] = repeats
            drafts_by_mean[length] += steps * batch_size * repeats

    return Counts(
        drafts=drafts,
        accepted=tokens - drafts,
        squares=squares,
        rounding=LENGTH_ROUNDING,
        intervals=interval_histogram(drafts_by_mean),
        lines=lines,
    )


def _interval(lines: bytes, rank: bytes, figures: Figures, setup: ServerSetup, memory: dict[str, Any]) -> Interval:
    """Return the interval that the log or the recipe states, or else the one that the lines show."""
    if steps := memory.get("decode_log_interval") or stated_steps(setup):
        return Interval(steps, is_exact=True)

    lengths = list(itertools.chain.from_iterable(figures.values()))
    interval = memory.get("inferred") or _infer_interval(lines, rank, lengths)
    if len(lengths) >= FEWEST_LINES_TO_TELL:  # what fewer lines show is not kept for later ones
        memory["inferred"] = interval
    return interval


def _infer_interval(lines: bytes, rank: bytes, lengths: list[float]) -> Interval:
    """Return what the lines of a log that has lost its start show of its interval. It errs towards fewer steps."""
    if steps := _steps_by_grid(lengths):
        return Interval(steps, is_exact=True)

    by_clock = _steps_by_clock(lines, rank)
    if by_clock is None:  # nothing speaks against the default, but Dynamo's lines have no clock that could
        return Interval(DEFAULT_STEPS, is_exact=bool(rank))

    fewest, most = by_clock
    if fewest > MOST_STEPS_BY_CLOCK:
        return Interval(DEFAULT_STEPS, is_exact=False)
    if most < FEWEST_STEPS_BY_CLOCK and not _have_default_spread(lengths):
        return Interval(max(round(fewest), 1), is_exact=False)
    return Interval(DEFAULT_STEPS, is_exact=True)


def _steps_by_grid(lengths: list[float]) -> int | None:
    """Return the fewest steps that can give all these means. It takes three means to show a grid, or two whole ones."""
    if len(lengths) < FEWEST_LINES_TO_TELL:
        return None

    means = set(lengths)
    for steps in FEWER_STEPS:
        if len(means) > min(steps, 2) and all(round(mean * steps, 6) % 1 == 0 for mean in means):
            return steps
    return None


def _have_default_spread(lengths: list[float]) -> bool:
    """Return whether these means vary about as little as forced ones of the default interval do."""
    if len(lengths) < FEWEST_LINES_TO_TELL:
        return False

    mean = sum(lengths) / len(lengths)
    variance = sum((length - mean) ** 2 for length in lengths) / len(lengths)
    default_variance = two_point_variance(mean) / DEFAULT_STEPS
    return variance <= WIDEST_DEFAULT_SPREAD * default_variance


def _steps_by_clock(lines: bytes, rank: bytes) -> tuple[float, float] | None:
    """Return the fewest and the most steps that the times of one rank's lines allow, or None if no time passes.

    A line's throughput is the tokens of its steps, over the time since the line before.
    """
    all_tokens = 0.0
    tokens_of_one_step_each = 0.0
    highest_throughput = 0.0
    time_before = None
    for hours, minutes, seconds, batch_size, length, throughput in re.findall(CLOCK_PATTERN % re.escape(rank), lines):
        time = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
        if time_before is not None:
            all_tokens += (time - time_before) % SECONDS_IN_A_DAY * float(throughput)
            tokens_of_one_step_each += int(batch_size) * float(length)
            highest_throughput = max(highest_throughput, float(throughput))
        time_before = time

    if not all_tokens or not tokens_of_one_step_each:
        return None

    # The times are whole seconds, so the tokens are known to within those of one second.
    fewest = (all_tokens - highest_throughput) / tokens_of_one_step_each
    most = (all_tokens + highest_throughput) / tokens_of_one_step_each
    return fewest, most
