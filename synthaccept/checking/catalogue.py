"""The rules of `check`. Each is a small function over one kind of subject; docs/check.md explains them."""

from __future__ import annotations

from collections.abc import Iterator

from synthaccept.checking.rules import baselines, engines, lengths, switches
from synthaccept.checking.subjects import CHECKS, Hit, Unknown

__all__ = ["RULES", "baselines", "engines", "lengths", "run", "switches"]

RULES = {
    "al-out-of-range": ("error", "An acceptance length that the worker's draft length cannot hold"),
    "al-not-reference": ("error", "An acceptance length that is not the curve's cell"),
    "incomplete-switch": ("error", "Half a switch, a bare number in an environment, or a length without the opt-in"),
    "nothing-to-force": ("error", "An opt-in or switch where no worker speculates"),
    "shadowed-switch": ("error", "A switch that another setting overrides"),
    "forced-accuracy": ("error", "A switch on an accuracy benchmark or an evaluation recipe"),
    "unsupported-engine": ("error", "A release, method or adaptive mode that ignores or alters the switch"),
    "baseline-drift": ("error", "A baseline that differs in more than acceptance, or is itself forced"),
    "missing-baseline": ("warning", "A forced key with no -nosynthetic twin"),
    "partial-opt-in": ("warning", "A forced key with some speculative cells left real"),
    "missing-changelog": ("warning", "A forced key with no changelog entry for it or its twin"),
    "mapping-not-json": ("warning", "A mapping that reaches the engine as something other than JSON"),
    "placeholder": ("warning", "An unfilled <VALUE> in a speculative worker"),
    "thinking-mode": ("warning", "A server whose thinking mode is not that of its reference value"),
    "baked-in": ("off", "Any switch in a committed recipe"),
    "invalid-yaml": ("error", "A file that cannot be read as YAML"),
    "invalid-config": ("error", "A recipe, manifest, master config, curve or plan that cannot be resolved"),
}
"""Each rule's default severity and summary."""


def run(subject: object) -> Iterator[tuple[str, Hit | Unknown]]:
    return ((name, result) for name, check in CHECKS.get(type(subject), ()) for result in check(subject))
