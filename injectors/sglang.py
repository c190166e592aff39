"""SGLang: three environment variables. Read in 0.5.23 and 1.0.1."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.counts import Counts, Sample, ServerSetup
from synthaccept.engine_api.injector import Injector, switch_with_length
from synthaccept.engine_api.releases import Release, release, version
from synthaccept.errors import Refusal
from synthaccept.model import Change, Drafting, Limit, Speculation, Switch, Worker
from synthaccept.values import is_true, plain, whole

LENGTH, METHOD, TOKEN_MODE, GREEDY = (
    f"SGLANG_SIMULATE_ACC_{name}" for name in ("LEN", "METHOD", "TOKEN_MODE", "GREEDY")
)
OLD_NAMES = {name: name.replace("SGLANG_", "SGL_") for name in (LENGTH, METHOD, TOKEN_MODE, GREEDY)}
"""An `SGL_` variable is copied over its `SGLANG_` namesake."""
ALGORITHM = tuple("speculative-algorithm"[:end] for end in range(21, 14, -1))  # argparse takes any unique prefix
STEPS, WINDOW, TOP_K = "speculative-num-steps", "speculative-num-draft-tokens", "speculative-eagle-topk"
CHAINS = ("EAGLE", "NEXTN", "EAGLE3", "STANDALONE", "FROZEN_KV_MTP")
SIZES = {
    # The flags that give k, strongest first, and how far each is above k.
    **dict.fromkeys(CHAINS, ((STEPS, 0),)),
    "DFLASH": (("speculative-dflash-block-size", 1), (WINDOW, 1)),
    "DFLY": (("speculative-dfly-block-size", 1), (WINDOW, 1)),
    "DSPARK": (("speculative-dspark-block-size", 0), (WINDOW, 1)),
    "NGRAM": ((WINDOW, 1),),
}
HONOURED_FROM = {"DFLASH": "0.5.17", "NGRAM": "0.5.14", "DSPARK": "0.5.16"}
RAGGED = "SGLANG_RAGGED_VERIFY_MODE"
GAUGE, SPEED = "sglang:spec_accept_length", "sglang:gen_throughput"
"""Both are set once an interval, so the speed tells apart two intervals of equal length."""


def _algorithm(worker: Worker) -> str:
    named = {str(worker.args[name]).upper() for name in worker.spellings(*ALGORITHM)} - {"NONE", ""}
    if len(named) > 1:
        cause = f"the worker names two algorithms: {' and '.join(sorted(named))}"
        raise Refusal(cause, worker.locate(worker.key(*ALGORITHM)), "remove one")
    return named.pop() if named else ""


def _takes_real_tokens(worker: Worker) -> bool:
    """Elsewhere the token mode is not read, or raises at the first request, after a clean start."""
    algorithm = _algorithm(worker)
    return algorithm == "DFLASH" or (algorithm in CHAINS and whole(worker.arg(TOP_K)) == 1)


def _variable(worker: Worker, name: str) -> str:
    return OLD_NAMES[name] if OLD_NAMES[name] in worker.env else name


def _release(worker: Worker) -> Release | None:
    return release(worker.image, r"lmsysorg/sglang(?:-[a-z]+)?")


def _interval(run: ServerSetup) -> int:
    """The steps in one log line, and in one value of the gauge."""
    return whole(run.worker and run.worker.arg("decode-log-interval")) or 40


def _counted(intervals: Iterable[tuple[int, float, int]], steps: int) -> Counts:
    """From each interval's batch size, its mean, and how often it occurs. One draw serves a whole batch."""
    drafts = tokens = squares = 0.0
    by_mean = [0.0] * 130
    for batch, length, times in intervals:
        if 1 <= length <= 64:  # 0 is no data
            weight = batch * steps * times
            drafts += weight
            tokens += weight * length
            squares += weight * batch
            by_mean[math.floor(length) + math.ceil(length)] += weight
    return Counts(drafts, tokens - drafts, squares=squares, intervals=tuple(by_mean))


