"""Turns the cells of a master key into the sources of the jobs that InferenceX's CI would launch for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from synthaccept import files
from synthaccept.engine_api.registry import verifying_workers
from synthaccept.errors import Place, Refusal
from synthaccept.forcing.length import draft_length_at_launch
from synthaccept.forcing.request import Request
from synthaccept.formats.inferencex import benchmark, fragment, launch, master, placeholders, recipes, workflow
from synthaccept.formats.inferencex.master import RECIPE, Cell
from synthaccept.messages import warning
from synthaccept.model import Variant
from synthaccept.runs import templates
from synthaccept.runs.recipe_template import RecipeTemplate
from synthaccept.sweep import environment
from synthaccept.sweep.sources import JobSource, SourceReader
from synthaccept.text import data, dotenv
from synthaccept.text.data import mapping_at
from synthaccept.values import whole
from synthaccept.workspace.repository import CellRecipe

SETTINGS_A_PLAN_READS = (
    master.RECIPE,
    master.EVAL_RECIPE,
    launch.OPT_IN,
    launch.LENGTH,
    launch.THINKING_MODE,
    launch.MODEL_PREFIX,
    launch.FRAMEWORK,
    launch.DRAFT_LENGTH,
)
"""These choose a job's recipe and its length. A cell's other settings are exported to its jobs."""
RUNTIME_SETTINGS = "benchmarks/runtime_settings.sh"
"""The current workflow sources this file before each job."""


def add_master_key(reader: SourceReader, target: str) -> None:
    """Add the sources of each speculative cell of `FILE:KEY`."""
    path, key = files.split_selector(target)
    tree = reader.repository.tree(path)
    if not key:
        raise Refusal("a master config needs a key", Place(path), "write it as FILE:KEY")
    master.require_key(tree, key)

    for name in SETTINGS_A_PLAN_READS:
        if name in reader.env:
            cause = f"the plan's env sets {name}, which would not change what its jobs are forced to"
            raise Refusal(cause, way_out="use the plan's own keys, such as thinking, model and draft_lengths")

    for cell in master.cells(tree, key):
        if cell.speculative or cell.opted_in:
            _CellReader(reader, cell).add_sources()
        else:
            reader.skipped.append(f"{cell.place()}: the cell has no spec-decoding")


class _CellReader:
    def __init__(self, reader: SourceReader, cell: Cell) -> None:
        cell.refuse_faults()
        self._reader = reader
        self._cell = cell
        self._launched = self._recipe()
        self._request = self._request_of_cell()
        self._exported = self._exported_settings() | reader.env

    def add_sources(self) -> None:
        by_variant = {variant.name: self._complete_template(variant) for variant in self._launched.variants}
        for variant in self._launched.variants:
            template = by_variant[variant.name]
            self._check_draft_length(variant)
            self._compare_gpus(template)

            if self._takes_load_from_cell(template):
                self._refuse_load_in_plan()
                topology = _shared_name(template, by_variant.values())
                for concurrencies in self._loads_of(variant):
                    self._reader.add(self._with_cells_load(template, concurrencies)._replace(topology=topology))
            else:
                self._compare_concurrencies(template)
                self._reader.add(self._with_recipes_load(template))

    def _recipe(self) -> CellRecipe:
        cell = self._cell
        launched = self._reader.repository.cell_recipe(cell)
        if launched:
            return launched

        way_out = "check the recipe in, or write a plan file that names it or a server command"
        name = cell.recipe_name(RECIPE)
        if name is None:
            raise Refusal(f"the cell has no {RECIPE} or {master.RECIPE_FIELDS[RECIPE]}", cell.place(), way_out)
        raise Refusal(f"cannot find the cell's recipe, {name}", cell.place(), way_out)

    def _request_of_cell(self) -> Request:
        cell = self._cell
        try:
            request = self._reader.request.for_cell(cell)
            if cell.launch.opted_in and not self._reader.repository.launcher_forces(cell, self._launched):
                return request._replace(length=cell.launch.length)
        except Refusal as refusal:
            raise refusal.at(cell.place()) from refusal
        return request

    def _exported_settings(self) -> dict[str, str]:
        exported = {}
        for name, value, path in self._cell.settings:
            if name in SETTINGS_A_PLAN_READS:
                continue
            place = self._cell.tree.locate(path)
            if environment.spoils_a_sweep(name, value):
                self._warn(f"{name} is not passed on to the jobs of a sweep", place)
            else:
                environment.refuse_unless_exportable({name: value}, place)
                exported[name] = value
        return exported

    def _complete_template(self, variant: Variant) -> RecipeTemplate:
        """Return a variant as a whole recipe at real acceptance, with the plan's values."""
        template = self._reader.real_template(self._launched.recipe, variant)
        if self._cell.has_recipe_field:
            template = template.with_content(fragment.completed(template.content, self._cell))

        known = {}
        if any(placeholders.found_in(template.content)):
            known = placeholders.of_cell(
                self._cell, self._reader.repository.runners(self._cell), self._host_memory_gb()
            )
        return self._reader.with_plans_values(template, known)

    def _host_memory_gb(self) -> int | None:
        given = whole(self._exported.get(benchmark.HOST_MEMORY))
        return given or self._reader.repository.host_memory_gb(self._cell)

    # The load.

    def _takes_load_from_cell(self, template: RecipeTemplate) -> bool:
        """Return whether the benchmark reads its load from variables. srtctl's own benchmarks read the recipe."""
        if not benchmark.is_custom(template.content):
            return False
        return self._cell.agentic or self._cell.has_recipe_field or benchmark.script_of(template.content) is not None

    def _loads_of(self, variant: Variant) -> list[list[int]]:
        """Return the concurrencies of each of a variant's jobs."""
        by_concurrency = self._launched.by_concurrency
        if by_concurrency:
            return [[concurrency] for concurrency, fitting in by_concurrency.items() if fitting.name == variant.name]
        if self._cell.agentic:
            return [[concurrency] for concurrency in self._cell.concurrencies()]
        return [self._cell.concurrencies()]

    def _with_recipes_load(self, template: RecipeTemplate) -> JobSource:
        """Return a source whose cell's settings stay out of its jobs' names, as they always have for such a cell.

        They must come in only where they alone tell it from an earlier cell.
        """
        source = self._source(template, self._exported)
        for earlier in self._reader.sources:
            if earlier.template.content == template.content:
                if earlier.env != source.env:
                    return source
                break
        return source._replace(env_in_name=self._reader.env)

    def _with_cells_load(self, template: RecipeTemplate, concurrencies: Sequence[int]) -> JobSource:
        """Return a source with the workflow's variables. They are exported as in CI, and written into its recipe."""
        cell = self._cell
        own = workflow.own_variables(cell, concurrencies)
        shared = workflow.variables(cell, self._host_memory_gb())
        shared[launch.THINKING_MODE] = f"thinking_{self._request.thinking}"
        defaults = {}
        if benchmark.script_of(template.content) == benchmark.CURRENT_AGENTIC_SCRIPT:
            defaults = benchmark.REPLAY_DEFAULTS
        exported = defaults | self._runtime_settings() | shared | self._exported | own

        # What the recipe sets itself wins, as in CI, except for the job's own variables.
        seen = benchmark.variables_seen(template.content, exported)
        written = mapping_at(template.content, "benchmark", "env") | {name: seen[name] for name in defaults | shared}
        content = data.copied(template.content)
        data.put(content, ("benchmark", "env"), written | own)

        source = self._source(template.with_content(content), exported)
        if cell.agentic or not cell.multi_node:
            return source._replace(concurrency=concurrencies[0])
        return source

    def _runtime_settings(self) -> dict[str, str]:
        file = recipes.checkout_file(self._cell, RUNTIME_SETTINGS)
        if file is None:
            return {}

        variables = dotenv.unquoted(files.read(file))
        literal = {name: value for name, value in variables.items() if "$" not in value}
        environment.refuse_unless_exportable(literal, Place(file))
        return literal

    def _refuse_load_in_plan(self) -> None:
        """Refuse a value of the plan that would be passed over, since the cell gives each job its load."""
        own = workflow.own_variables(self._cell, [1])
        paths = ["benchmark.concurrencies", "benchmark.isl", "benchmark.osl"]
        paths += [f"benchmark.env.{name}" for name in own]

        given = [path for path in paths if self._reader.recipe_values.get(path) is not None]
        given += [f"env.{name}" for name in own if name in self._reader.env]
        if given:
            cause = f"the plan sets {given[0]}, but this cell gives its jobs their load and their result files"
            raise Refusal(cause, self._cell.place(), "leave it out; for another load, change the cell")

    def _source(self, template: RecipeTemplate, env: Mapping[str, str]) -> JobSource:
        models = fragment.model_names(template.variant, self._cell)
        return JobSource(template, self._request, models, env, env_in_name=env, cell_place=self._cell.place())

    # Where the cell and its recipe disagree.

    def _check_draft_length(self, variant: Variant) -> None:
        """Refuse a cell whose k contradicts its recipe. Warn if only the cell has a k, as no engine sees it."""
        for speculating in verifying_workers(variant):
            k = draft_length_at_launch(variant, speculating, self._cell.launch.draft_length)
            if k is not None and speculating.draft_length is None:
                text = f"the recipe states no draft length, so {launch.DRAFT_LENGTH}={k} is taken on trust"
                self._warn(text, self._cell.place(launch.DRAFT_LENGTH))

    def _compare_gpus(self, template: RecipeTemplate) -> None:
        in_recipe = template.gpus()
        if in_recipe is None or not self._cell.states_parallelism:
            return

        prefill, decode = self._cell.workers()
        in_cell = (prefill.gpus, decode.gpus)
        if in_recipe != in_cell:
            text = f"the cell counts {_split(*in_cell)} GPUs, but its recipe's workers use {_split(*in_recipe)}"
            self._warn(f"{text}; the jobs are counted by the recipe", self._cell.place())

    def _compare_concurrencies(self, template: RecipeTemplate) -> None:
        cell = self._cell
        in_recipe = templates.listed_concurrencies(template)
        if not in_recipe:
            self._warn("the jobs take their load from the recipe, which lists no concurrencies", cell.place())
            return

        is_set_by_plan = "benchmark.concurrencies" in self._reader.recipe_values
        if cell.states_concurrencies and not is_set_by_plan and set(in_recipe) != set(cell.concurrencies()):
            text = f"the cell's concurrencies are {cell.concurrencies()}, but the jobs run the recipe's, {in_recipe}"
            self._warn(text, cell.place())

    def _warn(self, text: str, place: Place) -> None:
        self._reader.messages.append(warning(text, place))


def _shared_name(template: RecipeTemplate, all_templates: Iterable[RecipeTemplate]) -> str | None:
    """Return the common start of the names of the variants that differ from this one only in their load."""

    def server_of(one: RecipeTemplate) -> object:
        return benchmark.without_load(one.content) | {"name": None}

    names = [other.name for other in all_templates if server_of(other) == server_of(template)]
    if len(names) == 1:
        return None

    shared = names[0]
    while shared and not all(f"{name}_".startswith(f"{shared}_") for name in names):
        shared, _, _last_word = shared.rpartition("_")  # srtctl joins an override's name to its base's with this
    return shared or None


def _split(prefill: int, decode: int) -> str:
    return f"{prefill} + {decode}" if decode else str(prefill)
