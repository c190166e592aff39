"""Force, check and verify the acceptance length in speculative-decoding benchmarks.

The names in `__all__` are the public API. Each is imported on first use, to keep the commands quick to start.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synthaccept.checking.run import check
    from synthaccept.engine_api.injector import Injector
    from synthaccept.errors import Refusal
    from synthaccept.evidence.verification import verify
    from synthaccept.forcing.edit import Outcome, inject, lookup, strip
    from synthaccept.forcing.pair import pair
    from synthaccept.model import Change, Drafting, Speculation, Switch, Worker

__all__ = [
    "Change",
    "Drafting",
    "Injector",
    "Outcome",
    "Refusal",
    "Speculation",
    "Switch",
    "Worker",
    "check",
    "inject",
    "lookup",
    "pair",
    "strip",
    "verify",
]

_HOMES = {
    "check": "checking.run",
    "Refusal": "errors",
    "verify": "evidence.verification",
    **dict.fromkeys(("Outcome", "inject", "lookup", "strip"), "forcing.edit"),
    "Injector": "engine_api.injector",
    **dict.fromkeys(("Change", "Drafting", "Speculation", "Switch", "Worker"), "model"),
    "pair": "forcing.pair",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'synthaccept' has no attribute {name!r}")
    return getattr(importlib.import_module(f"synthaccept.{_HOMES[name]}"), name)
