"""TokenSpeed, whose switch is one flag together with the greedy sampler.

The switch is known only from recipes. The flags for speculation are in TokenSpeed's docs.
"""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.model import Change, Drafting, Limit, Speculation, Switch, Worker
from synthaccept.values import whole

# The switch: flags.
ACCEPTANCE_LENGTH = "synthetic-acceptance-length"
SAMPLING_BACKEND = "sampling-backend"
SPECULATIVE_SAMPLING = "enable-speculative-sampling"

# Speculation: either one JSON flag, or an algorithm and the flags that go with it.
CONFIG_FLAG = "speculative-config"
ALGORITHM = "speculative-algorithm"
STEPS = "speculative-num-steps"
DRAFT_TOKENS = "speculative-num-draft-tokens"
TOP_K = "speculative-eagle-topk"
DEFAULT_STEPS = 3


class Tokenspeed(Injector):
    name = "tokenspeed"
    title = "TokenSpeed"
    commands = ("tokenspeed serve",)
    switch_arguments = (ACCEPTANCE_LENGTH,)

    def speculation(self, worker: Worker) -> Speculation | None:
        json_flags = worker.spellings(CONFIG_FLAG)
        if json_flags:
            return _speculation_from_json(worker, json_flags[-1])

        algorithm = worker.arg(ALGORITHM)
        if not algorithm:
            return None

        drafting = Drafting(method=str(algorithm).lower(), head=worker.arg("speculative-draft-model-path"))
        if worker.arg(STEPS):
            return Speculation(worker.key(STEPS), _steps(worker), drafting)
        return Speculation(worker.key(ALGORITHM), _steps(worker), drafting)

    def switch(self, worker: Worker) -> Switch | None:
        if not worker.spellings(ACCEPTANCE_LENGTH):
            return None

        keys = [worker.key(ACCEPTANCE_LENGTH), worker.key(SAMPLING_BACKEND)]
        switch = switch_with_length(keys, worker.arg(ACCEPTANCE_LENGTH))
        if worker.arg(SAMPLING_BACKEND) != "greedy" or worker.arg(SPECULATIVE_SAMPLING):
            fault = f"{ACCEPTANCE_LENGTH} needs {SAMPLING_BACKEND} greedy, without {SPECULATIVE_SAMPLING}"
            return switch._replace(fault=fault)
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        changes = [
            Change(worker.key(ACCEPTANCE_LENGTH), float(length)),
            Change(worker.key(SAMPLING_BACKEND), "greedy"),
        ]
        for flag in worker.spellings(SPECULATIVE_SAMPLING):
            changes.append(Change(("args", flag), False))
        return changes

    def overwritten(self, worker: Worker) -> dict[str, Any]:
        """Return the worker's sampling flags, which forcing replaces with greedy sampling."""
        return {flag: worker.args[flag] for flag in worker.spellings(SAMPLING_BACKEND, SPECULATIVE_SAMPLING)}

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        """Remove the length, and restore the recorded sampling flags. Without a record, remove the greedy sampler."""
        if not worker.spellings(ACCEPTANCE_LENGTH):
            return []

        real_values: dict[str, Any] = {}
        if worker.arg(SAMPLING_BACKEND) == "greedy":
            for flag in worker.spellings(SAMPLING_BACKEND):
                real_values[flag] = None
        real_values.update(overwritten)

        changes = worker.without(ACCEPTANCE_LENGTH)
        for flag, value in real_values.items():
            changes.append(Change(("args", flag), value))
        return changes

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        if worker.arg(CONFIG_FLAG):
            message = f"{ACCEPTANCE_LENGTH} is only known to work with {ALGORITHM}, not with {CONFIG_FLAG}"
            return [Limit("refuse", message, worker.key(CONFIG_FLAG), inferred=True)]

        if not _is_chain(worker):
            chain = f"{TOP_K} 1, and {DRAFT_TOKENS} one above the steps"
            message = f"{ACCEPTANCE_LENGTH} is only known to work on a chain: {chain}"
            return [Limit("refuse", message, worker.key(DRAFT_TOKENS), inferred=True)]
        return []

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(STEPS), draft_length), Change(worker.key(DRAFT_TOKENS), draft_length + 1)]

        speculative_flags = [flag.replace("_", "-") for flag in worker.args if flag.startswith("speculative")]
        return worker.without(SPECULATIVE_SAMPLING, *speculative_flags)

    # Reading back what the engine did.

    evidence_advice = "its metrics and logs are not read"


INJECTOR = Tokenspeed()


# Reading the speculation.


def _speculation_from_json(worker: Worker, json_flag: str) -> Speculation:
    """Return the speculation that a JSON flag describes. Its members have the same names as vLLM's."""
    config = mapping_argument(worker, json_flag)
    drafting = Drafting(method=config.get("method"), head=config.get("model"))
    return Speculation(("args", json_flag), whole(config.get("num_speculative_tokens")), drafting)


def _steps(worker: Worker) -> int | None:
    """Return the number of draft steps, which is the draft length, or None if its flag holds no whole number."""
    if not worker.spellings(STEPS):
        return DEFAULT_STEPS
    return whole(worker.arg(STEPS))


def _is_chain(worker: Worker) -> bool:
    """Return whether the draft is a chain: top-k is 1, and the draft tokens are one more than the steps.

    A flag that is not set is taken to have the value that a chain needs.
    """
    chain_tokens = (_steps(worker) or 0) + 1
    top_k = whole(worker.arg(TOP_K) or 1)
    draft_tokens = whole(worker.arg(DRAFT_TOKENS) or chain_tokens)
    return top_k == 1 and draft_tokens == chain_tokens
