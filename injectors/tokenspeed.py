"""TokenSpeed: one flag, and the greedy sampler. The switch is known from recipes; the draft flags are in its docs."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.model import Change, Drafting, Limit, Speculation, Switch, Worker
from synthaccept.values import whole

LENGTH, SAMPLER, SAMPLING = "synthetic-acceptance-length", "sampling-backend", "enable-speculative-sampling"
ALGORITHM, CONFIG = "speculative-algorithm", "speculative-config"
STEPS, WINDOW, TOP_K = "speculative-num-steps", "speculative-num-draft-tokens", "speculative-eagle-topk"


def _steps(worker: Worker) -> int | None:
    return whole(worker.arg(STEPS)) if worker.spellings(STEPS) else 3


class Tokenspeed(Injector):
    name, title = "tokenspeed", "TokenSpeed"
    commands = ("tokenspeed serve",)
    switch_arguments = (LENGTH,)
    evidence_advice = "its metrics and logs are not read"

    def speculation(self, worker: Worker) -> Speculation | None:
        for name in worker.spellings(CONFIG)[-1:]:
            config = mapping_argument(worker, name)
            drafting = Drafting(config.get("method"), config.get("model"))
            return Speculation(("args", name), whole(config.get("num_speculative_tokens")), drafting)
        if not worker.arg(ALGORITHM):
            return None
        drafting = Drafting(str(worker.arg(ALGORITHM)).lower(), worker.arg("speculative-draft-model-path"))
        return Speculation(worker.key(STEPS if worker.arg(STEPS) else ALGORITHM), _steps(worker), drafting)

    def switch(self, worker: Worker) -> Switch | None:
        if not worker.spellings(LENGTH):
            return None
        switch = switch_with_length([worker.key(LENGTH), worker.key(SAMPLER)], worker.arg(LENGTH))
        if worker.arg(SAMPLER) != "greedy" or worker.arg(SAMPLING):
            return switch._replace(fault=f"{LENGTH} needs {SAMPLER} greedy, without {SAMPLING}")
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        changes = [Change(worker.key(LENGTH), float(length)), Change(worker.key(SAMPLER), "greedy")]
        return changes + [Change(("args", name), False) for name in worker.spellings(SAMPLING)]

    def overwritten(self, worker: Worker) -> dict[str, Any]:
        return {name: worker.args[name] for name in worker.spellings(SAMPLER, SAMPLING)}

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        if not worker.spellings(LENGTH):
            return []
        sampler = dict.fromkeys(worker.spellings(SAMPLER)) if worker.arg(SAMPLER) == "greedy" else {}
        restored = [Change(("args", name), value) for name, value in (sampler | dict(overwritten)).items()]
        return worker.without(LENGTH) + restored

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        if worker.arg(CONFIG):
            message = f"{LENGTH} is only known to work with {ALGORITHM}, not with {CONFIG}"
            return [Limit("refuse", message, worker.key(CONFIG), inferred=True)]
        window = (_steps(worker) or 0) + 1
        if whole(worker.arg(TOP_K) or 1) != 1 or whole(worker.arg(WINDOW) or window) != window:
            message = f"{LENGTH} is only known to work on a chain: {TOP_K} 1, and {WINDOW} one above the steps"
            return [Limit("refuse", message, worker.key(WINDOW), inferred=True)]
        return []

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(STEPS), draft_length), Change(worker.key(WINDOW), draft_length + 1)]
        return worker.without(SAMPLING, *(n.replace("_", "-") for n in worker.args if n.startswith("speculative")))


INJECTOR = Tokenspeed()
