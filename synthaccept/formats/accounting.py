"""Accounts for every mention of a switch, so that none goes unnoticed in a form that no format reads.

A format claims the places from which its workers got their switches, and those that it can show to have no effect.
A mention that is not claimed, and whose value does not mean off, is an unread switch. So a format that overlooks
something errs towards a refusal.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import mentions
from synthaccept.formats.mentions import DataMention, Mention, hyphenated
from synthaccept.model import Remark, SettingKey, Worker
from synthaccept.text import ignores
from synthaccept.text.data import DataPath
from synthaccept.text.lines import LINE_BREAK, LineIndex
from synthaccept.text.splice import Span
from synthaccept.text.textfile import BOM
from synthaccept.text.yamltree import Tree

RULE_NAME = "unread-switch"
REMOVE_OR_EXCUSE = f"remove it there; or, if it forces no server, mark its line `# synthaccept: ignore[{RULE_NAME}]`"


class Claim(NamedTuple):
    """A part of some data whose mentions are accounted for."""

    path: DataPath
    """It covers the key at the end of the path, and all that stands below it."""
    setting: SettingKey | None = None
    """The setting that a worker reads there, of which alone the names are covered. None for a part that is dormant."""
    span: Span | None = None
    """The part of the string at the path that it covers, if not all."""

    def covers(self, found: DataMention) -> bool:
        if self.span and not self.span.start <= found.mention.offset < self.span.end:
            return False
        if self.setting is None:
            return True
        names = re.split(r"[ .]", hyphenated(" ".join(self.setting)))  # a dotted flag holds several
        return hyphenated(found.mention.name) in names


FindClaims = Callable[[], Iterable[Claim]]


class Accounting(NamedTuple):
    """The mentions that nothing has claimed."""

    unread: list[Remark]
    """Those that may force a server."""
    turning_off: list[Remark]
    """Those that unset a switch's variable, or give it a value that means off. They may undo an injection."""

    def plus(self, other: Accounting) -> Accounting:
        return Accounting(self.unread + other.unread, self.turning_off + other.turning_off)


def switch_settings(worker: Worker, injectors: Sequence[Injector]) -> list[SettingKey]:
    """Return the settings of a worker that were read as parts of a switch, whether or not they are in force."""
    keys: list[SettingKey] = []
    try:
        own_injector = registry.injector_of(worker)
        switch = own_injector.switch(worker)
        keys += [change.key for change in own_injector.strip(worker, {})]
    except Refusal:  # a worker that cannot be read accounts for nothing
        return []

    if switch:
        keys += switch.keys
    for injector in injectors:
        keys += [("env", name) for name in injector.variables if name in worker.env]
    return list(dict.fromkeys(keys))


def of_data(
    data: Any,
    locate: Callable[[DataMention], Place],
    injectors: Sequence[Injector],
    claims: FindClaims = lambda: (),
) -> Accounting:
    """Account for some data. Its claims are worked out only if it has a mention."""
    all_found = list(mentions.in_data(data, injectors))
    if not all_found:
        return Accounting([], [])

    claims_by_path: dict[DataPath, set[Claim]] = {}
    for claim in claims():
        claims_by_path.setdefault(claim.path, set()).add(claim)

    unclaimed = []
    for found in all_found:
        if not _is_claimed(found, claims_by_path):
            unclaimed.append((found.mention, locate(found)))
    return _sorted_out(unclaimed)


def of_tree(tree: Tree, injectors: Sequence[Injector], claims: FindClaims = lambda: ()) -> Accounting:
    if not mentions.may_be_in(tree.text, injectors):
        return Accounting([], [])

    def locate(found: DataMention) -> Place:
        if found.is_key:
            return tree.locate(found.path)
        return tree.locate_within(found.path, found.mention.offset)

    accounting = of_data(tree.data, locate, injectors, claims)
    return accounting._replace(unread=not_excused(accounting.unread, tree.text))


def of_text(text: str, file: str, claims: Sequence[Claim] = ()) -> Accounting:
    """Account for a file that is not YAML, such as a script or a Dockerfile. Each claim has a span of its text."""
    text = text.removeprefix(BOM)
    lines = LineIndex(text, file)
    located = []
    for mention in _mentions_in_file(text):
        if not any(claim.covers(DataMention((), False, mention)) for claim in claims):
            located.append((mention, lines.place(mention.offset)))
    accounting = _sorted_out(located)
    return accounting._replace(unread=not_excused(accounting.unread, text))


def of_files(paths: Iterable[str]) -> Accounting:
    total = Accounting([], [])
    for path in dict.fromkeys(paths):
        total = total.plus(of_text(files.read(path), path))
    return total


def not_excused(unread: list[Remark], text: str) -> list[Remark]:
    """Return the unread switches of a text, without those that a comment in it excuses."""
    if not unread:
        return []
    excused = ignores.excused_rules(re.split(LINE_BREAK, text))
    return [remark for remark in unread if RULE_NAME not in excused.get(remark.place.line, ())]


def refuse_unread(unread: Sequence[Remark], way_out: str = REMOVE_OR_EXCUSE) -> None:
    if unread:
        raise Refusal(unread[0].text, unread[0].place, way_out)


@functools.lru_cache(maxsize=8)
def _mentions_in_file(text: str) -> list[Mention]:
    """Many scripts source the same library, which is then searched only once."""
    return mentions.in_text(text, registry.every())


def _is_claimed(found: DataMention, claims_by_path: dict[DataPath, set[Claim]]) -> bool:
    for length in range(len(found.path) + 1):
        if any(claim.covers(found) for claim in claims_by_path.get(found.path[:length], ())):
            return True
    return False


def _sorted_out(unclaimed: list[tuple[Mention, Place]]) -> Accounting:
    """Return the accounting of some mentions. Of the unread ones on a line, the first stands for all."""
    unread: dict[tuple[str, int], Remark] = {}
    turning_off = []
    for mention, place in unclaimed:
        if mention.may_force:
            remark = Remark(f"{mention.name} stands where it is not read as a worker's switch", place)
            unread.setdefault((place.file, place.line), remark)
        else:
            turning_off.append(Remark(f"{mention.name} is turned off here, which may undo the forcing", place))
    return Accounting(list(unread.values()), turning_off)
