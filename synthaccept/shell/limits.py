"""How far a script is followed. docs/scripts.md states these limits."""

from __future__ import annotations

from synthaccept.errors import Refusal

MAX_SCRIPT_LENGTH = 1_000_000
MAX_PATHS = 64
MAX_CALL_DEPTH = 16
MAX_VALUE_LENGTH = 65_536
MAX_STEPS = 100_000
"""For all paths of a script together. A step is a statement, or 32 characters of a value."""
CHARACTERS_IN_A_STEP = 32
MAX_ROUNDS = 64
"""After this many rounds of a loop, whatever it changes counts as unknown."""


class NotFollowed(Refusal):
    """A script cannot be followed at all, since it has a syntax error or goes past a limit."""


class Budget:
    """The steps that are left for one script."""

    def __init__(self) -> None:
        self._steps = MAX_STEPS

    def step(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            raise NotFollowed(f"the script is above the limit of {MAX_STEPS:,} steps")

    def admit(self, length: int) -> None:
        """Refuse a value that has grown too long."""
        if length > MAX_VALUE_LENGTH:
            raise NotFollowed(f"a value is above the limit of {MAX_VALUE_LENGTH:,} characters")

    def hold(self, length: int) -> None:
        """Pay for a value of some length."""
        self.admit(length)
        self._steps -= length // CHARACTERS_IN_A_STEP
