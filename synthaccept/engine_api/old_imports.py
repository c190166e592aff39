"""Keeps the plug-in engines of the first release working.

That release exported no types for limits or evidence, so its plug-ins had to import them from private modules.
"""

from __future__ import annotations

import sys
from types import ModuleType

from synthaccept import model
from synthaccept.engine_api import counts, injector, releases

OLD_NAMES: dict[str, dict[str, object]] = {
    "synthaccept.counts": {
        "Counts": counts.Counts,
        "Run": counts.ServerSetup,
        "Sample": counts.Sample,
        "by_index": counts.by_index,
        "total": counts.total,
    },
    "synthaccept.injector": {
        "Injector": injector.Injector,
        "Release": releases.Release,
        "mapping": injector.mapping_argument,
        "release": releases.image_release,
        "valued": injector.switch_with_length,
        "version": releases.parse_release,
    },
    "synthaccept.model": {"Key": model.SettingKey},
}


def provide() -> None:
    """Make each old name importable from its old module."""
    for module_name, names in OLD_NAMES.items():
        module = sys.modules.setdefault(module_name, ModuleType(module_name))
        for name, value in names.items():
            setattr(module, name, value)
