"""`exec`: the command line and environment with which a server runs forced, or real."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthaccept.engine_api.registry import speculation
from synthaccept.errors import Place, Refusal, Remedy, Wording, advising
from synthaccept.forcing.decision import Decision
from synthaccept.forcing.edit import INJECT_WORDING
from synthaccept.forcing.outcome import EditedWorker
from synthaccept.forcing.request import Request, make_request
from synthaccept.formats import flags
from synthaccept.formats.command import COMMAND_PLACE, Command
from synthaccept.formats.inferencex.launch import LENGTH, MODEL_PREFIX, OPT_IN, LaunchSettings
from synthaccept.messages import Message, note, warning
from synthaccept.values import DEFAULT_THINKING

ENVIRONMENT_PLACE = Place("the environment")
DROPS_VARIABLES = r"""(?x)
      \b(docker|podman|enroot|sudo|ssh|mpirun)\b
    | (?<![\w-])env[ ]-\S*       # env -i, or env -u NAME
    | --cleanenv                 # Apptainer's
    | --export[= ](?!ALL)\S+     # srun's
"""
"""The wrappers that may not pass their environment on to the server."""


class ExecOptions(NamedTuple):
    """The options of `exec`. `al`, `model` and `thinking` fall back to the launcher's variables."""

    real: bool = False
    al: str | None = None
    framework: str | None = None
    model: str | None = None
    thinking: str | None = None
    reference: str | None = None
    force: bool = False


class PreparedServer(NamedTuple):
    command: Command
    workers: list[EditedWorker]
    messages: list[Message]


def prepare(argv: Sequence[str], env: Mapping[str, str], options: ExecOptions) -> PreparedServer:
    """Return the command that starts the server forced, or real if the options or the launcher's variables say so."""
    launch = LaunchSettings(env)
    with advising(_wording(options, launch)):
        request = make_request(
            al=options.al,
            framework=options.framework,
            model=options.model,
            thinking=options.thinking or DEFAULT_THINKING,
            reference=options.reference,
            force=options.force,
        )
        # FRAMEWORK is not heeded. `--framework` vouches that a script hands its arguments to the server. A variable
        # that a whole job inherits does not, and a switch inside that script would then go unseen.
        command = Command(argv, env, options.framework)

        if options.real or launch.eval_only:
            return _real(command, messages=[])
        # Calling `exec` is itself the opt-in, so only an explicit false turns forcing off.
        if launch.opted_out:
            return _real(command, messages=[_opted_out(options)])

        launch.refuse_shared_evaluation()
        try:
            request = _with_launch_settings(request, options, launch, command)
        except Refusal as refusal:
            raise refusal.at(ENVIRONMENT_PLACE) from refusal
        return _forced(command, request)


def _opted_out(options: ExecOptions) -> Message:
    text = f"{OPT_IN} is false, so the server runs real"
    if options.al is not None:
        return warning(f"{text}, and --al is not used")
    return note(text)


def _with_launch_settings(request: Request, options: ExecOptions, launch: LaunchSettings, command: Command) -> Request:
    """Return the request with the launcher's variables in place of the options that were left out."""
    request = request._replace(
        length=request.length or launch.length,
        thinking=options.thinking or launch.thinking or request.thinking,
    )
    if launch.model and not options.model:
        request = request._replace(model=launch.model, model_is_inherited=True)

    # A prefill server may draft fewer tokens than its job, so its own k contradicts nothing.
    how = speculation(command.worker)
    if command.worker.generates or (how and how.draft_length is None):
        request = request._replace(draft_length=launch.draft_length)
    return request


def _real(command: Command, messages: list[Message]) -> PreparedServer:
    decision = Decision(command)
    decision.strip(command.variant)
    stripped = decision.apply()

    _refuse_inner_switch(stripped, only_variables=False)
    return PreparedServer(stripped, decision.workers, messages + decision.messages)


def _forced(command: Command, request: Request) -> PreparedServer:
    decision = Decision(command)
    speculates = decision.force(command.variant, request, may_be_prefill_alone=True)
    if not speculates:
        way_out = "turn speculative decoding on, or pass --real"
        raise Refusal("the server does not speculate, so there is nothing to force", COMMAND_PLACE, way_out)
    forced = decision.apply()

    _refuse_inner_switch(forced, only_variables=True)  # a switch among the arguments is the one just written
    wrapper = re.search(DROPS_VARIABLES, " ".join(command.wrapper))
    if wrapper and forced.env != command.env:
        advice = "put `synthaccept exec` right before the server"
        decision.messages.append(warning(f"`{wrapper[0]}` may not pass the switch's variables on; {advice}"))
    return PreparedServer(forced, decision.workers, decision.messages)


def _refuse_inner_switch(command: Command, only_variables: bool) -> None:
    name = flags.mentioned_switch(" ".join(command.argv), only_variables)
    if name:
        cause = f"{name} is set inside the command, by a wrapper or a script, and that would win"
        raise Refusal(cause, COMMAND_PLACE, "remove it there, or put `synthaccept exec` right before the server")


def _wording(options: ExecOptions, launch: LaunchSettings) -> Wording:
    """Return the words of `inject`, except that a value which came from a variable is to be mended there."""
    wording = dict(INJECT_WORDING)
    wording[Remedy.NAME_FRAMEWORK] = (
        "name its engine with --framework; a server inside `sh -c` needs `synthaccept exec` in there"
    )
    if launch.model and not options.model:
        wording[Remedy.NAME_MODEL] = f"name the model with {MODEL_PREFIX} or --model"
    if options.al is None:
        wording[Remedy.LEAVE_LENGTH_OUT] = f"leave {LENGTH} out to use it"
    return wording
