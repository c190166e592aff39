"""Finds the policy, which says which jobs `hook` and `exec` force."""

from __future__ import annotations

from synthaccept import files
from synthaccept.curves.loading import BUNDLED
from synthaccept.workspace import settings


def policy_in_force(option: str | None, *folders: str) -> str:
    """Return the policy that the option names, or else that of the first of these folders that has settings."""
    if option:
        return option

    path = settings.nearest_file(*folders)
    if path is None or settings.AGENTIC_POLICY not in files.read(path):  # a fault in other settings stops no job
        return settings.OPT_IN_POLICY
    # The repository's own curves are not loaded, since a fault in them must not stop a job that needs no curve.
    return settings.load(path, BUNDLED).policy
