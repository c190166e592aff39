"""The records of a script's forced servers. A switch that was typed in has no comment, and needs none."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Mapping
from typing import Any

from synthaccept.errors import Refusal
from synthaccept.formats.record import InjectionRecord
from synthaccept.formats.scripts.variants import StartGroup, drafting_of

BY_HAND = "the script"
"""The source of a length that was typed in."""


def inferred(groups: Mapping[str, StartGroup]) -> dict[str, InjectionRecord]:
    """Return a record for each forced server whose evaluation path shows the real settings that its switch replaces."""
    real_settings: dict[Hashable, dict[str, Any]] = {}
    for group in groups.values():
        server = group.first.server
        with contextlib.suppress(Refusal):  # a worker that cannot be read is reported as such
            if group.first.accuracy and not server.injector.switch(server.worker):
                real_settings[drafting_of(server)] = server.injector.overwritten(server.worker)

    records = {}
    for label, group in groups.items():
        server = group.first.server
        with contextlib.suppress(Refusal):
            switch = server.injector.switch(server.worker)
            if switch and switch.length and drafting_of(server) in real_settings:
                records[label] = InjectionRecord(float(switch.length), BY_HAND, real_settings[drafting_of(server)])
    return records
