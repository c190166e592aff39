"""What `inject`, `strip` and `pair` return."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from synthaccept import files


class EditedWorker(NamedTuple):
    """One worker that was forced or stripped."""

    file: str
    variant: str
    role: str
    engine: str
    draft_length: int | None
    acceptance_length: float | None
    """None if it was stripped."""
    source: str
    """Where the acceptance length came from."""

    def description(self) -> str:
        worker = self.role
        if self.variant:
            worker = f"{self.variant} {self.role}"
        if self.acceptance_length is None:
            return f"{self.file}: {worker} stripped"
        return f"{self.file}: {worker} at {self.acceptance_length:g} ({self.source})"

    def as_json(self) -> dict[str, object]:
        return {
            "file": self.file,
            "variant": self.variant,
            "role": self.role,
            "engine": self.engine,
            "draft_length": self.draft_length,
            "acceptance_length": self.acceptance_length,
            "source": self.source,
        }


class Outcome(NamedTuple):
    """What a command did, or with `write=False` would do."""

    changes: list[EditedWorker]
    messages: list[str]
    """Lines that start with `warning:` or `note:`."""
    before: Mapping[str, str]
    """Each file's old text, by its path."""
    after: Mapping[str, str]
    """Each file's new text, by its path."""

    def diff(self) -> str:
        """Return the changes to all files as a unified diff."""
        from synthaccept.text import linediff

        return "".join(linediff.unified(self.before[path], text, path) for path, text in self.after.items())

    def as_json(self, diff: bool = False) -> dict[str, object]:
        document: dict[str, object] = {"changes": [change.as_json() for change in self.changes]}
        if diff:
            document["diff"] = self.diff()
        return document

    def write(self) -> None:
        """Write all the files that changed, or none of them."""
        changed = {path: text for path, text in self.after.items() if text != self.before[path]}
        files.write(changed, originals=self.before)
