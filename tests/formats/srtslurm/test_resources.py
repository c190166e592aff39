import pytest

from synthaccept.errors import Place
from synthaccept.formats.srtslurm import resolved
from synthaccept.formats.srtslurm.resources import gpus

FOUR_A_NODE = {"gpus_per_node": 4}
DECODE_ON_THE_PREFILL_NODES = {
    "gpus_per_node": 8,
    "prefill_nodes": 1,
    "prefill_workers": 1,
    "gpus_per_prefill": 2,
    "decode_nodes": 0,
    "decode_workers": 3,
}
COLOCATED_ROLES = {
    "prefill": {"nodes": 2, "workers": 1},
    "decode": {"nodes": "colocate", "workers": 4, "gpus": 1},
}


def two_workers(engine, resources=None, **args):
    return {"engine": engine, "resources": resources, "roles": {"agg": {"nodes": 4, "workers": 2, "args": args}}}


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        ({"resources": {"agg_nodes": 2, "agg_workers": 1, "gpus_per_agg": 2}}, (2, 0)),
        ({"resources": {"agg_nodes": 2, **FOUR_A_NODE}}, (8, 0)),
        ({"resources": DECODE_ON_THE_PREFILL_NODES}, (2, 6)),
        ({"roles": {"agg": {"nodes": 1, "gpus": 2}}}, (2, 0)),
        ({"roles": COLOCATED_ROLES, "resources": FOUR_A_NODE}, (8, 4)),
        # A node's size is never assumed.
        ({"roles": COLOCATED_ROLES}, None),
        ({"resources": {"agg_nodes": 2}}, None),
        ({"resources": {}}, None),
        (two_workers("atom"), None),
        # The engine's own sizes tell, and show a worker that leaves GPUs idle.
        (two_workers("trtllm", tensor_parallel_size=8, pipeline_parallel_size=2), (32, 0)),
        (two_workers("vllm", tensor_parallel_size=2, data_parallel_size=4), (16, 0)),
        (two_workers("sglang", tp_size=2, dp_size=4), (16, 0)),
        (two_workers("sglang", tp_size=4, dp_size=4, enable_dp_attention=True), (8, 0)),
        (two_workers("sglang", FOUR_A_NODE, tp_size=2), (4, 0)),
    ],
)
def test_gpus_are_counted_as_the_workers_use_them(content, counts):
    workers = resolved.variant("", content, lambda _path: Place("recipe.yaml")).workers

    assert gpus(content, workers) == counts
