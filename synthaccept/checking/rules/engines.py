"""Rules about what the engine will make of a worker's settings."""

from __future__ import annotations

import json
import re
from decimal import Decimal

from synthaccept.checking.subjects import Claim, Hit, Results, Site, Unknown, WorkerFix, rule
from synthaccept.errors import Refusal
from synthaccept.forcing.decision import mangled
from synthaccept.model import Change, Worker


@rule("unsupported-engine", Claim)
def limits(claim: Claim) -> Results:
    worker = claim.site.worker
    try:
        length = claim.length or claim.cells()[0].length
    except Refusal:
        length = Decimal(2)
    for limit in claim.site.injector.limits(worker, length):
        if limit.effect == "unknown":
            yield Unknown(worker.locate(limit.key), limit.message)
        else:
            yield Hit(worker.locate(limit.key), limit.message, mild=limit.inferred or limit.effect == "warn")


@rule("mapping-not-json", Site)
def mapping_not_json(site: Site) -> Results:
    if site.speculation and site.injector.takes_json and (message := mangled(site.worker, site.speculation)):
        key = site.speculation.key[:2]
        text = json.dumps(site.worker.args[key[1]], default=str)
        fix = WorkerFix(site.variant.label(site.worker), [Change(key, text)])
        yield Hit(site.worker.locate(key), message, (fix,))


@rule("placeholder", Site)
def placeholder(site: Site) -> Results:
    if site.speculation:
        yield from placeholders(site.worker)


def placeholders(worker: Worker) -> Results:
    for part, settings in (("args", worker.args), ("env", worker.env)):
        for name, value in settings.items() if "<" in str(settings) else ():
            if found := re.search(r"<[A-Z][A-Z0-9_]*>", str(value)):
                yield Hit(worker.locate((part, name)), f"{name} still holds the placeholder {found[0]}; fill it in")
