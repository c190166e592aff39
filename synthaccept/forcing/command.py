"""`exec`: the command line and environment with which a server runs forced, or real."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from synthaccept.errors import Refusal
from synthaccept.forcing import hook as launchenv
from synthaccept.forcing.decision import Decision, Request
from synthaccept.formats import flags as commandline
from synthaccept.formats.command import PLACE, Command
from synthaccept.model import EVAL_ONLY

DROPS_VARIABLES = r"\b(docker|podman|enroot|sudo|ssh|mpirun)\b|(?<![\w-])env -\S*|--cleanenv|--export[= ](?!ALL)\S+"


def prepare(argv: Sequence[str], env: Mapping[str, str], request: Request, real: bool) -> tuple[Command, Decision]:
    command = Command(argv, env, request.framework)
    decision = Decision()
    real = real or launchenv.flag(env, EVAL_ONLY)
    if real:
        decision.strip(command.variant)
    else:
        launchenv.refuse_evaluation(env)
        # A prefill server is started alone, and its decode server is forced by another call.
        if not decision.force(command.variant, request, alone=True):
            way_out = "turn speculative decoding on, or pass --real"
            raise Refusal("the server does not speculate, so there is nothing to force", PLACE, way_out)
    edited = command.after(decision.changes[command.worker.name])
    decision.confirm([command.variant], [edited.variant])
    if name := commandline.mentioned_switch(" ".join(edited.argv), only_variables=not real):
        cause = f"{name} is set inside the command, by a wrapper or a script, and that would win"
        raise Refusal(cause, PLACE, "remove it there, or put `synthaccept exec` right before the server")
    if not real and edited.env != command.env and (wrapper := re.search(DROPS_VARIABLES, " ".join(command.wrapper))):
        advice = "put `synthaccept exec` right before the server"
        decision.messages.append(f"warning: `{wrapper[0]}` may not pass the switch's variables on; {advice}")
    return edited, decision
