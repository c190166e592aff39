"""`hook`: injection as a launcher's environment asks for it."""

from __future__ import annotations

from collections.abc import Mapping

from synthaccept.errors import Refusal, reworded
from synthaccept.forcing import edit as injection
from synthaccept.model import EVAL_ONLY, LENGTH, OPT_IN, RUN_EVAL
from synthaccept.values import FALSE, TRUE, draft_length

VARIABLES = {
    "--al": LENGTH,
    "--force": "--force to `synthaccept inject`",
    "--framework": "the framework",
    "--model": "MODEL_PREFIX",
    "--reference": "`synthaccept inject --reference`",
}


def flag(env: Mapping[str, str], name: str) -> bool:
    value = env.get(name, "").strip().lower()
    if value not in TRUE + FALSE:
        raise Refusal(f"{name} is {env[name]!r}, which is neither true nor false", way_out="set it to true or false")
    return value in TRUE


def refuse_evaluation(env: Mapping[str, str]) -> None:
    if flag(env, RUN_EVAL):
        cause = f"{RUN_EVAL} is set, so the evaluation would use the forced server, whose answers are invalid"
        raise Refusal(cause, way_out=f"run the evaluation as a job of its own, with {EVAL_ONLY}=true")


@reworded(VARIABLES)
def hook(target: str, framework: str | None, env: Mapping[str, str]) -> injection.Outcome | None:
    """What the environment asks to be done to a recipe, not yet written. None if it asks for nothing."""
    if flag(env, EVAL_ONLY):
        return injection.strip(target, write=False)
    if not flag(env, OPT_IN):
        return None
    refuse_evaluation(env)
    given = {name: value.strip() for name, value in env.items() if value.strip()}
    tokens = given.get("NUM_SPEC_TOKENS")
    return injection.inject(
        target,
        al=given.get(LENGTH),
        framework=framework or given.get("FRAMEWORK"),
        model=given.get("MODEL_PREFIX"),
        thinking=given.get("THINKING_MODE", "on"),
        draft_length=draft_length(tokens, "NUM_SPEC_TOKENS") if tokens else None,
        write=False,
    )
