"""All that `lookup` prints and writes."""

import pytest

COMMANDS = [
    "lookup",
    "lookup dsv4 2",
    "lookup dsv4 2 --method mtp",
    "lookup dsv4 2 --method mtp --thinking off --json",
    "lookup glm5.2 --json",
    "lookup gpt2 2 --reference curve.yaml",
    "lookup nosuch 2",
    "lookup dsv4 2 --method eagle3",
    "lookup dsv4 9 --method mtp",
    "lookup minimaxm3 3 --method eagle3",
    "lookup --reference other.yaml",
    "lookup dsv4 0",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
