"""`sweep plan` on the examples, and on InferenceX's own master configs."""

import csv
import json
from collections import Counter

import pytest
from support import (
    ROOT,
    SHARED,
    columns,
    load,
    needs_shared,
)

from synthaccept.groups import grouped


def test_the_schema_2_pair_has_the_jobs_of_the_first(planned_jobs):
    keys = ("topology", "arm", "acceptance_length", "prefill_gpus", "decode_gpus", "concurrencies")

    first = planned_jobs(target=ROOT / "configs/plans/gb200-pair.yaml")
    second = planned_jobs(target=ROOT / "configs/plans/gb200-pair-schema2.yaml")

    assert columns(second, *keys) == columns(first, *keys)


CURRENT_KEYS = {
    "nvidia-master.yaml:dsv41flash-fp4-gb300-dynamo-vllm-agentic-dspark-agg": (5, 3.51, [4] * 4),
    "nvidia-master.yaml:qwen3.8next-fp4-gb300-sglang-agentic-mtp": (3, 2.32, [1] * 8),
    "amd-master.yaml:musespark-fp4-mi355x-sglang-agentic-dflash": (7, 4.05, [8, 8, 8, 4, 4, 4]),
}
CURRENT_CONFIGS = SHARED / "data/inferencex-current/inferencex-e2e/configs"


@needs_shared
@pytest.mark.parametrize("key", CURRENT_KEYS)
def test_the_current_agentic_keys_are_planned_at_their_reference_values(planned_jobs, key):
    k, length, gpus = CURRENT_KEYS[key]

    forced = planned_jobs(target=f"{CURRENT_CONFIGS}/{key}")[1::2]

    assert columns(forced, "draft_length", "acceptance_length", "gpus") == [(k, length, count) for count in gpus]


@needs_shared
def test_the_current_fixed_length_key_is_planned(planned_jobs):
    forced = planned_jobs(
        "acceptance_lengths=[2.5]", target=f"{CURRENT_CONFIGS}/amd-master.yaml:dsr1-fp4-mi355x-sglang-mtp"
    )[1::2]

    sizes = [load(path)["roles"]["agg"]["args"]["chunked-prefill-size"] for path in columns(forced, "recipe")]
    assert columns(forced, "concurrencies") == [[4], [8], [16], [32], [64]]
    assert sizes == [196608, 196608, 196608, 196608, 32768]


RECIPE_HAS_MORE_CONCURRENCIES = {"dsv4-fp4-gb200-dynamo-sglang-mtp", "dsv4-fp4-gb300-dynamo-sglang-mtp"}
MASTER_UNDERCOUNTS = {
    "dsv4-fp4-b200-dynamo-vllm-mtp",
    "kimik3-fp4-gb200-dynamo-vllm-agentic",
    "minimaxm3-fp4-gb300-dynamo-vllm-agentic-mtp-disagg",
}


def generated_jobs():
    """Yield each key whose recipes are checked in, with the speculative jobs that InferenceX's generator gives it."""
    if not SHARED.is_dir():
        return
    checkout = SHARED / "data/inferencex"
    recipes = checkout / "benchmarks/multi_node/srt-slurm-recipes"
    with open(SHARED / "data/expected/jobs.tsv") as table:
        rows_by_key = grouped(csv.DictReader(table, delimiter="\t"), lambda row: row["key"])

    for key, rows in rows_by_key.items():
        names = [row["recipe"].partition(":")[0] for row in rows]
        paths = [
            checkout / name if "benchmarks/" in name else recipes / name.removeprefix("recipes/") for name in names
        ]
        if all(path.is_file() for path in paths):
            speculative = [row for row, path in zip(rows, paths, strict=True) if speculates(path)]
            yield pytest.param(key, speculative, id=key)


def speculates(recipe):
    settings = [line for line in recipe.read_text().splitlines() if not line.lstrip().startswith("#")]
    return any("speculative" in line for line in settings)


@needs_shared
@pytest.mark.parametrize(("key", "rows"), list(generated_jobs()))
def test_the_real_arm_has_the_jobs_of_inferencexs_generator(plan_key, key, rows):
    done = plan_key("acceptance_lengths=[]", target=f"{SHARED}/data/inferencex/configs/nvidia-master.yaml:{key}")

    planned = json.loads(done.stdout)["jobs"]
    loads = [",".join(map(str, concurrencies)) for concurrencies in columns(planned, "concurrencies")]
    gpus = [(int(row["prefill_gpus"]), int(row["decode_gpus"])) for row in rows]
    assert len(planned) == len(rows)

    has_other_loads = Counter(loads) != Counter(columns(rows, "concurrencies"))
    assert has_other_loads == (key in RECIPE_HAS_MORE_CONCURRENCIES) == ("concurrencies are" in done.stderr)

    has_other_gpus = Counter(columns(planned, "prefill_gpus", "decode_gpus")) != Counter(gpus)
    assert has_other_gpus == (key in MASTER_UNDERCOUNTS) == ("the cell counts" in done.stderr)
