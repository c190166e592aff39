"""Rules about a forced key and its `-nosynthetic` twin."""

from __future__ import annotations

from synthaccept.checking.subjects import Hit, MasterCell, MasterKey, Results, Unknown, rule
from synthaccept.formats.inferencex import changelog, master
from synthaccept.formats.inferencex.master import TWIN
from synthaccept.model import OPT_IN
from synthaccept.text import data
from synthaccept.workspace.settings import nearest


@rule("baseline-drift", MasterKey)
def drift(subject: MasterKey) -> Results:
    tree, original = subject.tree, subject.key.removesuffix(TWIN)
    if original == subject.key:
        return
    if original not in tree.data:
        yield Unknown(subject.place, "the baseline has no forced key to be compared with")
        return
    expected, actual = (master.without_acceptance(tree.data, key) for key in (original, subject.key))
    for path in data.differences(expected, actual):
        values = [repr(data.get(entry, *path))[:80] for entry in (actual, expected)]
        message = f"{path[-1] if path else 'the entry'} is {values[0]} here, but {values[1]} in {original}"
        yield Hit(tree.locate((subject.key, *path)), f"{message}; refresh the twin with `synthaccept pair`")


@rule("baseline-drift", MasterCell)
def forced_baseline(subject: MasterCell) -> Results:
    if str(subject.cell.path[0]).endswith(TWIN):
        if subject.cell.opted_in:
            yield Hit(subject.place(OPT_IN), "a baseline must not opt in; remove the setting")
        for item in subject.cell.engine_switches:
            yield Hit(subject.place(item.name), f"a baseline must not set {item.name}; remove it from both keys")
        for place in subject.launch.switches() if subject.launch else ():
            yield Hit(subject.place(master.RECIPE), f"this baseline's recipe is itself forced, at {place}; strip it")


@rule("missing-baseline", MasterKey)
def missing_baseline(subject: MasterKey) -> Results:
    if subject.forced and subject.key + TWIN not in subject.tree.data:
        yield Hit(subject.place, f"this key is forced, but has no {TWIN} twin; make one with `synthaccept pair`")


@rule("partial-opt-in", MasterKey)
def partial_opt_in(subject: MasterKey) -> Results:
    for cell in subject.cells if subject.forced else ():
        if cell.speculative and not cell.opted_in:
            message = "this cell runs real while others of its key are forced; opt it in with `synthaccept pair`"
            yield Hit(subject.tree.locate(cell.path), message)


@rule("missing-changelog", MasterKey)
def missing_changelog(subject: MasterKey) -> Results:
    path = nearest(f"{subject.tree.file}/..", master.CHANGELOG) if subject.forced else None
    if path and not changelog.named(subject.repository.tree(path), (subject.key, subject.key + TWIN)):
        message = (
            f"{master.CHANGELOG} names neither this key nor its twin, so no sweep runs; `synthaccept pair` adds both"
        )
        yield Hit(subject.place, message)