class Sglang(Injector):
    name, title = "sglang", "SGLang"
    frameworks = ("dynamo-sglang", "sglang-disagg")
    commands = ("sglang serve", "-m sglang.launch_server", "-m dynamo.sglang")
    config_flags = ("config",)
    variables = (*OLD_NAMES, *OLD_NAMES.values())
    is_default = True

    def speculation(self, worker: Worker) -> Speculation | None:
        algorithm = _algorithm(worker)
        if not algorithm:
            return None
        verifier = "block" if worker.arg("speculative-use-block-verification") else "standard"
        drafting = Drafting(algorithm.lower(), worker.arg("speculative-draft-model-path"), None, verifier)
        for flag, excess in SIZES.get(algorithm, ()):
            if (size := whole(worker.arg(flag))) is not None:
                return Speculation(worker.key(flag), size - excess, drafting)
        return Speculation(worker.key(*ALGORITHM), 11 if algorithm == "NGRAM" else None, drafting)

    def switch(self, worker: Worker) -> Switch | None:
        names = [name for name in (_variable(worker, name) for name in OLD_NAMES) if name in worker.env]
        keys = tuple(("env", name) for name in names)
        if _variable(worker, LENGTH) not in names:
            return Switch(keys, None, f"{names[0]} does nothing without {LENGTH}") if names else None
        switch = switch_with_length(keys, worker.env[names[0]])
        if switch.length is not None and switch.length <= 0:
            return None  # -1 is the default, and means off
        method, found = worker.env.get(_variable(worker, METHOD)), _release(worker)
        if method is None and found and found < version("0.5.11"):
            return switch._replace(fault=f"without {METHOD}=match-expected, SGLang {found} draws a biased length")
        if method not in (None, "match-expected"):
            return switch._replace(fault=f"{METHOD} is {method}; only match-expected gives the requested mean")
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        return [
            Change(("env", LENGTH), plain(length)),
            Change(("env", METHOD), "match-expected"),
            Change(("env", TOKEN_MODE), "real-draft-token" if _takes_real_tokens(worker) else None, "fixed"),
            *(Change(("env", OLD_NAMES[n]), None) for n in (LENGTH, METHOD, TOKEN_MODE) if OLD_NAMES[n] in worker.env),
        ]

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        algorithm, found, limits = _algorithm(worker), _release(worker), []
        first = HONOURED_FROM.get(algorithm, "0.5.3")
        if found and found < version(first):
            limits.append(Limit("refuse", f"SGLang {found} ignores {LENGTH} for {algorithm}; {first} honours it"))
        elif found and algorithm == "DSPARK" and found < version("0.5.18") and length % 1:
            limits.append(Limit("refuse", f"SGLang {found} rounds the length to a whole number for DSPARK; use 0.5.18"))
        elif found and found < version("0.5.15") and _takes_real_tokens(worker):
            limits.append(Limit("warn", f"SGLang {found} ignores {TOKEN_MODE}, and repeats one token; 0.5.15 reads it"))
        if is_true(worker.arg("speculative-adaptive")):
            key = worker.key("speculative-adaptive")
            limits.append(Limit("refuse", "adaptive drafting (speculative-adaptive) lowers the length", key))
        if algorithm == "DSPARK" and length != 1 and str(worker.env.get(RAGGED, "static")) != "static":
            message = f"forced DSPARK starts only if all drafts are verified, which {RAGGED} may prevent"
            limits.append(Limit("warn", message, ("env", RAGGED), inferred=True))
        if algorithm not in SIZES:
            message = f"{algorithm} is not known to honour {LENGTH}"
            limits.append(Limit("refuse", message, worker.key(*ALGORITHM), inferred=True))
        return limits

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        algorithm = _algorithm(worker)
        if not draft_length:
            return worker.without(*(n.replace("_", "-") for n in worker.args if n.startswith("speculative")))
        if algorithm not in SIZES or (algorithm in CHAINS and whole(worker.arg(TOP_K)) != 1):
            raise Refusal(f"the draft length of {algorithm} can only be swept on a chain", way_out=f"set {TOP_K} to 1")
        sizes = dict(SIZES[algorithm]) | {WINDOW: 1}
        flags = [flag for flag in sizes if worker.spellings(flag) or (flag in (STEPS, WINDOW) and algorithm in CHAINS)]
        return [Change(worker.key(flag), draft_length + sizes[flag]) for flag in flags or [WINDOW]]

    metric_prefixes = (GAUGE, SPEED)
    metric_detail_labels = ("tp_rank", "pp_rank", "moe_ep_rank")
    metrics_are_intervals = True
    log_markers = (b"accept len: ", b"decode_log_interval")
    evidence_advice = "keep the log at level info, or scrape /metrics often with --enable-metrics"

    def read_metrics(self, samples: Sequence[Sample], run: ServerSetup) -> Counts | None:
        lengths, speeds = ([sample.value for sample in samples if sample.name == name] for name in (GAUGE, SPEED))
        length, steps = max(lengths, default=0), _interval(run)
        if speeds and not any(speeds):
            return None  # an idle server keeps its last length
        counts = _counted([(1, length, 1)], steps)
        # Where the interval is not known, a whole length may be that of a single step.
        return counts if run.worker or length % 1 else counts._replace(squares=counts.drafts**2)

    def read_log(self, lines: bytes, run: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        for steps in re.findall(rb"decode_log_interval(?:=|': )([1-9]\d{0,8})", lines):
            memory["steps"] = int(steps)
        # Not the `block accept len` that can follow.
        found = Counter(re.findall(rb"#running-req: (\d{1,9}),.{0,600}, accept len: (\d{1,4}\.\d{1,9}),", lines))
        rows = ((int(batch), float(length), times) for (batch, length), times in found.items())
        return _counted(rows, memory.get("steps") or _interval(run))._replace(rounding=0.005)

    def logs_acceptance(self, worker: Worker) -> bool:
        return str(worker.arg("log-level") or "info").lower() in ("info", "debug")

    def expose_metrics(self, worker: Worker) -> list[Change]:
        return [Change(worker.key("enable-metrics"), True)]


INJECTOR = Sglang()
