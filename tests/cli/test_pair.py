"""All that `pair` prints and writes."""

import pytest

COMMANDS = [
    "pair masters/unpaired.yaml key",
    "pair masters/unpaired.yaml key --al 2.5 --diff",
    "pair masters/unpaired.yaml key --json",
    "pair masters/paired.yaml key",
    "pair logged/master.yaml key --pr-link https://example.org/pull/1",
    "pair masters/thinking-off.yaml key",
    "pair masters/k-in-cell.yaml key",
    "pair masters/absent-recipe.yaml key --al 2.5",
    "pair masters/absent-recipe.yaml key",
    "pair masters/unpaired.yaml key --al 3.5",
    "pair masters/unpaired.yaml kee",
    "pair masters/paired.yaml key-nosynthetic",
    "pair masters/other-k.yaml key",
    "pair masters/odd-thinking.yaml key",
    "pair masters/other-model.yaml key",
    "pair masters/other-framework.yaml key",
    "pair masters/evaluation.yaml key",
    "pair masters/engine-switch.yaml key",
    "pair masters/names-no-speculation.yaml key",
    "pair masters/forced-recipe.yaml key",
    "pair masters/names-old-image.yaml key",
    "pair masters/names-unknown-model.yaml key",
    "pair vllm.yaml key",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
