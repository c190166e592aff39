"""Pick runs from a grid, simulate them, and ask `verify` about their files."""

import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from synthaccept import verify

from . import atom, sglang, trtllm, vllm
from .traffic import Run

ALS = (1.79, 2.27, 2.49, 3.0, 3.51, 3.78)
DRAFT_LENGTHS = (3, 7)
RANKS = (1, 8, 32)
OUTPUT_TOKENS = (128, 256, 1024)
BATCHES = (1, 4, 16, 64, 256)
FEWEST_DRAFTS = 1000
MOST_DRAFTS = 30_000_000
MOST_BATCHES = 150_000
"""The batches that a run may have, over all its ranks. A longer run gets larger batches, as in a real benchmark."""
ERROR = 0.05
DRAWS_TO_SEE_ERROR = 20_000


class Evidence(NamedTuple):
    """A kind of file that an engine leaves."""

    name: str
    file: str
    write: Callable
    hides_ranks: bool
    """Whether the ranks are summed or unlabelled, so that `verify` must be told how many there are."""


VLLM_METRICS = Evidence("vLLM metrics", "metrics.txt", vllm.write_metrics, hides_ranks=False)
SGLANG_LOG = Evidence("SGLang log", "server.log", sglang.write_log, hides_ranks=False)
EVIDENCE = (
    VLLM_METRICS,
    VLLM_METRICS._replace(name="vLLM metrics, placeholders", write=partial(vllm.write_metrics, placeholders=True)),
    VLLM_METRICS._replace(name="vLLM metrics, context limit", write=partial(vllm.write_metrics, context_limit=True)),
    Evidence("vLLM log", "server.log", vllm.write_log, hides_ranks=True),
    Evidence("vLLM log, placeholders", "server.log", partial(vllm.write_log, placeholders=True), hides_ranks=True),
    Evidence("vLLM log, context limit", "server.log", partial(vllm.write_log, context_limit=True), hides_ranks=True),
    SGLANG_LOG,
    Evidence("SGLang metrics", "metrics.txt", sglang.write_metrics, hides_ranks=False),
    Evidence("TensorRT-LLM metrics", "metrics.txt", trtllm.write_metrics, hides_ranks=True),
    Evidence("ATOM log", "server.log", atom.write_log, hides_ranks=True),
    Evidence("ATOM metrics", "metrics.txt", atom.write_metrics, hides_ranks=True),
)
EVIDENCE_OF_REAL_RUNS = (VLLM_METRICS, SGLANG_LOG)


class Trial(NamedTuple):
    """A run, and what `verify` said of it."""

    run: Run
    verdict: str
    shape: str


class Trials:
    """Makes trials of one kind of evidence in a folder. The same seed gives the same trials."""

    def __init__(self, evidence, folder, seed=0, most_drafts=MOST_DRAFTS):
        self.evidence = evidence
        self.path = folder / evidence.file
        self.rng = np.random.default_rng([seed, zlib.crc32(evidence.name.encode())])
        self.most_drafts = most_drafts

    def honest(self, ranks):
        """Judge a forced run against its own AL."""
        run = self._pick(ranks)
        self.evidence.write(run, self.rng, self.path)
        return self._judge(run, al=run.al)

    def wrong(self, ranks, error):
        """Judge a run that is forced to `error` more than it claims, and has just enough independent draws."""
        claimed = self._pick(ranks)
        run = replace(claimed, al=round(claimed.al + error, 2), drafts=DRAWS_TO_SEE_ERROR)
        while True:
            draws = self.evidence.write(run, self.rng, self.path)
            if DRAWS_TO_SEE_ERROR <= draws <= 1.25 * DRAWS_TO_SEE_ERROR:
                return self._judge(run, al=claimed.al)

            growth = min(30, 1.1 * DRAWS_TO_SEE_ERROR / max(draws, 1))
            run = replace(run, drafts=round(run.drafts * growth))
            if run.drafts > MOST_DRAFTS:  # its batches share too many draws
                run = replace(run, drafts=run.drafts // 4, batch=max(1, run.batch // 4), sweep=False)

    def forced_claiming_real(self, ranks):
        """Judge a forced run against the claim that it was real."""
        run = self._pick(ranks)
        self.evidence.write(run, self.rng, self.path)
        return self._judge(run, real=True)

    def real(self, ranks, batch, spread):
        """Judge a real run of 400 to 4,000 batches on each rank, and at most a million drafts, as real."""
        drafts = min(1_000_000, ranks * batch * self._between(400, 4000))
        run = replace(self._pick(ranks), forced=False, batch=batch, spread=spread, drafts=drafts)
        self.evidence.write(run, self.rng, self.path)
        return self._judge(run, real=True)

    def _pick(self, ranks):
        drafts = self._between(FEWEST_DRAFTS, self.most_drafts)
        return Run(
            al=self._one_of(ALS),
            k=self._one_of(DRAFT_LENGTHS),
            ranks=ranks,
            drafts=drafts,
            output_tokens=self._one_of(OUTPUT_TOKENS),
            batch=self._one_of([batch for batch in BATCHES if drafts / batch <= MOST_BATCHES]),
            sweep=self._one_of([False, True]),
        )

    def _one_of(self, choices):
        return choices[self.rng.integers(len(choices))]

    def _between(self, low, high):
        """Return a whole number, with each order of magnitude equally likely."""
        return round(math.exp(self.rng.uniform(math.log(low), math.log(high))))

    def _judge(self, run, **claim):
        if self.evidence.hides_ranks:
            claim["ranks"] = run.ranks
        result = verify([self.path], **claim)
        return Trial(run, result.verdict, result.shape)
