"""An engine's release, as read from the tag of its image."""

from __future__ import annotations

import math
import re

REGISTRY_PATTERN = r"(?:.*[/#])?"
"""Matches whatever stands before the repository's name, such as `docker://`, `nvcr.io/` or `nvcr.io#`."""
RELEASE_PATTERN = r"v?(?P<release>\d{1,4}\.\d{1,4}\.\d{1,4}(?:rc\d{1,4})?)"
"""Matches a release at the start of a tag, such as `v0.20.0` or `1.3.0rc15`."""
REBUILD_PATTERN = r"(?:\.(?:post)?\d+)?"
"""Matches the number of a rebuild, such as `.post1` or `.1`, if there is one."""
FLAVOUR_PATTERN = r"(?:-(?!.*(?:dev|nightly)).*)?"
"""Matches an ending such as `-ubuntu2404`, if there is one, unless it marks a development build or a nightly."""

FINAL = math.inf
"""The candidate number of a final release, which comes after all of its candidates."""


class Release(tuple[float, ...]):
    """The major, minor, patch and candidate numbers of a release.

    It stands in for `packaging.version.Version`, whose import would take a tenth of the time of an `inject`.
    """

    def __str__(self) -> str:
        major, minor, patch, candidate = self
        if candidate == FINAL:
            return f"{major}.{minor}.{patch}"
        return f"{major}.{minor}.{patch}rc{candidate}"

    def is_before(self, other: str) -> bool:
        """Return whether this release is older than the one that `other` spells."""
        return self < parse_release(other)


def parse_release(text: str) -> Release:
    """Return the release that a text such as `0.20.0` or `1.3.0rc15` spells."""
    numbers, _, candidate = text.partition("rc")
    major, minor, patch = numbers.split(".")
    return Release((int(major), int(minor), int(patch), int(candidate) if candidate else FINAL))


def image_release(image: str | None, repository: str) -> Release | None:
    """Return the release in the tag of an official image, which is one whose name the pattern `repository` matches.

    Nightlies, forks and aliases have no release that can be read, and give None.
    """
    if not image:
        return None

    tagged_name, _, _ = image.partition("@sha256")
    pattern = f"{REGISTRY_PATTERN}(?:{repository}):{RELEASE_PATTERN}{REBUILD_PATTERN}{FLAVOUR_PATTERN}"
    match = re.fullmatch(pattern, tagged_name)
    if not match:
        return None
    return parse_release(match["release"])
