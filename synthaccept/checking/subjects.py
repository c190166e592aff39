"""What rules look at, and what they give back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from synthaccept.curves import selection as curves
from synthaccept.curves.selection import ReferenceValue
from synthaccept.engine_api.injector import Injector
from synthaccept.engine_api.registry import injector_of, speculation
from synthaccept.errors import Place
from synthaccept.forcing import decision as forcing
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import master
from synthaccept.model import LENGTH, OPT_IN, Change, Speculation, Switch, Variant, Worker
from synthaccept.text.data import DataPath
from synthaccept.text.yamltree import Tree
from synthaccept.values import number, plain
from synthaccept.workspace.repository import CellRecipe, Repository
from synthaccept.workspace.settings import Settings


class WorkerFix(NamedTuple):
    label: str
    changes: list[Change]
    cell: ReferenceValue | None = None


class ItemFix(NamedTuple):
    """A new text for one of a master cell's settings."""

    path: DataPath
    text: str


class Hit(NamedTuple):
    place: Place
    message: str
    fixes: tuple[WorkerFix | ItemFix, ...] = ()
    mild: bool = False
    """A warning, though the rule's findings are errors."""


class Unknown(NamedTuple):
    """Something that could not be checked."""

    place: Place
    reason: str


Results = Iterator[Hit | Unknown]


class Site(NamedTuple):
    """One worker of a recipe or manifest."""

    document: Document
    variant: Variant
    worker: Worker
    injector: Injector
    speculation: Speculation | None
    switch: Switch | None

    @property
    def place(self) -> Place:
        return self.worker.locate(self.switch.keys[0] if self.switch else ("args",))


class Job(NamedTuple):
    """The workers of one variant."""

    sites: list[Site]


class Claim(NamedTuple):
    """A generating worker that is to run forced: by its own switch, or by a master cell."""

    site: Site
    speculation: Speculation
    place: Place
    length: Decimal | None
    """None if it is looked up at launch."""
    models: tuple[str, ...]
    settings: Settings
    thinking: str
    mend: Callable[[ReferenceValue], tuple[WorkerFix | ItemFix, ...]]
    cell: MasterCell | None = None

    def cells(self) -> list[ReferenceValue]:
        drafting, k = self.speculation.drafting, self.speculation.draft_length
        return curves.cells(self.settings.curves, self.models, drafting, k, self.thinking)


class MasterCell(NamedTuple):
    tree: Tree
    cell: master.Cell
    launch: CellRecipe | None
    evaluation: CellRecipe | None

    def place(self, *names: str) -> Place:
        """Of the first of these settings that the cell has."""
        items = (item for item in map(self.cell.item, names) if item)
        return self.tree.locate(next((item.path for item in items), self.cell.path))


class MasterKey(NamedTuple):
    tree: Tree
    key: str
    cells: list[master.Cell]
    repository: Repository

    @property
    def forced(self) -> bool:
        return any(cell.opted_in for cell in self.cells) and not self.key.endswith(master.TWIN)

    @property
    def place(self) -> Place:
        return self.tree.locate((self.key,))


Check = TypeVar("Check", bound=Callable[[Any], Results])
CHECKS: dict[type, list[tuple[str, Callable[[Any], Results]]]] = {}


def rule(name: str, subject: type) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS.setdefault(subject, []).append((name, check))
        return check

    return register


def sites(document: Document, variant: Variant) -> list[Site]:
    return [
        Site(document, variant, worker, injector, speculation(worker), injector.switch(worker))
        for worker in variant.workers
        for injector in [injector_of(worker)]
    ]


def _real_speculation(site: Site) -> Speculation:
    assert site.speculation
    return forcing.recorded(site.worker, site.speculation, site.document.records.get(site.variant.label(site.worker)))


def of_variant(document: Document, variant: Variant, settings: Settings) -> Iterator[object]:
    job = Job(sites(document, variant))
    yield job
    yield from job.sites

    def mend(cell: ReferenceValue, old: Decimal | None) -> tuple[WorkerFix, ...]:
        """Also on a prefill worker that has the same wrong value."""
        fixes = []
        for site in job.sites:
            k = site.speculation.draft_length if site.speculation else None
            own = k == cell.draft_length or (not site.worker.generates and k and cell.length <= k + 1)
            if site.switch and site.switch.length == old and own:
                changes = site.injector.force(site.worker, cell.length)
                value = [change for change in changes if change.key == site.switch.keys[0] and change.value]
                fixes.append(WorkerFix(variant.label(site.worker), value or changes, cell))
        return tuple(fixes)

    for site in job.sites:
        if site.worker.generates and site.speculation and site.switch and (length := site.switch.length) is not None:
            found = _real_speculation(site)
            yield Claim(
                site,
                found,
                site.place,
                length,
                variant.models,
                settings,
                settings.thinking,
                lambda cell, old=length: mend(cell, old),  # type: ignore[misc]
            )


def of_cell(subject: MasterCell, settings: Settings) -> Iterable[object]:
    yield subject
    tree, cell, launch, _ = subject
    item, length = cell.item(LENGTH), number(cell.value(LENGTH))
    if not launch or (cell.opted_in and cell.value(LENGTH) and length is None):
        return
    if not cell.opted_in:  # it runs at whatever is written into its recipe
        for variant in launch.variants if any(launch.switches()) else ():
            named = variant._replace(models=master.models(tree, cell, variant))
            yield from (each for each in of_variant(launch.recipe, named, settings) if isinstance(each, Claim))
        return
    every = (site for variant in launch.variants for site in sites(launch.recipe, variant))
    generating = [(site, _real_speculation(site)) for site in every if site.worker.generates and site.speculation]
    alike = len({(found.draft_length, str(found.drafting)) for _, found in generating}) == 1

    def mend(right: ReferenceValue) -> tuple[ItemFix, ...]:
        return (ItemFix(item.path, f"{LENGTH}={plain(right.length)}"),) if item and alike else ()

    for site, found in generating:
        models, thinking = master.models(tree, cell, site.variant), cell.thinking(settings.thinking)
        yield Claim(site, found, subject.place(LENGTH, OPT_IN), length, models, settings, thinking, mend, subject)
