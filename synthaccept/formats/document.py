"""What every YAML format offers."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import record
from synthaccept.model import Change, Variant
from synthaccept.text.data import DataPath
from synthaccept.text.yamledit import Marks
from synthaccept.text.yamltree import Tree

MAX_VARIANTS = 10_000
MAX_WRITTEN_OUT = 128 << 20

Changes = Mapping[str, list[Change]]
"""By `Variant.label`."""


def check_count(count: int, tree: Tree, path: DataPath, size: int = 0) -> None:
    """`size` is about the length of each variant, if it were written out."""
    if count > MAX_VARIANTS or count * size > MAX_WRITTEN_OUT:
        limit = f"{MAX_VARIANTS:,} variants" if count > MAX_VARIANTS else "128 MB with its variants written out"
        raise Refusal(f"the file is above the limit of {limit}", tree.locate(path), "split it")


class Document:
    variants: list[Variant]
    faults: tuple[Refusal, ...] = ()
    """Why the program that this file is for would reject it."""

    strays: tuple[tuple[str, Place], ...] = ()
    """Switches that belong to no worker, and so cannot be edited or judged."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._forced, self._marks = record.read(tree)

    def select(self, selector: str | None) -> list[Variant]:
        chosen = [variant for variant in self.variants if selector is None or self._matches(variant, selector)]
        if selector is not None and not chosen:
            names = list(dict.fromkeys(variant.name.partition("{")[0] for variant in self.variants if variant.name))
            way_out = f"it has {', '.join(names[:20])}" if any(names) else "it has no variants; leave the selector out"
            raise Refusal(f"the selector {selector!r} matches nothing", Place(self.tree.file, 1, 1), way_out)
        return chosen

    @functools.cached_property
    def records(self) -> dict[str, record.Forced]:
        """The comment's record for each worker that is still forced, or that inherits the switch of one."""
        if not self._forced:
            return {}
        sites = {
            variant.label(worker): worker.locate(switch.keys[0])
            for variant in self.variants
            for worker in variant.workers
            if (switch := registry.find(worker.engine).switch(worker))
        }
        by_site = {site: self._forced[label] for label, site in sites.items() if label in self._forced}
        found = {label: self._forced.get(label) or by_site.get(site) for label, site in sites.items()}
        lost = [label for label, forced in self._forced.items() if label not in sites and forced.overwritten]
        for label in (label for label, forced in found.items() if not forced and lost):
            cause = f"{label} is forced, but the comment records its real settings under another name: {lost[0]}"
            raise Refusal(cause, sites[label], "put the new name in the `# synthaccept: forced` line")
        return {label: forced for label, forced in found.items() if forced}

    def edited(self, changes: Changes, forced: dict[str, record.Forced]) -> str:
        """The file's text with the changes made, and `forced` as its comment."""
        marks = dict(self._marks)
        tree = self._apply(changes, marks)
        return tree.bom + record.write(tree.text, forced, marks)

    def _matches(self, variant: Variant, selector: str) -> bool:
        return variant.name == selector

    def _apply(self, changes: Changes, marks: Marks) -> Tree:
        raise NotImplementedError
