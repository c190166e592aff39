"""A seeded fuzz of the parser and the editor: a damaged file is either handled, or refused and left untouched."""

import contextlib
import os
import random

import pytest
from support import CASES, ROOT, save

from synthaccept import Refusal, check, inject, strip

SEEDS = range(int(os.environ.get("SEEDS", "300")))
STRIP_SEEDS = SEEDS[0::2]
INJECT_SEEDS = SEEDS[1::2]

SAMPLE_PATHS = [*CASES.iterdir(), *ROOT.glob("configs/**/*.yaml"), ROOT / "tests/formats/kubernetes/manifest.yaml"]
SAMPLES = [path.read_bytes().decode() for path in sorted(SAMPLE_PATHS)]

SYNTAX_CHARACTERS = "{}[]:,'\"#\n\t\\-&*|>!?$ "
FRAGMENTS = ["null", "[]", "{}", ": 1", "&a ", "*a", "<<: *a", "-1", "1e999", "\r", "\u2028", "---\n", "true"]
VALUES = ["null", "[]", "{}", "[1]", "{a: b}", "0", "-1", "true", "x", "[{}]", "[[1], 2]", ".nan", "2026-01-01"]

NOT_FOLLOWED = "is not followed"


def with_another_value(rng, text, colon):
    """Return the text with the value after a colon replaced, most likely by one of another type."""
    value_end = len(text) - 1
    for stop in ",}\n":
        if stop in text[colon:]:
            value_end = min(value_end, text.index(stop, colon))
    return text[:colon] + ": " + rng.choice(VALUES) + text[value_end:]


def with_stray_syntax(rng, text, offset):
    """Return the text with a piece of YAML put in at an offset, where it may overwrite a few characters."""
    piece = rng.choice([*SYNTAX_CHARACTERS, *FRAGMENTS])
    overwritten = rng.choice([0, 1, 5])
    return text[:offset] + piece + text[offset + overwritten :]


def damaged(rng, text):
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(text))
        next_colon = text.find(": ", offset)
        if rng.random() < 0.5 and next_colon > 0:
            text = with_another_value(rng, text, next_colon)
        else:
            text = with_stray_syntax(rng, text, offset)
    return text


def save_damaged_file(seed):
    """Save a sample with some damage, and return its path. Half of the samples are injected first."""
    rng = random.Random(seed)
    path = save(rng.choice(SAMPLES))
    if rng.random() < 0.5:
        with contextlib.suppress(Refusal):
            inject(path)

    text = path.read_bytes().decode()
    return save(damaged(rng, text))


@pytest.mark.parametrize("seed", SEEDS)
def test_check_reads_a_damaged_file(seed):
    path = save_damaged_file(seed)
    before = path.read_bytes()

    findings = check(path)

    assert findings.files == 1
    assert path.read_bytes() == before


@pytest.mark.parametrize("seed", STRIP_SEEDS)
def test_strip_leaves_nothing_more_to_strip_or_refuses_and_changes_nothing(seed):
    path = save_damaged_file(seed)
    before = path.read_bytes()

    try:
        strip(path)
    except Refusal:
        assert path.read_bytes() == before
        return

    assert strip(path).changes == []


@pytest.mark.parametrize("seed", INJECT_SEEDS)
def test_inject_can_be_stripped_again_or_refuses_and_changes_nothing(seed):
    path = save_damaged_file(seed)
    before = path.read_bytes()

    try:
        injected = inject(path, al=1.5)
    except Refusal:
        assert path.read_bytes() == before
        return

    if any(NOT_FOLLOWED in message for message in injected.messages):
        # `inject` only warns of a switch that it cannot follow, but `strip` cannot call such a file stripped.
        with pytest.raises(Refusal, match=NOT_FOLLOWED):
            strip(path)
    else:
        stripped = strip(path)
        assert {change.acceptance_length for change in stripped.changes} == {None}
