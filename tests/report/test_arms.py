"""What an arm's name says of its acceptance."""

import pytest
from made_up_results import arm, result


@pytest.mark.parametrize(
    ("name", "forced"),
    [
        ("non-synthetic", False),
        ("not forced", False),
        ("without_synthetic", False),
        ("synthetic-off", False),
        ("gb200 real", False),
        ("synthetic-no-eplb", True),
        ("Forced, cache off", True),
        ("forced-baseline", None),
        ("unreal", None),
        ("reinforced", None),
    ],
)
def test_a_name_says_forced_or_real_or_neither(only_point, name, forced):
    point = only_point(arm(name, [result(users=1, step_ms=30, length=2)]))

    assert point["forced"] is forced


def test_real_counts_under_a_forced_name_are_a_mismatch(only_point):
    point = only_point(arm("forced", [result(users=1, step_ms=30, length=2, k=2)]))

    assert point["status"] == "mismatch"
