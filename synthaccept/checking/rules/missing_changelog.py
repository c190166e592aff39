"""InferenceX sweeps only the keys that its changelog names."""

from __future__ import annotations

import os

from synthaccept import files
from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedKey
from synthaccept.formats.inferencex import changelog
from synthaccept.formats.inferencex.master import TWIN_SUFFIX

RULE = Rule(
    number=11,
    name="missing-changelog",
    severity="warning",
    summary="A forced key with no changelog entry for it or its twin",
)


@RULE.on(CheckedKey)
def is_not_in_the_changelog(checked: CheckedKey) -> RuleOutput:
    if not checked.is_forced:
        return
    path = files.nearest(os.path.dirname(checked.tree.file), changelog.FILE_NAME)
    if path is None:
        return

    if not changelog.named(checked.repository.tree(path), (checked.key, checked.key + TWIN_SUFFIX)):
        problem = f"{changelog.FILE_NAME} names neither this key nor its twin, so no sweep runs"
        yield Hit(checked.place, f"{problem}; `synthaccept pair` adds both")
