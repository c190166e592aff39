"""Acceptance differs by thinking mode, so the server's mode must be that of its reference value."""

from __future__ import annotations

import re

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import ForcedWorker

RULE = Rule(
    number=14,
    name="thinking-mode",
    severity="warning",
    summary="A server whose thinking mode is not that of its reference value",
)

THINKING_SETTING = r"(?i)(default|enable)[-_]thinking"
"""Such as Dynamo's `dyn-default-thinking-mode` and SGLang's `SGLANG_DEFAULT_THINKING`."""
CONTRARY_VALUES = {"on": ("0", "false", "disabled", "off"), "off": ("1", "true", "enabled", "on")}


@RULE.on(ForcedWorker)
def contrary_setting(forced: ForcedWorker) -> RuleOutput:
    worker = forced.checked.worker
    for section, settings in (("env", worker.env), ("args", worker.args)):
        for name, value in settings.items():
            if re.search(THINKING_SETTING, name) and str(value).lower() in CONTRARY_VALUES[forced.thinking]:
                problem = f"{name} is {value}, but the reference value is for thinking {forced.thinking}"
                yield Hit(worker.locate((section, name)), f"{problem}; make sure that the client asks for that mode")
