"""All that `report` prints and writes."""

import pytest

COMMANDS = [
    "report stored/run",
    "report stored/run --at 80 --at 500 --project reference",
    "report stored/run --at 80 --json",
    "report stored/run -o stored/run/run.json",
    "report stored/run -o report.md -o report.csv",
    "report --arm 2.27=forced --arm real=real --project 2.5",
    "report --arm real=forced",
    "report --arm real=no-gpus.json",
    "report --arm real=no-gpus.json --gpus 4+4",
    "report --arm real=stored/run",
    "report --arm real=masters",
    "report --arm real",
    "report --arm real=real --al forced=2",
    "report stored/run -o report.pdf",
    "report",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
