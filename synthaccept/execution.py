"""`exec`: the command line and environment with which a server runs forced, or real."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from synthaccept import launchenv
from synthaccept.errors import Refusal
from synthaccept.forcing import Decision, Request
from synthaccept.formats.command import PLACE, Command
from synthaccept.model import EVAL_ONLY


def prepare(argv: Sequence[str], env: Mapping[str, str], request: Request, real: bool) -> tuple[Command, Decision]:
    command = Command(argv, env, request.framework)
    decision = Decision()
    if real or launchenv.flag(env, EVAL_ONLY):
        decision.strip(command.variant)
    else:
        launchenv.refuse_evaluation(env)
        # A prefill server is started alone, and its decode server is forced by another call.
        if not decision.force(command.variant, request, alone=True):
            way_out = "turn speculative decoding on, or pass --real"
            raise Refusal("the server does not speculate, so there is nothing to force", PLACE, way_out)
    edited = command.after(decision.changes[command.worker.name])
    decision.confirm([command.variant], [edited.variant])
    return edited, decision
