"""The variables with which InferenceX's launchers ask for forcing.

`hook` and `exec` find them in their environment. `check`, `pair` and `sweep plan` find them in a master config's cell,
from which the launcher exports them. All five read them here, so that they agree.
"""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from synthaccept import values
from synthaccept.errors import Refusal
from synthaccept.model import EVAL_ONLY, RUN_EVAL

OPT_IN = "SYNTHETIC_ACCEPTANCE"
LENGTH = "SYNTHETIC_ACCEPTANCE_LENGTH"
MODEL_PREFIX = "MODEL_PREFIX"
THINKING_MODE = "THINKING_MODE"
FRAMEWORK = "FRAMEWORK"
DRAFT_LENGTH = "NUM_SPEC_TOKENS"
IS_AGENTIC = "IS_AGENTIC"
SPEC_DECODING = "SPEC_DECODING"
AL_GATE = "AL_GATE"


class LaunchSettings:
    """What a launcher's variables ask for. An empty variable counts as unset.

    A variable is read only when it is asked for, so an unreadable one stops only the commands that use it.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def text(self, name: str) -> str | None:
        """Return a variable's text without the spaces around it, or None if it is unset."""
        return self._variables.get(name, "").strip() or None

    def flag(self, name: str) -> bool:
        """Return whether a variable is true. Unset is false."""
        text = (self.text(name) or "").lower()
        if text not in values.TRUE + values.FALSE:
            cause = f"{name} is {self._variables[name]!r}, which is neither true nor false"
            raise Refusal(cause, way_out="set it to true or false")
        return text in values.TRUE

    @property
    def opted_in(self) -> bool:
        return self.flag(OPT_IN)

    @property
    def opted_out(self) -> bool:
        """Whether the opt-in is set to false, and not merely unset."""
        return self.text(OPT_IN) is not None and not self.opted_in

    @property
    def eval_only(self) -> bool:
        """Whether the job is an accuracy evaluation and nothing else, so that it must run real."""
        return self.flag(EVAL_ONLY)

    @property
    def run_eval(self) -> bool:
        """Whether an accuracy evaluation follows the benchmark, on the same server."""
        return self.flag(RUN_EVAL)

    @property
    def length(self) -> Decimal | None:
        text = self.text(LENGTH)
        if text is None:
            return None
        return values.acceptance_length(text)

    @property
    def draft_length(self) -> int | None:
        """The launcher's word for k. It stands in where the worker states none, and must not contradict one."""
        text = self.text(DRAFT_LENGTH)
        if text is None:
            return None
        return values.draft_length(text, DRAFT_LENGTH)

    @property
    def thinking(self) -> str | None:
        text = self.text(THINKING_MODE)
        if text is None:
            return None
        return values.thinking_mode(text)

    @property
    def model(self) -> str | None:
        return self.text(MODEL_PREFIX)

    @property
    def framework(self) -> str | None:
        return self.text(FRAMEWORK)

    def refuse_shared_evaluation(self) -> None:
        """Refuse to force a server that an evaluation will use too."""
        if self.run_eval:
            cause = f"{RUN_EVAL} is set, so the evaluation would use the forced server, whose answers are invalid"
            raise Refusal(cause, way_out=f"run the evaluation as a job of its own, with {EVAL_ONLY}=true")
