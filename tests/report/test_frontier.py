"""Which results are pooled as repeats, and which points are on a frontier."""

import json
import random

import pytest
from made_up_results import arm, result
from support import save

from synthaccept.report import frontier
from synthaccept.report.point import Point


def random_point(rng):
    return Point(
        arm=rng.choice("ab"),
        isl=rng.choice([1, 2]),
        interactivity=rng.randint(1, 8),
        tput_per_gpu=rng.randint(1, 8),
        status=rng.choice(["ok", "ok", "failed"]),
    )


def dominates(rival, point):
    if rival.status != "ok" or rival.arm != point.arm or rival.isl != point.isl:
        return False
    is_as_good = rival.interactivity >= point.interactivity and rival.tput_per_gpu >= point.tput_per_gpu
    is_better = rival.interactivity > point.interactivity or rival.tput_per_gpu > point.tput_per_gpu
    return is_as_good and is_better


@pytest.mark.parametrize("seed", range(50))
def test_the_frontier_is_the_one_that_brute_force_finds(seed):
    rng = random.Random(seed)
    points = [random_point(rng) for _ in range(60)]

    frontier.mark(points)

    for point in points:
        is_dominated = any(dominates(rival, point) for rival in points)
        assert point.on_frontier == (point.status == "ok" and not is_dominated)


def test_repeats_are_pooled_but_other_models_and_lengths_are_not(report):
    repeats = [
        result(users=4, step_ms=10, length=1, total_input_tokens=10_240),
        result(users=4, step_ms=20, length=1, total_input_tokens=9_900),
        result(users=4, step_ms=40, length=1, total_input_tokens=10_500),
    ]
    other_model = result(users=4, step_ms=99, length=1, model_id="org/model-fp8")
    other_length = result(users=4, step_ms=99, length=1, total_input_tokens=80_000)

    points = report(arm("a", [*repeats, other_model, other_length]))["points"]

    assert [point["repeats"] for point in points] == [3, 1, 1]
    assert [point["on_frontier"] for point in points] == [True, True, True]
    assert points[0]["interactivity"] == 50
    assert points[0]["interactivity_range"] == [25, 100]


def test_unlike_results_are_not_pooled_silently(report):
    fast = result(users=1, step_ms=10, length=1)
    slow = result(users=1, step_ms=40, length=1)
    at_a_set_rate = result(users=1, step_ms=10, length=1, request_rate=5)

    document = report(arm("a", [fast, slow, at_a_set_rate]))

    assert [point["repeats"] for point in document["points"]] == [2, 1]
    assert "2 repeats differ" in document["warnings"][0]


def test_rows_of_other_set_ups_are_no_repeats(report):
    row = {"hw": "b200", "tp": 8, "ep": 1, "dp_attention": "true", "conc": 4, "median_intvty": 50, "tput_per_gpu": 7}
    rows = [row, row, row | {"spec_decoding": "mtp"}, row | {"recipe_fingerprint": "abc"}, row | {"pcp_size": 2}]
    save(json.dumps(rows), "rows.json")

    points = report("--arm=a=rows.json")["points"]

    assert [(point["topology"], point["repeats"]) for point in points] == [
        ("b200 tp8 dpa", 2),
        ("b200 tp8 dpa", 1),
        ("b200 tp8 dpa", 1),
        ("b200 tp8 pcp2 dpa", 1),
    ]


def test_exact_lengths_that_are_close_stay_apart(report):
    longer = result(users=4, step_ms=10, length=1, total_input_tokens=10 * 8192)
    shorter = result(users=4, step_ms=10, length=1, total_input_tokens=10 * 7168)
    save(f"{json.dumps(longer)}\n{json.dumps(shorter)}", "appended_gpus_8.json")

    points = report("--arm=a=appended_gpus_8.json")["points"]

    assert [point["isl"] for point in points] == [7168, 8192]
