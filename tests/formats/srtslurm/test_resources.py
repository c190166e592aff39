import pytest

from synthaccept.formats.srtslurm.resources import gpus

WORKER_ON_PART_OF_ITS_NODES = {"agg_nodes": 2, "agg_workers": 1, "gpus_per_agg": 2}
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


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        ({"resources": WORKER_ON_PART_OF_ITS_NODES}, (8, 0)),
        ({"resources": DECODE_ON_THE_PREFILL_NODES}, (2, 6)),
        ({"roles": {"agg": {"nodes": 1, "gpus": 2}}}, (2, 0)),
        ({"roles": COLOCATED_ROLES}, (8, 4)),
        ({"resources": {}}, None),
    ],
)
def test_gpus_are_counted_as_srtctl_does(content, counts):
    assert gpus(content) == counts
