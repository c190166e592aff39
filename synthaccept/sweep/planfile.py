"""Reads a plan file, or a master key, into the sources and axes of a sweep."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from synthaccept import values
from synthaccept.errors import Place, Refusal
from synthaccept.forcing import edit as injection
from synthaccept.forcing.decision import Decision, Request
from synthaccept.formats.inferencex import master
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.model import LENGTH, OPT_IN, Variant
from synthaccept.runs.templates import (
    RecipeTemplate,
    ServerTemplate,
    Template,
    stripped,
    stripped_template,
    with_values,
)
from synthaccept.schemas import validation as schemas
from synthaccept.text.data import get, list_at, mapping_at
from synthaccept.text.yamlstyle import flow
from synthaccept.text.yamltree import Tree
from synthaccept.workspace.repository import Repository

REFERENCE = "reference"
OWN_KEYS = (
    "acceptance_lengths",
    "draft_lengths",
    "repeats",
    "metrics",
    "model",
    "thinking",
    "reference",
    "force",
    "srtctl_args",
)
"""The keys of a plan that `--set` reaches. A recipe's own `model` is set by its parts."""

APPLIED = (master.RECIPE, master.EVAL_RECIPE, OPT_IN, LENGTH, "THINKING_MODE", "MODEL_PREFIX", "NUM_SPEC_TOKENS")
"""The settings of a master cell that a sweep applies, or has no use for."""


class Source(NamedTuple):
    template: Template
    """Already stripped."""
    request: Request
    """Its length is a master cell's own, if there is one."""
    models: tuple[str, ...] = ()
    """What a master entry calls the model."""
    cell: Place | None = None


class Plan(NamedTuple):
    sources: list[Source]
    lengths: list[Decimal | None] | None
    """None for each source's own; an item of None for the reference value."""
    draft_lengths: list[int | None]
    repeats: int
    metrics: bool
    srtctl_args: list[str]
    skipped: list[str]
    messages: list[str]


def as_typed(tree: Tree, *path: str) -> Any:
    """YAML 1.1 reads a time limit such as 4:00:00 as a number in base 60."""
    found = tree.find(path)
    text = tree.text[found[1].start : found[1].end] if found else ""
    return text if re.fullmatch(r"\d+(:\d+)+", text) else get(tree.data, *path)


def read(target: str, overrides: Mapping[str, Any]) -> Plan:
    repository, (path, selector) = Repository(), injection.split(target)
    tree = repository.tree(path)
    content: dict[str, Any] = tree.data
    if master.is_master(tree.data):
        content = {"master": f"{os.path.basename(path)}:{selector or ''}"}
    elif repository.document(path):
        content = {"recipes": [os.path.basename(path) + (f":{selector}" if selector else "")]}
    else:
        schemas.require("plan", tree)
    for key in (key for key in overrides if key not in OWN_KEYS and "." not in key):
        for close in difflib.get_close_matches(key, OWN_KEYS, 1, 0.85):
            raise Refusal(f"neither a plan nor a recipe has the key {key}", way_out=f"write --set {close}=...")
    if own := {key: overrides[key] for key in OWN_KEYS if key in overrides}:
        own |= {"reference": os.path.abspath(str(own["reference"]))} if "reference" in own else {}
        content = content | own
        schemas.require("plan", Tree(flow(content), f"{path}, after --set"))

    def beside(name: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(path), name))

    config = repository.settings(path)
    request = injection.request(
        None,
        None,
        content.get("model"),
        content.get("thinking", config.thinking),
        beside(content["reference"]) if "reference" in content else None,
        content.get("force", False),
    )
    request = request if "reference" in content else request._replace(curves=config.curves)
    skipped: list[str] = []
    messages: list[str] = []
    changes = {key: as_typed(tree, "set", key) for key in mapping_at(content, "set")}
    changes |= {key: value for key, value in overrides.items() if key not in OWN_KEYS}
    try:
        if "server" in content:
            local = with_values({key: content[key] for key in ("server", "benchmark")}, changes)
            schemas.require("plan", Tree(flow(local), f"{path}, after --set"))
            server = ServerTemplate(content.get("name", "server"), local)
            sources = [Source(stripped(server, Decision()), request)]
        elif "master" in content:
            sources = list(_cells(repository, *injection.split(beside(content["master"])), request, skipped, messages))
        else:
            targets = (injection.split(beside(name)) for name in content["recipes"])
            sources = [
                Source(template, request) for file, part in targets for template in _recipe(repository, file, part)
            ]
        listed = [None if str(item).lower() == REFERENCE else item for item in list_at(content, "acceptance_lengths")]
        lengths = [item if item is None else values.acceptance_length(item) for item in listed]
        sources = [
            source._replace(template=source.template.changed(changes))
            if isinstance(source.template, RecipeTemplate)
            else source
            for source in sources
        ]
    except Refusal as refusal:
        raise refusal.at(Place(path)) from refusal
    return Plan(
        sources,
        lengths if "acceptance_lengths" in content else None,
        list(dict.fromkeys(map(int, list_at(content, "draft_lengths")))) or [None],
        int(content.get("repeats", 1)),
        bool(content.get("metrics")),
        [str(word) for word in list_at(content, "srtctl_args")],
        skipped,
        messages,
    )


def _recipe(repository: Repository, path: str, selector: str | None) -> Iterator[Template]:
    recipe = repository.document(path)
    if not isinstance(recipe, Recipe):
        raise Refusal(
            "this is not an srt-slurm recipe", Place(path, 1, 1), "a sweep launches recipes, or a server command"
        )
    return (stripped_template(recipe, variant) for variant in recipe.launched(selector))


def _cells(
    repository: Repository, path: str, key: str | None, request: Request, skipped: list[str], messages: list[str]
) -> Iterator[Source]:
    tree: Tree = repository.tree(path)
    if not key:
        raise Refusal("a master config needs a key", Place(path), "write it as FILE:KEY")
    master.entry(tree, key)
    for cell in master.cells(tree.data, key):
        place, item = tree.locate(cell.path), cell.item(master.RECIPE)
        if not cell.speculative and not cell.opted_in:
            skipped.append(f"{place}: the cell has no spec-decoding")
            continue
        for fault in cell.malformed(tree):
            raise fault
        launch = repository.launch(tree, item)
        if not launch:
            cause = f"cannot find the cell's recipe, {item.value}" if item else f"the cell has no {master.RECIPE}"
            raise Refusal(cause, place, "check the recipe in, or write a plan file that names it or a server command")
        own = cell.value(LENGTH) if cell.opted_in else None
        wish = request._replace(
            length=values.acceptance_length(own) if own else None,
            thinking=cell.thinking(request.thinking),
            framework=master.framework(tree, cell),
        )
        models = master.models(tree, cell, Variant("", ()))
        templates = [stripped_template(launch.recipe, variant) for variant in launch.variants]
        yield from (Source(template, wish, models, place) for template in templates)
        # InferenceX's launchers hand these to the job through its environment.
        lost = [each.name for each in cell.items if each.name not in APPLIED]
        lost += ["concurrencies"] * (not all(get(each.content, "benchmark", "concurrencies") for each in templates))
        if lost:
            messages.append(f"warning: {place}: the jobs get the cell's recipe alone, without its {', '.join(lost)}")
