"""TokenSpeed, whose switch is one flag together with the greedy sampler.

The switch is known from recipes, and from the description of pull request 1601, which also takes the length as a member
of the JSON flag. Speculation was read in 0.1.1, which has no switch.
"""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.engine_api.releases import image_release
from synthaccept.model import Change, Drafting, Limit, SettingKey, Speculation, Switch, Worker
from synthaccept.values import whole

OFFICIAL_IMAGES = "lightseekorg/tokenspeed"

# The switch: flags.
ACCEPTANCE_LENGTH = "synthetic-acceptance-length"
LENGTH_MEMBER = "synthetic_acceptance_length"
SAMPLING_BACKEND = "sampling-backend"
SPECULATIVE_SAMPLING = "enable-speculative-sampling"

# Speculation: flags, and one JSON flag that fills in for them.
CONFIG_FLAG = "speculative-config"
ALGORITHM = "speculative-algorithm"
STEPS = "speculative-num-steps"
DRAFT_TOKENS = "speculative-num-draft-tokens"
TOP_K = "speculative-eagle-topk"
SPECULATIVE_TOKENS = "num_speculative_tokens"
DEFAULT_STEPS = 3
BLOCK_METHODS = ("dflash", "dspark")
"""The methods that draft a whole block at once. Their draft length is the draft tokens less one."""


class Tokenspeed(Injector):
    name = "tokenspeed"
    title = "TokenSpeed"
    commands = ("tokenspeed serve", "ts serve", "-m dynamo.tokenspeed", "-m smg_grpc_servicer.tokenspeed")
    switch_arguments = (ACCEPTANCE_LENGTH,)
    absent_traits = ("sampler", "verifier")

    def speculation(self, worker: Worker) -> Speculation | None:
        config = _json_config(worker)
        method = worker.arg(ALGORITHM) or config.get("method")
        if not method:
            return None

        head = worker.arg("speculative-draft-model-path") or config.get("model")
        drafting = Drafting(method=str(method).lower(), head=head)
        key, draft_length = _draft_length(worker, drafting)
        return Speculation(key, draft_length, drafting)

    def switch(self, worker: Worker) -> Switch | None:
        if not worker.spellings(ACCEPTANCE_LENGTH):
            return _switch_in_json(worker)

        keys = [worker.key(ACCEPTANCE_LENGTH), worker.key(SAMPLING_BACKEND)]
        switch = switch_with_length(keys, worker.arg(ACCEPTANCE_LENGTH))
        if worker.arg(SAMPLING_BACKEND) != "greedy" or worker.arg(SPECULATIVE_SAMPLING):
            fault = f"{ACCEPTANCE_LENGTH} needs {SAMPLING_BACKEND} greedy, without {SPECULATIVE_SAMPLING}"
            return switch._replace(fault=fault)
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        if _switch_in_json(worker):
            return [Change(_member_key(worker), float(length)), *worker.without(ACCEPTANCE_LENGTH)]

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
        changes = []
        if _switch_in_json(worker):
            changes.append(Change(_member_key(worker), None))
        if not worker.spellings(ACCEPTANCE_LENGTH):
            return changes

        real_values: dict[str, Any] = {}
        if worker.arg(SAMPLING_BACKEND) == "greedy":
            for flag in worker.spellings(SAMPLING_BACKEND):
                real_values[flag] = None
        real_values.update(overwritten)

        changes += worker.without(ACCEPTANCE_LENGTH)
        for flag, value in real_values.items():
            changes.append(Change(("args", flag), value))
        return changes

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        release = image_release(worker.image, OFFICIAL_IMAGES)
        if release and release.is_before("0.1.2"):
            return [Limit("refuse", f"TokenSpeed {release} has no {ACCEPTANCE_LENGTH}")]

        speculation = self.speculation(worker)
        if speculation and not _is_chain(worker, speculation.draft_length):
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


def _json_config(worker: Worker) -> dict[str, Any]:
    """Return the members of the JSON flag, which have the same names as vLLM's."""
    json_flags = worker.spellings(CONFIG_FLAG)
    if not json_flags:
        return {}
    return mapping_argument(worker, json_flags[-1])


def _draft_length(worker: Worker, drafting: Drafting) -> tuple[SettingKey, int | None]:
    """Return the setting that gives the draft length, and that length or None if it is no whole number."""
    if drafting.method in BLOCK_METHODS and worker.spellings(DRAFT_TOKENS):
        return worker.key(DRAFT_TOKENS), _less_one(worker.arg(DRAFT_TOKENS))

    tokens = _json_config(worker).get(SPECULATIVE_TOKENS)
    if tokens is not None:
        # The member counts the whole block, unless the target's own checkpoint drafts it.
        has_own_head = drafting.head is None or drafting.head in worker.models
        if drafting.method == "dflash" or (drafting.method == "dspark" and not has_own_head):
            return worker.key(CONFIG_FLAG), _less_one(tokens)
        return worker.key(CONFIG_FLAG), whole(tokens)

    if worker.spellings(STEPS):
        return worker.key(STEPS), whole(worker.arg(STEPS))
    return worker.key(ALGORITHM, CONFIG_FLAG), DEFAULT_STEPS


def _less_one(value: object) -> int | None:
    size = whole(value)
    if size is None:
        return None
    return size - 1


def _is_chain(worker: Worker, draft_length: int | None) -> bool:
    """Return whether the draft is a chain: top-k is 1, and the draft tokens are one more than the draft length.

    A flag that is not set is taken to have the value that a chain needs.
    """
    chain_tokens = (draft_length or 0) + 1
    top_k = whole(worker.arg(TOP_K) or 1)
    draft_tokens = whole(worker.arg(DRAFT_TOKENS) or chain_tokens)
    return top_k == 1 and draft_tokens == chain_tokens


# Reading the switch.


def _member_key(worker: Worker) -> SettingKey:
    return (*worker.key(CONFIG_FLAG), LENGTH_MEMBER)


def _switch_in_json(worker: Worker) -> Switch | None:
    length = _json_config(worker).get(LENGTH_MEMBER)
    if length is None:
        return None
    return switch_with_length([_member_key(worker)], length)
