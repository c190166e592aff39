"""Leads from a path in a container to the file on the host, through bind mounts as Docker and Compose spell them."""

from __future__ import annotations

import os


class Mounts:
    def __init__(self, working_folder: str, host_folder: str = "") -> None:
        """A relative path starts from `working_folder` in the container, and from `host_folder` on the host."""
        self._working_folder = os.path.join("/", working_folder)
        self._host_folder = host_folder
        self._sources: dict[str, str] = {}  # by the target

    def add(self, source: str, target: str) -> None:
        self._sources[target.rstrip("/")] = os.path.join(self._host_folder, os.path.expanduser(source))

    def add_volume(self, volume: str) -> None:
        """Add `SOURCE:TARGET[:MODE]`, unless its source is the name of a volume and not a path."""
        source, _, rest = volume.partition(":")
        target, _, _mode = rest.partition(":")
        if target and source.startswith((".", "/", "~")):
            self.add(source, target)

    def on_host(self, file: str) -> str | None:
        """Return the host's path for a file in the container, or None if it is not mounted from there."""
        file = os.path.normpath(os.path.join(self._working_folder, file))
        for target in sorted(self._sources, key=len, reverse=True):  # a mount within another hides that part of it
            if file == target or file.startswith(f"{target}/"):
                return os.path.normpath(self._sources[target] + file.removeprefix(target))
        return None
