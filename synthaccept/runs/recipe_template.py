"""The `Template` of a job that srtctl runs: one complete recipe, with no overrides."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import yaml

from synthaccept.errors import Place
from synthaccept.formats import record
from synthaccept.formats.document import Changes, Records
from synthaccept.formats.srtslurm import edits, resolved, resources, scraping
from synthaccept.formats.srtslurm.resolved import RecipeData
from synthaccept.model import Variant, Worker
from synthaccept.runs import dotted
from synthaccept.text import data
from synthaccept.text.data import DataPath

NO_LINE_WRAPPING = 1 << 20


class _Dumper(yaml.CSafeDumper):
    """srtctl reads YAML 1.1, so PyYAML must choose the quotes."""


# Edited strings are subclasses of str, which a safe dumper would otherwise refuse.
_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str(text)))


class RecipeTemplate:
    file_name = "recipe.yaml"

    def __init__(self, content: RecipeData, locate: Callable[[DataPath], Place], records: Records) -> None:
        """`locate` points into the user's recipe, from which this one was made."""
        self.name = str(content.get("name"))
        self.content = content
        self.records = records
        self.variant = resolved.variant("", content, locate)
        self.locate = locate

    @property
    def variants(self) -> list[Variant]:
        return [self.variant]

    def edited(self, changes: Changes, records: Records) -> RecipeTemplate:
        content = edits.applied(self.content, edits.by_path(self.content, changes))
        return type(self)(content, self.locate, records)

    def with_content(self, content: RecipeData) -> RecipeTemplate:
        return type(self)(content, self.locate, self.records)

    def with_values(self, values: Mapping[str, Any]) -> RecipeTemplate:
        """Return this template with values set by their dotted paths."""
        return self.with_content(dotted.with_values(self.content, values))

    def scraped(self) -> RecipeTemplate:
        return self.with_values(scraping.values_that_scrape(self.content))

    def evidence_advice(self, worker: Worker) -> str | None:
        return scraping.evidence_advice(self.content, worker)

    def meaning(self) -> Any:
        return data.without_empties(self.content)

    def gpus(self) -> tuple[int, int] | None:
        return resources.gpus(self.content, self.variant.workers)

    def text(self, job_name: str) -> str:
        text = yaml.dump(self.content | {"name": job_name}, Dumper=_Dumper, sort_keys=False, width=NO_LINE_WRAPPING)
        return record.write(text, dict(self.records), marks={})
