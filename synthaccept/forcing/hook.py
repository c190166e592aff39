"""`hook`: injection as a launcher's environment asks for it."""

from __future__ import annotations

from collections.abc import Mapping

from synthaccept.errors import Remedy, Wording, advising
from synthaccept.forcing.edit import edit_in_memory
from synthaccept.forcing.outcome import Outcome
from synthaccept.forcing.request import make_request
from synthaccept.formats.inferencex.launch import LENGTH, MODEL_PREFIX, OPT_IN, LaunchSettings
from synthaccept.messages import as_lines, warning
from synthaccept.values import DEFAULT_THINKING

HOOK_WORDING: Wording = {
    Remedy.NAME_MODEL: f"name the model with {MODEL_PREFIX}",
    Remedy.GIVE_CURVE: "give a curve with `synthaccept inject --reference`",
    Remedy.GIVE_LENGTH: f"give the value with {LENGTH}",
    Remedy.GIVE_ONE_LENGTH: f"give one value with {LENGTH}",
    Remedy.LEAVE_LENGTH_OUT: f"leave {LENGTH} out to use it",
    Remedy.MEND_FRAMEWORK: "mend the framework, or leave it out",
    Remedy.FORCE: "pass --force to `synthaccept inject`",
}


@advising(HOOK_WORDING)
def hook(target: str, framework: str | None, env: Mapping[str, str]) -> Outcome:
    """Inject into a recipe, strip it or leave it, as the environment asks. The outcome is not yet written."""
    launch = LaunchSettings(env)
    if launch.eval_only:
        return edit_in_memory(target, request=None)

    if not launch.opted_in:
        messages = []
        if launch.text(LENGTH):
            messages.append(warning(f"{LENGTH} is set without {OPT_IN}=true, so nothing was injected"))
        return Outcome(changes=[], messages=as_lines(messages), before={}, after={})

    launch.refuse_shared_evaluation()
    request = make_request(
        al=launch.length,
        framework=framework or launch.framework,
        model=launch.model,
        thinking=launch.thinking or DEFAULT_THINKING,
        draft_length=launch.draft_length,
    )
    return edit_in_memory(target, request)
