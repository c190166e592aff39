"""The variables that InferenceX's CI gives one job of a cell (benchmark-tmpl.yml and benchmark-multinode-tmpl.yml)."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from synthaccept.formats.inferencex.benchmark import HOST_MEMORY
from synthaccept.formats.inferencex.launch import FRAMEWORK, IS_AGENTIC, MODEL_PREFIX, SPEC_DECODING
from synthaccept.formats.inferencex.master import Cell, Workers
from synthaccept.model import EVAL_ONLY, RUN_EVAL
from synthaccept.text.data import get
from synthaccept.values import is_true

FIELD_OF_VARIABLE = {
    "MODEL": "model",
    "IMAGE": "image",
    "PRECISION": "precision",
    "RUNNER_TYPE": "runner",
    SPEC_DECODING: "spec-decoding",
    "KV_P2P_TRANSFER": "kv-p2p-transfer",
}
"""These are fields of the cell, or else of its entry."""
AGENTIC_SECONDS = 3600
CONTEXT_MARGIN = 256
"""MAX_MODEL_LEN is this much above a fixed-length request."""
JOB_LOGS = "/logs"
"""Where srtctl mounts the job's own folder of logs."""


def variables(cell: Cell, host_memory_gb: int | None) -> dict[str, str]:
    """Return the variables that all of a cell's jobs share."""
    values: dict[str, Any] = {name: cell.field(field) for name, field in FIELD_OF_VARIABLE.items()}
    values |= {
        MODEL_PREFIX: cell.launch.model,
        FRAMEWORK: cell.launch.framework,
        "DISAGG": is_true(cell.entry.get("disagg")),
        "ROUTER_METADATA": cell.field("router"),
        "ROUTER_VERSION": get(cell.field("router"), "version"),
        "SCENARIO_TYPE": cell.scenario,
        IS_AGENTIC: int(cell.agentic),
        "IS_MULTINODE": cell.multi_node,
        RUN_EVAL: False,
        EVAL_ONLY: False,
        # Power telemetry needs a cluster's own settings.
        "ENABLE_AGENTX_POWER": 0,
        "REQUIRE_POWER": 0,
    }

    if cell.agentic:
        values |= _of_agentic_load(cell, host_memory_gb)
    else:
        values |= _of_fixed_length_load(cell)

    if cell.multi_node:
        prefill, decode = cell.workers()
        values |= _of_role("PREFILL", prefill) | _of_role("DECODE", decode)
    else:
        values |= _of_single_node(cell.workers()[0])
    return {name: _spelled(value) for name, value in values.items()}


def own_variables(cell: Cell, concurrencies: Sequence[int]) -> dict[str, str]:
    """Return the variables that give one job its load, and that keep its results in its own folder."""
    own = {
        "CONC": str(concurrencies[0]),
        "CONC_LIST": " ".join(map(str, concurrencies)),
        "RESULT_FILENAME": "results",
        "RESULT_DIR": JOB_LOGS,
    }
    if cell.agentic:  # by default, its row would be written into the checkout
        own |= {"RESULT_DIR": f"{JOB_LOGS}/agentic", "AGENTIC_OUTPUT_DIR": JOB_LOGS}
    return own


def _of_agentic_load(cell: Cell, host_memory_gb: int | None) -> dict[str, Any]:
    backend = cell.content.get("kv-offload-backend")
    values = {
        "ISL": 0,
        "OSL": 0,
        "DURATION": cell.workload.get("duration") or AGENTIC_SECONDS,
        "KV_OFFLOADING": cell.kv_offloading,
        "KV_OFFLOAD_BACKEND": get(backend, "name"),
        "KV_OFFLOAD_BACKEND_VERSION": get(backend, "version"),
        "KV_OFFLOAD_BACKEND_METADATA": backend,
    }
    if host_memory_gb is not None:
        values[HOST_MEMORY] = host_memory_gb
    return values


def _of_fixed_length_load(cell: Cell) -> dict[str, Any]:
    isl, osl = cell.lengths()
    return {
        "ISL": isl,
        "OSL": osl,
        "MAX_MODEL_LEN": isl + osl + CONTEXT_MARGIN,
        "RANDOM_RANGE_RATIO": 0.8,
        "GPU_MONITOR_INTERVAL": 1,
        # InferenceX turns this off with speculation. A sweep keeps it, so that every arm is sent the same prompts.
        "USE_CHAT_TEMPLATE": True,
    }


def _of_role(prefix: str, workers: Workers) -> dict[str, Any]:
    return {
        f"{prefix}_NUM_WORKERS": workers.number,
        f"{prefix}_GPUS_PER_WORKER": workers.gpus_of_each,
        f"{prefix}_TP": workers.tp,
        f"{prefix}_PP_SIZE": workers.pp,
        f"{prefix}_DCP_SIZE": workers.dcp,
        f"{prefix}_PCP_SIZE": workers.pcp,
        f"{prefix}_EP": workers.ep,
        f"{prefix}_DP_ATTN": workers.dp_attention,
        f"{prefix}_HARDWARE": workers.hardware,
    }


def _of_single_node(worker: Workers) -> dict[str, Any]:
    return {
        "TP": worker.tp,
        "PP_SIZE": worker.pp,
        "DCP_SIZE": worker.dcp,
        "PCP_SIZE": worker.pcp,
        "EP_SIZE": worker.ep,
        "DP_ATTENTION": worker.dp_attention,
        "GPU_COUNT": worker.gpus,
    }


def _spelled(value: Any) -> str:
    """Spell a value as the workflow does. One that is absent is empty, which hides any of the user's own shell."""
    if value is None:
        return ""
    if isinstance(value, bool | dict):
        return json.dumps(value, default=str)
    return str(value)
