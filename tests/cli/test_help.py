"""Each command's help."""

import pytest

COMMANDS = [
    "--help",
    "inject --help",
    "strip --help",
    "hook --help",
    "lookup --help",
    "exec --help",
    "check --help",
    "pair --help",
    "verify --help",
    "sweep --help",
    "calibrate --help",
    "report --help",
    "sweep plan --help",
    "sweep run --help",
    "sweep status --help",
    "sweep cancel --help",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
