"""What a user asks for when forcing, whether through options, a launcher's variables or a plan."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from synthaccept import values
from synthaccept.curves import loading
from synthaccept.curves.curve import Curve
from synthaccept.engine_api import registry
from synthaccept.files import Target
from synthaccept.formats.inferencex.master import Cell


class Request(NamedTuple):
    curves: Sequence[Curve]
    length: Decimal | None = None
    """The acceptance length. None asks for the reference value."""
    model: str | None = None
    """The model to look up, in place of the names that the file gives it."""
    model_is_inherited: bool = False
    """`model` comes from a variable, which may have been set for another server than this one."""
    thinking: str = values.DEFAULT_THINKING
    framework: str | None = None
    """The engine that the user expects."""
    force: bool = False
    """Only warn of what would make the run doubtful, such as an accuracy benchmark or an old image."""
    draft_length: int | None = None
    """The launcher's word for k. It stands in where a worker states none, and must not contradict one."""

    def for_cell(self, cell: Cell) -> Request:
        """Return this request with the thinking mode, framework and k that a master cell's launcher would add."""
        return self._replace(
            thinking=cell.launch.thinking or self.thinking,
            framework=cell.launch.framework,
            draft_length=cell.launch.draft_length,
        )


def make_request(
    *,
    al: values.Number | None = None,
    framework: str | None = None,
    model: str | None = None,
    thinking: str = values.DEFAULT_THINKING,
    reference: Target | None = None,
    force: bool = False,
    draft_length: int | None = None,
) -> Request:
    """Return the request for a user's options, or refuse one that cannot be read."""
    if framework:
        registry.find(framework)  # which refuses an unknown one

    length = None
    if al is not None:
        length = values.acceptance_length(al)
    if draft_length is not None:
        draft_length = values.draft_length(draft_length)

    return Request(
        curves=loading.load(reference),
        length=length,
        model=model,
        thinking=values.thinking_mode(thinking),
        framework=framework,
        force=force,
        draft_length=draft_length,
    )
