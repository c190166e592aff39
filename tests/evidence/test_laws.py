"""What each engine's law does to a verdict: which draws are shared, and how a step's length is distributed."""

import json
import random

import pytest
from engine_output import atom_lines, atom_metrics, sglang_forced_lines, sglang_start, trtllm_metrics, vllm_metrics
from support import job, save, trtllm, vllm

from synthaccept import Counts, Injector, Law, verify
from synthaccept.engine_api import registry

FORCED = [0, 7300, 2700, 0]
"""The steps that accepted 0, 1, 2 and 3 drafts, in a run that is forced to 2.27."""


def two_servers(text):
    return [save(text, "a/server"), save(text, "b/server")]


def test_vllms_ranks_draw_by_themselves():
    scrape = vllm_metrics(FORCED, 'engine="0"') + vllm_metrics(FORCED, 'engine="1"')

    assert verify(save(scrape, "metrics.txt"), al=2.27).draws == 20_000


@pytest.mark.parametrize("output", [trtllm_metrics, atom_metrics, atom_lines])
def test_servers_with_a_fixed_seed_give_the_draws_of_one(output):
    verdict = verify(two_servers(output(FORCED)), al=2.27, ranks=1)

    assert (verdict.drafts, verdict.draws) == (20_000, 10_000)


@pytest.mark.parametrize(("seeds", "draws"), [((1, 2), 800), ((42, 42), 400)])
def test_sglangs_servers_share_their_draws_only_if_they_have_one_seed(seeds, draws):
    lines = sglang_forced_lines(random.Random(1), 2.27, count=10)
    logs = [save(sglang_start(seed=seed) + lines, f"{number}.log") for number, seed in enumerate(seeds)]

    assert verify(logs, al=2.27).draws == draws


def test_sglangs_ranks_share_their_draws_across_the_logs_of_several_nodes():
    logs = []
    for rank in range(4):
        lines = sglang_forced_lines(random.Random(1), 2.27, count=10, rank=f"DP{rank} TP{rank}")
        logs.append(save(lines, f"n{rank}_decode_w0.out"))

    assert verify(logs, al=2.27).draws == 400


def test_dynamos_lines_name_no_rank_so_the_start_up_line_gives_their_number():
    lines = sglang_forced_lines(random.Random(1), 2.27, count=10, rank="X")
    in_dynamos_format = lines.replace("[2026-08-21 10:15:02 X]", "2026-08-21T10:15:02.206058Z  INFO log_decode_stats:")

    assert verify(save(sglang_start(ranks=8) + in_dynamos_format * 8, "server.log"), al=2.27).draws == 400


def test_the_recipe_gives_the_ranks_that_tensorrt_llm_sums_up():
    save(job("trtllm", trtllm(3) | {"enable_attention_dp": True, "tensor_parallel_size": 16}), "7/config.yaml")
    save(trtllm_metrics(FORCED), "7/logs/metrics.txt")

    assert verify("7", al=2.27).draws == 10_000 / 16


def test_atoms_log_gives_the_ranks_that_its_lines_do_not_name():
    start = "[atom 10:15:02] Engine Core Mgr: Starting EngineCore for DP rank 7/8\n"

    assert verify(save(start + atom_lines(FORCED), "server.log"), al=2.27).draws == 10_000 / 8


@pytest.mark.parametrize(("ranks", "verdict"), [(None, "unverified"), (1, "mismatch"), (8, "verified")])
def test_an_error_that_unseen_ranks_could_explain_is_unverified_until_their_number_is_given(ranks, verdict):
    scrape = save(trtllm_metrics([0, 7000, 3000, 0]), "metrics.txt")

    assert verify(scrape, al=2.27, ranks=ranks).verdict == verdict


def test_an_error_that_vllms_servers_could_share_is_unverified():
    scrapes = [save(vllm_metrics([0, 7170, 2830, 0], created=number), f"{number}.txt") for number in range(1, 5)]

    verdict = verify(scrapes, al=2.27)

    assert verdict.verdict == "unverified"
    assert "verify each by itself" in verdict.reasons[0]


def test_the_bias_of_tensorrt_llms_table_is_never_averaged_away():
    steps = [0, 72_790_000, 27_210_000, 0]

    assert verify(save(trtllm_metrics(steps), "metrics.txt"), al=2.27, ranks=1).verdict == "verified"


def rates_echo(rates):
    config = {"method": "mtp", "rejection_sample_method": "synthetic", "synthetic_acceptance_rates": rates}
    return f"non-default args: { ({'speculative_config': config}) }\n"


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ([2000, 3000, 3000, 2000], "verified"),
        ([2200, 3000, 3000, 2000], "verified"),
        ([3000, 2000, 2000, 3000], "mismatch"),
        ([0, 5000, 5000, 0], "mismatch"),
    ],
    ids=["those rates", "with placeholders", "other rates", "two lengths"],
)
def test_the_rates_in_the_launch_hold_for_the_metrics_beside_it(steps, verdict):
    save(rates_echo([0.8, 0.5, 0.2]), "job/server.log")
    save(vllm_metrics(steps), "job/metrics.txt")

    assert verify("job", al=2.5).verdict == verdict


def test_the_rates_in_the_recipe_hold_too():
    save(
        job(args=vllm(3, rejection_sample_method="synthetic", synthetic_acceptance_rates=[0.8, 0.5, 0.2])),
        "7/config.yaml",
    )
    save(vllm_metrics([2000, 3000, 3000, 2000]), "7/logs/metrics.txt")

    assert verify("7", al=2.5).verdict == "verified"
    assert verify("7", real=True).verdict == "unverified"


class Geometric(Injector):
    name = title = "geometric"
    law = Law("geometric")

    def read_result(self, result):
        if "reached" not in result:
            return None
        reached = tuple(result["reached"])
        return Counts(drafts=10_000, accepted=sum(reached), positions=reached, forced=result.get("forced"))


@pytest.mark.parametrize(
    ("result", "claim", "verdict", "shape"),
    [
        ({"reached": [6280, 3940, 2480]}, {"al": 2.27}, "verified", "unknown"),
        ({"reached": [6280, 3940, 2480], "forced": True}, {"al": 2.27}, "verified", "forced"),
        ({"reached": [6280, 3940, 2480]}, {"al": 2.35}, "mismatch", "unknown"),
        ({"reached": [10_000, 2700, 0]}, {"al": 2.27}, "mismatch", "unknown"),
        ({"reached": [6280, 3940, 2480]}, {"real": True}, "unverified", "unknown"),
        ({"reached": [6280, 3940, 2480], "forced": False}, {"real": True}, "verified", "real"),
    ],
)
def test_under_a_geometric_law_only_the_launch_tells_forced_from_real(monkeypatch, result, claim, verdict, shape):
    # At k = 3, llama.cpp logs the rates 0.628, 0.394 and 0.248 for a length of 2.27.
    monkeypatch.setattr(registry, "every", lambda: (Geometric(),))

    judged = verify(save(json.dumps(result), "result.json"), **claim)

    assert (judged.verdict, judged.shape) == (verdict, shape)
