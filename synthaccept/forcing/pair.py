"""`pair`: opts a master key in, and writes its `-nosynthetic` twin and changelog entry."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from synthaccept import values
from synthaccept.errors import Refusal, reworded
from synthaccept.files import Target
from synthaccept.forcing.decision import Decision, Request
from synthaccept.forcing.edit import Outcome
from synthaccept.formats.inferencex import changelog, master
from synthaccept.formats.inferencex.master import RECIPE, SETTINGS, TWIN
from synthaccept.model import LENGTH, OPT_IN, RUN_EVAL
from synthaccept.text import data, splice, yamledit
from synthaccept.text.data import get, list_at
from synthaccept.text.splice import Splice
from synthaccept.text.yamlstyle import Layout, flow
from synthaccept.text.yamltree import ALIAS, Node, Tree
from synthaccept.values import Number
from synthaccept.workspace import settings
from synthaccept.workspace.repository import Repository

OWN_WORDS = {
    ", or pass --force": "",
    "--framework, or leave it out": "the key's framework",
    "--model": "the key's model-prefix",
    "--reference": f"`reference` in {settings.NAME}",
}


@reworded(OWN_WORDS)
def pair(
    master_config: Target, key: str, *, al: Number | None = None, pr_link: str = "XXX", write: bool = True
) -> Outcome:
    """Force every speculative cell of a key, to `al` or to its reference value, and give the key its baseline."""
    path, repository = os.fspath(master_config), Repository()
    tree = repository.tree(path)
    cells = _speculative_cells(tree, key)
    given = None if al is None else values.acceptance_length(al)
    wanted, decision, lengths = data.copied(tree.data), Decision(), set()
    for cell in cells:
        length = _length(repository, tree, cell, given, decision)
        _opt_in(wanted, cell, length)
        lengths.add(length)
    wanted[key + TWIN] = master.without_acceptance(wanted, key)
    copied = tree if get(tree.data, key + TWIN) == wanted[key + TWIN] else _with_twin_copied(tree, key)
    marks: yamledit.Marks = {}
    edited = yamledit.rewrite(copied, wanted, marks)
    for _, shared in list(marks)[:1] if tree.anchors else ():
        decision.messages.append(
            f"warning: {edited.locate(shared)}: this was shared through an anchor, and is now a copy"
        )
    before, after = {path: tree.source}, {path: edited.source}
    if log := settings.nearest(os.path.dirname(path), master.CHANGELOG):
        log_tree, keys = repository.tree(log if os.path.isabs(path) else os.path.relpath(log)), (key, key + TWIN)
        if before != after or len(changelog.named(log_tree, keys)) < 2:
            forced = ", ".join(map(values.plain, sorted(lengths)))
            description = f"Force the acceptance length to {forced}, beside a baseline at real acceptance"
            before[log_tree.file] = log_tree.source
            after[log_tree.file] = changelog.appended(log_tree, keys, description, pr_link)
    outcome = Outcome(decision.settings, list(dict.fromkeys(decision.messages)), before, after)
    if write:
        outcome.write()
    return outcome


def _speculative_cells(tree: Tree, key: str) -> list[master.Cell]:
    master.entry(tree, key)
    place, cells = tree.locate((key,)), master.cells(tree.data, key)
    if key.endswith(TWIN):
        raise Refusal(f"{key} is a baseline", place, f"pair {key.removesuffix(TWIN)} instead")
    if not all(cell.multi_node for cell in cells):
        cause = f"{key} is a single-node key, whose cells take no settings"
        raise Refusal(cause, place, "start the server in its script through `synthaccept exec`")
    for fault in (fault for cell in cells for fault in cell.malformed(tree)):
        raise fault
    if not any(cell.speculative for cell in cells):
        raise Refusal(f"no cell of {key} has spec-decoding, so there is nothing to force", place, "choose another key")
    return [cell for cell in cells if cell.speculative]


def _length(
    repository: Repository, tree: Tree, cell: master.Cell, given: Decimal | None, decision: Decision
) -> Decimal:
    item, config = cell.item(RECIPE), repository.settings(tree.file)
    place, launch = tree.locate(item.path if item else cell.path), repository.launch(tree, item)
    for own in cell.engine_switches:
        raise Refusal(
            f"the cell sets {own.name}, which would force its baseline too", tree.locate(own.path), "remove it"
        )
    if values.is_true(cell.value(RUN_EVAL)):
        cause = f"the cell sets {RUN_EVAL}, so the evaluation would use the forced server"
        raise Refusal(cause, place, "run the evaluation as a job of its own")
    if launch is None:
        if given is None:
            way_out = f"give the value with --al, or list the recipe's folder in {settings.NAME}"
            raise Refusal("cannot find the cell's recipe, so its draft length is unknown", place, way_out)
        decision.messages.append(f"warning: {place}: cannot find the cell's recipe, so the value is unchecked")
        return given
    for switch in launch.switches():
        raise Refusal(
            "the recipe is itself forced, so it cannot be a baseline", switch, "run `synthaccept strip` on it"
        )
    start = len(decision.settings)
    request = Request(config.curves, given, None, cell.thinking(config.thinking), master.framework(tree, cell))
    if stated := cell.value("NUM_SPEC_TOKENS"):
        request = request._replace(draft_length=values.draft_length(stated, "NUM_SPEC_TOKENS"))
    for variant in launch.variants:
        decision.force(variant._replace(models=master.models(tree, cell, variant)), request)
    found = {setting.acceptance_length for setting in decision.settings[start:]}
    if len(found) != 1:
        cause = "the cell's variants need different lengths" if found else "no worker speculates in the cell's recipe"
        raise Refusal(cause, place, "give the cell a selector for one speculative variant")
    return Decimal(str(found.pop()))


def _opt_in(content: Any, cell: master.Cell, length: Decimal) -> None:
    recipe = cell.item(RECIPE)
    role = next(role for role in master.ROLES if role in cell.content)
    home = recipe.path[:-1] if recipe else (*cell.path, role, SETTINGS)
    new = []
    for name, value in ((OPT_IN, "true"), (LENGTH, values.plain(length))):
        present = [item for item in cell.items if item.name == name]
        new += [] if present else [f"{name}={value}"]
        for item in present:
            if item.value != value and (name == OPT_IN or values.number(item.value) != length):
                data.put(content, item.path, f"{name}={value}")
    if new:
        items = list_at(content, *home)
        at = recipe.path[-1] if recipe else len(items)
        data.put(content, home, [*items[:at], *new, *items[at:]])


def _anchored(node: Node, text: str) -> Iterator[re.Match[str]]:
    if found := re.compile(r"&[\w-]+ ?").match(text, node.start):
        yield found
    for child in node.children if node.kind != ALIAS else ():
        yield from _anchored(child, text)


def _with_twin_copied(tree: Tree, key: str) -> Tree:
    """The key's own text, comments included, under the twin's name. Anchors stay with the original."""
    layout, entries = Layout(tree.text), tree.entries(tree.root)
    _, name, node = entries[key]
    end = layout.line_end(node.end)
    anchors = {Splice(found.start() - name.end, found.end() - name.end) for found in _anchored(node, tree.text)}
    text = flow(key + TWIN) + splice.apply(tree.text[name.end : end], anchors)
    if key + TWIN in entries:
        _, old_name, old = entries[key + TWIN]
        edit = Splice(old_name.start, layout.line_end(old.end), text)
    else:
        edit = Splice(end, end, layout.newline * 2 + " " * layout.column(name.start) + text)
    try:
        return Tree(tree.bom + splice.apply(tree.text, [edit]), tree.file)
    except Refusal as error:
        way_out = "write the master config as a block mapping, and keep anchors out of the twin"
        raise Refusal("cannot write the twin beside this key", tree.place(name.start), way_out) from error
