"""All that `verify` prints and writes."""

import pytest

COMMANDS = [
    "verify captures/synthetic --al 2.27",
    "verify captures/synthetic/server.log --al 2.27 --json",
    "verify captures/synthetic/server.log --al 2.49",
    "verify captures/synthetic/server.log --real",
    "verify captures/real/server.log --real",
    "verify captures/real/server.log --al 2.755",
    "verify captures/synthetic/result-c1.json --al 2.27",
    "verify captures/real/metrics-before.txt --real",
    "verify captures/real/metrics-after-c1.txt --real --since captures/real/metrics-before.txt",
    "verify captures/real/server.log --real --since captures/real/metrics-before.txt",
    "verify other.yaml --real",
    "verify real/cut.json --real",
    "verify stored/run --real",
    "verify absent.log --real",
    "verify captures/real",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
