"""Evidence that is untidy, cut or corrupted."""

import json
import os
import random
from pathlib import Path

import pytest
from engine_output import atom_lines, atom_metrics, sglang_line, trtllm_metrics, vllm_line, vllm_metrics
from support import CAPTURES, save

from synthaccept import Refusal, verify
from synthaccept.evidence import evidence_file

# Each list counts the steps that accepted 0, 1, 2 and 3 drafts. Both have a mean of 2.27.
FORCED = [0, 7300, 2700, 0]
REAL = [3000, 3000, 2300, 1700]

SEEDS = range(int(os.environ.get("SEEDS", "100")))
JUNK = ["", "0", "9" * 30, "9" * 400, ".", ",", "-", "NaN", "e999", '"', "\n", "{", "\\"]


def test_a_log_is_read_through_colours_binary_noise_and_a_cut_end(monkeypatch):
    monkeypatch.setattr(evidence_file, "CHUNK_BYTES", 1000)
    noise = b"\xff\x00\r100%|" * 500 + b"\n2026-08-21T10:15:02Z  INFO loggers.log: "
    line = vllm_line(FORCED)
    line = line.replace("SpecDecoding", "\x1b[32mSpecDecoding")
    line = line.replace("Drafted: ", "\x1b[0mDrafted: ")
    line = line.replace("\n", "\r\n")
    cut_line = vllm_line(REAL)[:-50]
    Path("log").write_bytes((noise + line.encode()) * 7 + cut_line.encode())

    verdict = verify("log", al=2.27)

    assert verdict.verdict == "verified"
    assert verdict.drafts == 70_000


def test_a_scrape_that_is_cut_anywhere_is_never_a_mismatch():
    text = vllm_metrics(FORCED)

    verdicts = set()
    for end in range(len(text)):
        scrape = save("\ufeff" + text[:end], "metrics.txt")
        verdicts.add(verify(scrape, al=2.27).verdict)

    assert verdicts == {"verified", "unverified"}


def damaged(text, rng):
    """Return the text with junk at three places that hold no letter."""
    places = [index for index, character in enumerate(text) if not character.isalpha()]
    for place in rng.sample(places, 3):
        junk = rng.choice(JUNK)
        overwritten = rng.choice([0, 1, 4])
        text = text[:place] + junk + text[place + overwritten :]
    return text


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_evidence_never_crashes(launch_lines, seed):
    rng = random.Random(seed)
    originals = [
        vllm_metrics(FORCED),
        vllm_line(FORCED),
        trtllm_metrics(FORCED),
        atom_metrics(FORCED),
        atom_lines(FORCED),
        sglang_line(2.2),
        launch_lines("decode", "vllm serve -sc {}"),
        (CAPTURES / "real/result-c1.json").read_text(),
    ]
    evidence = save(damaged(rng.choice(originals), rng), "evidence")
    claimed = 2.27 if seed % 2 else None

    try:
        verdict = verify(evidence, al=claimed, real=claimed is None)
    except Refusal as refusal:
        assert "not a whole JSON result" in refusal.cause
    else:
        document = json.loads(json.dumps(verdict.as_json(), allow_nan=False))
        assert document["verdict"] in str(verdict)
