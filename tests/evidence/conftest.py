import pytest


@pytest.fixture
def launch_lines():
    """A function that returns the three lines with which srtctl logs the launch of a worker."""

    def lines(role, command, env="", level="[INFO]"):
        prefix = f"2026-08-21 10:15:02 {level}"
        return f"{prefix} Starting {role} worker 0 on n1\n{prefix} Env: A=1 {env}\n{prefix} Command: {command}\n"

    return lines
