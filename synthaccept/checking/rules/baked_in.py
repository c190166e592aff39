"""A switch that is written into a file stays on when nothing is injected, so the file can never be a baseline.

The rule is off unless the launcher forces jobs by itself. Nothing may be committed there, so it warns.
"""

from __future__ import annotations

from synthaccept.checking.findings import Hit, RuleOutput
from synthaccept.checking.rule import Rule
from synthaccept.checking.subjects import CheckedCell, CheckedDocument
from synthaccept.engine_api import registry
from synthaccept.errors import Place
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex.launch import LENGTH, OPT_IN
from synthaccept.formats.srtslurm.recipe import Recipe

RULE = Rule(
    number=15,
    name="baked-in",
    severity="off",
    summary="Any switch in a committed recipe",
)

IN_A_FILE = "a switch is written into the file; strip it, and inject at launch"


@RULE.on(CheckedDocument)
def has_a_switch(checked: CheckedDocument) -> RuleOutput:
    document = checked.document
    places = _switch_places(document)
    if not places:
        return

    is_forbidden = isinstance(document, Recipe) and checked.repository.launcher_forces_near(document.file)
    for place in places:
        yield Hit(place, IN_A_FILE, mild=is_forbidden)


@RULE.on(CheckedCell)
def overruled_by_the_launcher(checked: CheckedCell) -> RuleOutput:
    if not checked.launcher_forces:
        return

    cell = checked.cell
    for setting in cell.settings:
        if setting.name in (OPT_IN, LENGTH, *registry.variables()):
            message = f"{setting.name} is committed, but the launcher decides what is forced; remove it"
            yield Hit(cell.tree.locate(setting.path), message, mild=True)

    for launched in (checked.launched, checked.evaluation):
        if launched:
            for place in _switch_places(launched.recipe):
                yield Hit(place, IN_A_FILE, mild=True)


def _switch_places(document: Document) -> list[Place]:
    places = []
    for variant in document.variants:
        for worker in variant.workers:
            switch = registry.named(worker.engine) and registry.switch_of(worker)
            if switch:
                places.append(worker.locate(switch.keys[0]))
    return places
