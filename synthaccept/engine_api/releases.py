"""An engine's release, as read from the tag of its image."""

from __future__ import annotations

import math
import re


class Release(tuple[float, ...]):
    """Major, minor, patch and release candidate. Importing `packaging` would take a tenth of an inject's time."""

    def __str__(self) -> str:
        return "{}.{}.{}".format(*self) + ("" if self[3] == math.inf else f"rc{self[3]}")


def version(text: str) -> Release:
    final, _, candidate = text.partition("rc")
    return Release([*map(int, final.split(".")), int(candidate) if candidate else math.inf])


def release(image: str | None, repository: str) -> Release | None:
    """The release in the tag of an official image. Nightlies, forks and aliases have none."""
    tag = r"v?(\d{1,4}\.\d{1,4}\.\d{1,4}(?:rc\d{1,4})?)(?:\.(?:post)?\d+)?(?:-(?!.*(?:dev|nightly)).*)?"
    found = re.fullmatch(rf"(?:.*[/#])?(?:{repository}):{tag}", (image or "").partition("@sha256")[0])
    return version(found[1]) if found else None
