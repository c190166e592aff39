"""TileRT: two environment variables. Known from recipes and launch scripts; its public source has no switch."""

from __future__ import annotations

from decimal import Decimal

from synthaccept.engine_api.injector import Injector, switch_with_length
from synthaccept.model import Change, Drafting, Speculation, Switch, Worker
from synthaccept.values import is_true, plain, whole

LENGTH, METHOD = "TILERT_SIMULATE_ACC_LEN", "TILERT_SIMULATE_ACC_METHOD"


class Tilert(Injector):
    name, title = "tilert", "TileRT"
    commands = ("-m tilert.pd_vllm.decode_server",)
    variables = (LENGTH, METHOD)
    evidence_advice = "no metric or log line of its acceptance is known"

    def speculation(self, worker: Worker) -> Speculation | None:
        if not is_true(worker.arg("with-mtp")):
            return None
        drafting = Drafting("dspark" if worker.arg("model") == "dsv41" else "mtp")
        key = worker.key("num-mtp" if worker.arg("num-mtp") else "with-mtp")
        return Speculation(key, whole(worker.arg("num-mtp")), drafting)

    def switch(self, worker: Worker) -> Switch | None:
        keys = tuple(("env", name) for name in self.variables if name in worker.env)
        if LENGTH not in worker.env:
            return Switch(keys, None, f"{METHOD} does nothing without {LENGTH}") if keys else None
        switch = switch_with_length(keys, worker.env[LENGTH])
        if worker.env.get(METHOD) != "match-expected":
            return switch._replace(fault=f"{LENGTH} needs {METHOD}=match-expected")
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        return [Change(("env", LENGTH), plain(length)), Change(("env", METHOD), "match-expected")]

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        return [Change(worker.key("num-mtp"), draft_length)] if draft_length else worker.without("with-mtp", "num-mtp")


INJECTOR = Tilert()
