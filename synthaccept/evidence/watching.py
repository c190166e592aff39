"""Follows the evidence of a job that still runs. Each look reads only what is new."""

from __future__ import annotations

import contextlib
import io
import os
from pathlib import Path

from synthaccept.engine_api.counts import ServerSetup
from synthaccept.errors import Refusal
from synthaccept.evidence import evidence_file, folders
from synthaccept.evidence.evidence_file import EvidenceFile
from synthaccept.evidence.reading import Reading


class _FollowedFile:
    def __init__(self, path: str, setup: ServerSetup) -> None:
        self.evidence = EvidenceFile(path, setup)
        self._setup = setup
        self._bytes_read = 0
        self._version: tuple[int, int] | None = None

    def catch_up(self, path: str, status: os.stat_result) -> None:
        version = (status.st_size, status.st_mtime_ns)
        if version == self._version:
            return

        if not self.evidence.is_appended_to or status.st_size < self._bytes_read:
            self.evidence = EvidenceFile(path, self._setup)
            self._bytes_read = 0
        with io.BufferedReader(io.FileIO(path), evidence_file.HEAD_BYTES) as file:
            file.seek(self._bytes_read)
            self.evidence.read(file)
            if self.evidence.is_appended_to:
                self._bytes_read = file.tell()
        self._version = version


class FolderWatch:
    def __init__(self, folder: Path, given: ServerSetup) -> None:
        self._folder = folder
        self._given = given
        self._setup: ServerSetup | None = None
        self._files: dict[int, _FollowedFile] = {}
        """By inode, so that a log that is moved aside when its worker is relaunched is not read again."""

    def readings(self) -> list[Reading]:
        """Return the readings so far. A file that is missing or half written is left for the next look."""
        try:
            paths = folders.evidence(str(self._folder))
        except OSError:
            return []
        if not paths:
            return []
        if self._setup is None:
            self._setup = folders.setup_from_recipe(self._folder, self._given)

        present = {}
        for path in paths:
            with contextlib.suppress(OSError, Refusal):
                status = os.stat(path)
                followed = self._files.get(status.st_ino) or _FollowedFile(path, self._setup)
                present[status.st_ino] = followed
                followed.catch_up(path, status)
        self._files = present

        readings = []
        for followed in present.values():
            readings += followed.evidence.readings()
        return readings
