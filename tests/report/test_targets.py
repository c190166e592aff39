"""On results made from a known step time, `--at`, `--max-ttft` and `--project reference` give the known answers."""

import pytest
from made_up_results import arm, result
from made_up_sweep import CONCURRENCIES, REFERENCE, TOPOLOGIES, MadeUpJob, grid, save_sweep
from support import columns

REAL_JOB = MadeUpJob("balanced", "nosynthetic", 2)
FORCED_JOB = MadeUpJob("balanced", "synthetic", 2)


def on_the_line(job, speed, fewer_users, more_users):
    share = (speed - job.speed(more_users)) / (job.speed(fewer_users) - job.speed(more_users))
    return (1 - share) * job.tput_per_gpu(more_users) + share * job.tput_per_gpu(fewer_users)


def test_the_throughput_is_read_between_two_points(report):
    forced, real = report(save_sweep([REAL_JOB, FORCED_JOB]), "--at=55")["at"]

    assert real["tput_per_gpu"] == pytest.approx(on_the_line(REAL_JOB, 55, 16, 64))
    assert forced["tput_per_gpu"] == pytest.approx(on_the_line(FORCED_JOB, 55, 64, 256))
    assert forced["overstatement"] == pytest.approx(forced["tput_per_gpu"] / real["tput_per_gpu"] - 1)
    assert real["overstatement"] is None
    assert (real["measured"]["concurrency"], forced["measured"]["concurrency"]) == (16, 64)


@pytest.mark.parametrize("speed", [5, 30, 50, 75, 110, 500])
def test_the_measured_point_is_the_one_that_brute_force_finds(report, speed):
    rows = report(save_sweep(grid(draft_lengths=[0, 1, 2, 3])), f"--at={speed}")["at"]

    assert len(rows) == 7
    assert rows == sorted(rows, key=lambda row: -(row["tput_per_gpu"] or 0))
    for row in rows:
        fast_enough = {}
        for topology in TOPOLOGIES:
            job = MadeUpJob(topology, row["arm"].split()[0], row["draft_length"])
            fast_enough |= {(topology, n): job.tput_per_gpu(n) for n in CONCURRENCIES if job.speed(n) >= speed}

        measured = row["measured"] and (row["measured"]["topology"], row["measured"]["concurrency"])
        assert measured == max(fast_enough, key=fast_enough.get, default=None)
        assert (row["tput_per_gpu"] is None) == (measured is None)


def test_nothing_is_extrapolated_at_either_end(report):
    rows = report(save_sweep([REAL_JOB, FORCED_JOB]), "--at=1", "--at=85")["at"]

    assert columns(rows, "interactivity", "arm") == [
        (1, "synthetic"),
        (1, "nosynthetic"),
        (85, "synthetic"),
        (85, "nosynthetic"),
    ]
    assert rows[1]["tput_per_gpu"] == pytest.approx(REAL_JOB.tput_per_gpu(256))
    assert rows[1]["note"] == "a lower bound, since its busiest point is faster"
    assert rows[0]["overstatement_note"] == "the pairs do not go down to this speed"
    assert (rows[2]["overstatement"], rows[2]["overstatement_note"]) == (None, "its twin does not reach this speed")
    assert (rows[3]["tput_per_gpu"], rows[3]["measured"]) == (None, None)


def test_a_failed_point_is_not_read_across(report):
    folder = save_sweep([REAL_JOB, FORCED_JOB], missing=[(REAL_JOB, 64)])

    forced, real = report(folder, "--at=40")["at"]

    assert real["tput_per_gpu"] == pytest.approx(REAL_JOB.tput_per_gpu(16))
    assert not real["interpolated"]
    assert "1 point failed" in real["note"]
    assert forced["overstatement_note"] == "read across a failed point; leaves out 1 failed pair"


def test_the_summary_names_the_real_arm_to_ship_and_the_overstatement(report):
    document = report(save_sweep([REAL_JOB, FORCED_JOB]), "--at=55")

    answer = document["summary"][1]
    assert answer.startswith("At 55 tokens/s per user, the best real arm is nosynthetic k=2")
    assert "on balanced at concurrency 16" in answer
    assert f"overstates its twin by {document['at'][0]['overstatement']:.1%}" in answer


def test_a_limit_on_ttft_keeps_slower_points_off_the_frontier(report):
    ttfts = {4: 100, 8: 200, 16: 201, 32: None}
    results = [result(users, 20 + users, length=1, median_ttft_ms=ttft) for users, ttft in ttfts.items()]

    document = report(arm("off", results), "--max-ttft=200", "--at=1")

    assert columns(document["points"], "on_frontier") == [True, True, False, False]
    assert set(columns(document["points"], "status")) == {"ok"}
    assert document["at"][0]["measured"]["concurrency"] == 8
    assert "keeps 2 points off" in " ".join(document["summary"])
    assert "keeps 1 point off the frontier, for lack of" in document["warnings"][0]


def test_each_draft_length_is_projected_to_its_own_reference_value(report):
    rows = report(save_sweep(grid(["balanced"]), concurrencies=[16]), "--project=reference")["projection"]

    assert len(rows) == 6
    for row in rows:
        forced = MadeUpJob("balanced", "synthetic", row["draft_length"])
        assert row["projected_to"] == REFERENCE[forced.k]
        assert row["interactivity"] == pytest.approx(forced.speed(16))
        assert row["tput_per_gpu"] == pytest.approx(forced.tput_per_gpu(16))


@pytest.mark.parametrize(("options", "lengths"), [([], []), (["--model=DeepSeek-V4-Pro"], [2.27])])
def test_a_projection_to_the_reference_needs_a_curve(report, options, lengths):
    document = report(arm("real", [result(users=4, step_ms=30, length=2, k=2)]), "--project=reference", *options)

    assert columns(document["projection"], "projected_to") == lengths
    assert any("not projected to a reference value" in line for line in document["warnings"]) == (not lengths)


def test_a_winner_says_so_if_a_rival_has_failed_points(report):
    folder = save_sweep(grid(["balanced"], [1, 2]), missing=[(REAL_JOB, 64)])

    document = report(folder, "--at=40")

    real_winner = next(row for row in document["at"] if not row["forced"])
    assert (real_winner["draft_length"], real_winner["note"]) == (1, "a rival lacks points, and may be better")
    assert "a rival lacks points" in document["summary"][1]


def test_a_limit_on_ttft_does_not_part_twins(report):
    def results(length, last_ttft):
        return [
            result(users, 20 + users, length, k=2, median_ttft_ms=ttft) for users, ttft in ((4, 9), (32, last_ttft))
        ]

    document = report(arm("2.5", results(2.5, 199)), arm("real", results(2, 201)), "--max-ttft=200", "--at=1")

    forced = document["at"][0]
    assert forced["overstatement"] == pytest.approx(0.25, abs=0.01)
    assert forced["overstatement_note"].endswith("leaves out 1 pair with one side over the limit on TTFT")
    assert any("within the limit on TTFT" in line for line in document["warnings"])
