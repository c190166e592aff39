"""What a sweep's jobs are made from: the variants of recipes, the cells of a master key, or one server command."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from synthaccept import files
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import verifying_workers
from synthaccept.errors import Place, Refusal
from synthaccept.forcing.command import refuse_inner_switch
from synthaccept.forcing.length import draft_length_at_launch
from synthaccept.forcing.request import Request
from synthaccept.formats import accounting, mentions
from synthaccept.formats.inferencex import launch, master
from synthaccept.formats.inferencex.master import Cell
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.messages import Message, warning
from synthaccept.model import Remark, Variant
from synthaccept.runs.recipe_template import RecipeTemplate
from synthaccept.runs.server_template import ServerTemplate
from synthaccept.runs.templates import Template, stripped, stripped_template
from synthaccept.text.data import DataPath, get
from synthaccept.workspace.repository import CellRecipe, Repository

SETTINGS_A_SWEEP_READS = (
    master.RECIPE,
    master.EVAL_RECIPE,
    launch.OPT_IN,
    launch.LENGTH,
    launch.THINKING_MODE,
    launch.MODEL_PREFIX,
    launch.FRAMEWORK,
    launch.DRAFT_LENGTH,
)
"""A cell's other settings reach a job through its environment under InferenceX's launchers, but not in a sweep."""
BY_PLAN = "remove it, and use acceptance_lengths"


class JobSource(NamedTuple):
    """One topology, from which a job is made for each draft length and arm."""

    template: Template
    """At real acceptance."""
    request: Request
    """Its length is a master cell's own, if the cell has one."""
    models: tuple[str, ...] = ()
    """What a master entry calls the model."""
    cell_place: Place | None = None


def refuse_switch_in_plan(values: Any, plan_path: str) -> None:
    """Refuse a switch among the values that a plan gives to all of its jobs, the real ones included."""
    for found in mentions.in_data(values, registry.every()):
        if found.mention.may_force:
            raise Refusal(f"the plan sets a switch itself, with {found.mention.name}", Place(plan_path), BY_PLAN)


def _unread_in(real_content: Any, locate: Callable[[DataPath], Place] = lambda _: Place("the plan")) -> list[Remark]:
    """Return the switches in what a real job will run. No worker of such a job has one, so nothing claims any."""
    return accounting.of_data(real_content, lambda found: locate(found.path), registry.every()).unread


class SourceReader:
    """Gathers the sources of one plan, with what there is to say about them."""

    def __init__(self, repository: Repository, request: Request, recipe_values: Mapping[str, Any]) -> None:
        """`recipe_values` are set in every recipe, by their dotted paths."""
        self.sources: list[JobSource] = []
        self.skipped: list[str] = []
        self.messages: list[Message] = []
        self._repository = repository
        self._request = request
        self._recipe_values = recipe_values

    def add_server(self, name: str, content: dict[str, Any]) -> None:
        template = stripped(ServerTemplate(name, content, records={}))
        refuse_inner_switch(template.command.account().unread)
        accounting.refuse_unread(_unread_in({"env": template.command.env, "benchmark": content["benchmark"]}), BY_PLAN)
        self.sources.append(JobSource(template, self._request))

    def add_recipe(self, target: str) -> None:
        """Add each variant that srtctl would submit for `FILE[:SELECTOR]`."""
        path, selector = files.split_selector(target)
        recipe = self._repository.document(path)
        if not isinstance(recipe, Recipe):
            way_out = "a sweep launches recipes, or a server command"
            raise Refusal("this is not an srt-slurm recipe", Place(path, 1, 1), way_out)

        for variant in recipe.launched(selector):
            self.sources.append(JobSource(self._real_template(recipe, variant), self._request))

    def _real_template(self, recipe: Recipe, variant: Variant) -> RecipeTemplate:
        """Return a variant at real acceptance, with the plan's values. Refuse it if a switch would remain."""
        template = stripped_template(recipe, variant)
        if mentions.may_be_in(recipe.tree.text, registry.every()):
            unread = _unread_in(template.content, functools.partial(recipe.locate, variant))
            accounting.refuse_unread(accounting.not_excused(unread, recipe.tree.text))
        return template.with_values(self._recipe_values)

    def add_master_key(self, target: str) -> None:
        """Add each variant that the speculative cells of `FILE:KEY` launch."""
        path, key = files.split_selector(target)
        tree = self._repository.tree(path)
        if not key:
            raise Refusal("a master config needs a key", Place(path), "write it as FILE:KEY")
        master.require_key(tree, key)

        for cell in master.cells(tree, key):
            if cell.speculative or cell.opted_in:
                self._add_cell(cell)
            else:
                self.skipped.append(f"{cell.place()}: the cell has no spec-decoding")

    def _add_cell(self, cell: Cell) -> None:
        cell.refuse_faults()
        launched = self._recipe_of(cell)
        try:
            request = self._request.for_cell(cell)
            opted_in = cell.launch.opted_in
        except Refusal as refusal:
            raise refusal.at(cell.place()) from refusal
        if opted_in:
            request = request._replace(length=cell.launch.length)

        templates = []
        for variant in launched.variants:
            self._check_draft_length(cell, variant)
            templates.append(self._real_template(launched.recipe, variant))

        for template in templates:
            self.sources.append(JobSource(template, request, cell.models, cell.place()))
        self._warn_of_lost_settings(cell, templates)

    def _check_draft_length(self, cell: Cell, variant: Variant) -> None:
        """Refuse a cell whose k contradicts its recipe. Warn if only the cell has a k, as no engine sees it."""
        for speculating in verifying_workers(variant):
            k = draft_length_at_launch(variant, speculating, cell.launch.draft_length)
            if k is not None and speculating.draft_length is None:
                text = f"the recipe states no draft length, so {launch.DRAFT_LENGTH}={k} is taken on trust"
                self.messages.append(warning(text, cell.place(launch.DRAFT_LENGTH)))

    def _recipe_of(self, cell: Cell) -> CellRecipe:
        launched = self._repository.cell_recipe(cell)
        if launched:
            return launched

        way_out = "check the recipe in, or write a plan file that names it or a server command"
        setting = cell.setting(master.RECIPE)
        if setting is None:
            raise Refusal(f"the cell has no {master.RECIPE}", cell.place(), way_out)
        raise Refusal(f"cannot find the cell's recipe, {setting.value}", cell.place(), way_out)

    def _warn_of_lost_settings(self, cell: Cell, templates: list[RecipeTemplate]) -> None:
        lost = [setting.name for setting in cell.settings if setting.name not in SETTINGS_A_SWEEP_READS]
        if not all(get(template.content, "benchmark", "concurrencies") for template in templates):
            lost.append("concurrencies")

        if lost:
            text = f"the jobs get the cell's recipe alone, without its {', '.join(lost)}"
            self.messages.append(warning(text, cell.place()))
