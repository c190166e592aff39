"""TileRT, whose switch is two environment variables.

They are known only from recipes and launch scripts. TileRT's public source has no switch.
"""

from __future__ import annotations

from decimal import Decimal

from synthaccept.engine_api.injector import Injector, switch_with_length
from synthaccept.model import Change, Drafting, Speculation, Switch, Worker
from synthaccept.values import is_true, plain, whole

# The switch: environment variables.
ACC_LEN = "TILERT_SIMULATE_ACC_LEN"
ACC_METHOD = "TILERT_SIMULATE_ACC_METHOD"

# Speculation.
WITH_MTP = "with-mtp"
NUM_MTP = "num-mtp"


class Tilert(Injector):
    name = "tilert"
    title = "TileRT"
    commands = ("-m tilert.pd_vllm.decode_server",)
    variables = (ACC_LEN, ACC_METHOD)
    absent_traits = ("sampler", "verifier")

    def speculation(self, worker: Worker) -> Speculation | None:
        if not is_true(worker.arg(WITH_MTP)):
            return None

        # The flags say MTP for every model, but `dsv41` drafts with DSpark.
        drafting = Drafting(method="dspark" if worker.arg("model") == "dsv41" else "mtp")
        draft_length = whole(worker.arg(NUM_MTP))
        if worker.arg(NUM_MTP):
            return Speculation(worker.key(NUM_MTP), draft_length, drafting)
        return Speculation(worker.key(WITH_MTP), draft_length, drafting)

    def switch(self, worker: Worker) -> Switch | None:
        keys = tuple(("env", name) for name in self.variables if name in worker.env)
        if not keys:
            return None
        if ACC_LEN not in worker.env:
            return Switch(keys, None, f"{ACC_METHOD} does nothing without {ACC_LEN}")

        switch = switch_with_length(keys, worker.env[ACC_LEN])
        if worker.env.get(ACC_METHOD) != "match-expected":
            return switch._replace(fault=f"{ACC_LEN} needs {ACC_METHOD}=match-expected")
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        return [Change(("env", ACC_LEN), plain(length)), Change(("env", ACC_METHOD), "match-expected")]

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return [Change(worker.key(NUM_MTP), draft_length)]
        return worker.without(WITH_MTP, NUM_MTP)

    # Reading back what the engine did.

    evidence_advice = "no metric or log line of its acceptance is known"


INJECTOR = Tilert()
