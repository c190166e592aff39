"""How often `verify` is wrong about simulated runs. benchmarks/verdict_rates.py measures the rates with more runs."""

import numpy as np
import pytest
from simulated_engines import trtllm
from simulated_engines.traffic import Run, accept_chances
from simulated_engines.trials import BATCHES, ERROR, EVIDENCE, EVIDENCE_OF_REAL_RUNS, RANKS, SGLANG_LOG, Trials

each_kind = pytest.mark.parametrize("evidence", EVIDENCE, ids=lambda evidence: evidence.name)


def runs_judged(trials, verdict):
    return [trial.run for trial in trials if trial.verdict == verdict]


@each_kind
def test_honest_forced_runs_are_verified_and_hardly_ever_a_mismatch(evidence, tmp_path):
    maker = Trials(evidence, tmp_path, most_drafts=2_000_000)

    trials = [maker.honest(ranks) for ranks in RANKS * 20]

    # At the target of 0.2%, one seed in nine has a mismatch among 60 runs, and one in 150 has two.
    mismatches = runs_judged(trials, "mismatch")
    assert len(mismatches) <= 1, mismatches
    assert len(runs_judged(trials, "verified")) >= 20


@each_kind
@pytest.mark.parametrize("error", [-ERROR, ERROR])
def test_a_small_error_is_a_mismatch_given_enough_independent_draws(evidence, error, tmp_path):
    maker = Trials(evidence, tmp_path)

    trials = [maker.wrong(ranks, error) for ranks in RANKS]

    assert [trial for trial in trials if trial.verdict != "mismatch"] == []


@each_kind
def test_forced_runs_are_not_verified_as_real(evidence, tmp_path):
    maker = Trials(evidence, tmp_path, most_drafts=500_000)

    trials = [maker.forced_claiming_real(ranks) for ranks in RANKS * 5]

    assert runs_judged(trials, "verified") == []


@pytest.mark.parametrize("evidence", EVIDENCE_OF_REAL_RUNS, ids=lambda evidence: evidence.name)
@pytest.mark.parametrize("spread", [0.0, 0.7], ids=["like requests", "unlike requests"])
def test_real_runs_are_not_a_mismatch_as_real(evidence, spread, tmp_path):
    maker = Trials(evidence, tmp_path)

    trials = [maker.real(ranks, batch, spread) for ranks in (1, 8) for batch in BATCHES]

    assert runs_judged(trials, "mismatch") == []


def test_a_real_sglang_log_of_large_batches_can_be_told_from_a_forced_one(tmp_path):
    maker = Trials(SGLANG_LOG, tmp_path)

    shapes = [maker.real(ranks=1, batch=256, spread=0.0).shape for _ in range(10)]

    assert "real" in shapes
    assert "forced" not in shapes


def test_the_simulated_table_is_the_one_that_torch_makes():
    # From torch.rand(65536) in torch 2.13.0, with the engine's seed.
    assert trtllm.table()[:3].tolist() == [0.734011709690094, 0.5467227697372437, 0.831397294998169]
    assert trtllm.table()[-1].item() == 0.6237365007400513


def test_the_shortcut_through_the_table_reads_the_entries_that_the_engine_does():
    batches = np.random.default_rng(0).integers(0, 257, size=(2, 300))
    uses = np.zeros(65536, dtype=int)
    for (_, step), size in np.ndenumerate(batches):
        uses[((41 + step) * 6007 + np.arange(size) * 1009) % 65536] += 1

    assert np.array_equal(trtllm.table_uses(batches, first_step=41), uses)


def test_a_simulated_real_run_has_the_length_asked_for():
    (chances,) = accept_chances(Run(al=2.27, forced=False))

    assert chances @ [1, 2, 3, 4] == pytest.approx(2.27)
