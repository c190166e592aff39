"""A job with an unfilled placeholder fails, and only after its wait in the queue."""

from __future__ import annotations

import re

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedWorker
from synthaccept.model import Worker

RULE = Rule(
    number=13,
    name="placeholder",
    severity="warning",
    summary="An unfilled <VALUE> in a speculative worker",
)

PLACEHOLDER = r"<[A-Z][A-Z0-9_]*>"


@RULE.on(CheckedWorker)
def speculating_worker(checked: CheckedWorker) -> RuleOutput:
    if checked.speculation:
        yield from unfilled_values(checked.worker)


def unfilled_values(worker: Worker) -> list[Hit]:
    hits = []
    for section, settings in (("args", worker.args), ("env", worker.env)):
        if "<" not in str(settings):  # which saves searching each value
            continue
        for name, value in settings.items():
            match = re.search(PLACEHOLDER, str(value))
            if match:
                message = f"{name} still holds the placeholder {match[0]}; fill it in"
                hits.append(Hit(worker.locate((section, name)), message))
    return hits
