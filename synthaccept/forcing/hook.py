"""`hook`: injection as a launcher's environment asks for it."""

from __future__ import annotations

import os
from collections.abc import Mapping

from synthaccept.curves.loading import References
from synthaccept.errors import Remedy, Wording, advising
from synthaccept.forcing.edit import edit_in_memory
from synthaccept.forcing.outcome import Outcome
from synthaccept.forcing.request import Options, Request
from synthaccept.formats.inferencex.launch import FRAMEWORK, LENGTH, MODEL_PREFIX, OPT_IN, LaunchSettings
from synthaccept.messages import as_lines, warning

HOOK_WORDING: Wording = {
    Remedy.NAME_MODEL: f"name the model with {MODEL_PREFIX}",
    Remedy.NAME_CURVE: "name the curve with --curve",
    Remedy.GIVE_CURVE: "give a curve with --reference",
    Remedy.GIVE_LENGTH: f"give the value with {LENGTH}",
    Remedy.GIVE_ONE_LENGTH: f"give one value with {LENGTH}",
    Remedy.LEAVE_LENGTH_OUT: f"leave {LENGTH} out to use it",
    Remedy.NAME_FRAMEWORK: f"name its engine with {FRAMEWORK}",
    Remedy.MEND_FRAMEWORK: "mend the framework, or leave it out",
    Remedy.FORCE: "pass --force to `synthaccept inject`",
}


@advising(HOOK_WORDING)
def hook(
    target: str, framework: str | None, env: Mapping[str, str], reference: References = (), curve: str | None = None
) -> Outcome:
    """Inject into a recipe, strip it or leave it, as the environment asks. The outcome is not yet written."""
    launch = LaunchSettings(env)
    if launch.eval_only:
        return edit_in_memory(target, request_in=None)

    if not launch.opted_in:
        messages = []
        if launch.text(LENGTH):
            messages.append(warning(f"{LENGTH} is set without {OPT_IN}=true, so nothing was injected"))
        return Outcome(changes=[], messages=as_lines(messages), before={}, after={})

    launch.refuse_shared_evaluation()
    options = Options(
        al=launch.length,
        framework=framework or launch.framework,
        model=launch.model,
        thinking=launch.thinking,
        reference=reference,
        curve=curve,
        draft_length=launch.draft_length,
    )

    def request_in(folder: str) -> Request:
        # Launchers often work on a copy of the recipe, which lies outside the repository that they run in.
        return options.request(folder, os.curdir)._replace(model_is_inherited=True)

    return edit_in_memory(target, request_in)
