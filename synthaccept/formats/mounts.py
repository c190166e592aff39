"""Leads from a path in a container to the file on the host, through bind mounts as Docker and Compose spell them."""

from __future__ import annotations

import os
from collections.abc import Mapping


def split_volume(volume: str) -> tuple[str, str]:
    """Return the source and the target of `SOURCE:TARGET[:MODE]`."""
    source, _, rest = volume.partition(":")
    target, _, _mode = rest.partition(":")
    return source, target


def on_host(file: str, sources: Mapping[str, str]) -> str | None:
    """Return the host's path for a file in a container. `sources` holds each mount's source, by its target."""
    file = os.path.normpath(file)
    for target in sorted(sources, key=len, reverse=True):  # a mount within another hides that part of it
        folder = target.rstrip("/")
        if target and (file == folder or file.startswith(f"{folder}/")):
            return sources[target] + file.removeprefix(folder)
    return None
