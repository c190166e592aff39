"""What `check` could not check. Each cause is a subclass, so that a summary can count it and give its way out."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from synthaccept.errors import Place
from synthaccept.workspace.settings import SETTINGS_FILE


class _Item(NamedTuple):
    place: Place
    reason: str


class CannotTell(_Item):
    """Something that could not be checked. It is counted and shown, and never passed as clean."""

    cause: ClassVar[str] = "a part of a file cannot be resolved"
    way_out: ClassVar[str] = f"write that part out, or list the file under `exclude` in {SETTINGS_FILE}"

    def as_json(self) -> dict[str, Any]:
        return {
            "file": self.place.file,
            "line": self.place.line,
            "column": self.place.column,
            "reason": self.reason,
            "cause": self.cause,
            "way_out": self.way_out,
        }


class RecipeNotFound(CannotTell):
    cause = "a speculative cell's recipe is not checked in"
    way_out = f"check it in, or list its folder under `recipe_folders` in {SETTINGS_FILE}"


class RecipeUnreadable(CannotTell):
    cause = "a cell's recipe cannot be read"
    way_out = "check that recipe, and mend it"


class AgenticScript(CannotTell):
    cause = "an agentic cell that must be forced is launched by a script"
    way_out = "start its server through `synthaccept exec`, or run `synthaccept verify` on a job's logs"


class FixedLengthScript(CannotTell):
    cause = "a speculative fixed-length cell is launched by a script"
    way_out = "run `synthaccept verify --real` on a job's logs"


class UnreadSwitch(CannotTell):
    cause = "a switch stands where it is not read"
    way_out = "start that server through `synthaccept exec`, or mark the line `# synthaccept: ignore[unread-switch]`"


class Template(CannotTell):
    cause = "a template is only searched for switches"
    way_out = "render it, and check the result"


class NoReferenceValue(CannotTell):
    cause = "the right reference value is not known"
    way_out = "name the model and the draft length in the file, or give its curve with --reference"


class UnknownRelease(CannotTell):
    cause = "an engine's release is not known"
    way_out = "name the image with a release's tag"


class UnknownEngine(CannotTell):
    cause = "an engine is not known"
    way_out = "mend its name, or install a plug-in for it"


class LoneBaseline(CannotTell):
    cause = "a baseline has no forced key to be compared with"
    way_out = "restore the key, or remove the baseline"
