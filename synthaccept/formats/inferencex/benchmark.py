"""InferenceX's benchmark scripts, which a recipe runs as a `custom` benchmark. They take their load from variables.

A script that lacks a variable, or its checkout, stops only after the servers have loaded the model.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from synthaccept.formats.inferencex.launch import IS_AGENTIC
from synthaccept.text import data
from synthaccept.text.data import get, mapping_at
from synthaccept.values import is_true, whole

WORKSPACE = "INFMAX_WORKSPACE"
"""The variable that names the checkout. srtctl mounts that at WORKSPACE_MOUNT."""
WORKSPACE_MOUNT = "/infmax-workspace"
SCRIPT_IN_COMMAND = rf"""{WORKSPACE_MOUNT}/(?P<script>[^\s;&|'"$]+\.(?:sh|py))\b"""

LOAD_VARIABLES = ("CONC", "CONC_LIST", "RESULT_FILENAME")
"""These tell apart the jobs of one topology."""
HOST_MEMORY = "TOTAL_CPU_DRAM_GB"

CURRENT_AGENTIC_SCRIPT = "benchmarks/srt_agentic.sh"
REPLAY_DEFAULTS = {
    "AGENTIC_WARMUP_GRACE_PERIOD": "1800",
    "AIPERF_DYNAMO_SESSION_TIMEOUT_SECONDS": "3600",
    "AIPERF_EXPERIMENTAL_FAST": "0",
    "AIPERF_HTTP_X_DYNAMO_SESSION_ID_FROM_CORRELATION_ID": "false",
    "AIPERF_LIVE_FAILED_REQUEST_THRESHOLD": "0.10",
    "AIPERF_PYTHON_VERSION": "3.11",
    "AIPERF_TRACE_IDLE_GAP_CAP_SECONDS": "300",
    "AIPERF_UNSAFE_OVERRIDE": "false",
    "AIPERF_USE_DYNAMO_CONV_AWARE_ROUTING": "1",
    "AIPERF_WARMUP_REQUESTS_PER_LANE": "10",
}
"""That script has no defaults. These are the workflow's, from benchmarks/runtime_settings.sh at 33ad5abb."""

_AGENTIC_NEEDS = "MODEL MODEL_PREFIX FRAMEWORK PRECISION CONC RESULT_FILENAME DURATION"
NEEDED_BY_SCRIPT = {
    "benchmarks/multi_node/agentic_srt.sh": f"{_AGENTIC_NEEDS} KV_OFFLOADING",
    CURRENT_AGENTIC_SCRIPT: f"{_AGENTIC_NEEDS} RESULT_DIR EVAL_ONLY IS_MULTINODE",
    "benchmarks/single_node/srt_fixed_sequence.sh": "MODEL FRAMEWORK CONC ISL OSL RESULT_FILENAME RESULT_DIR",
    "benchmarks/multi_node/srt_fixed_sequence.sh": "CONC_LIST ISL OSL PREFILL_NUM_WORKERS PREFILL_TP DECODE_TP",
}
"""The variables without which each script stops, in every version of it that was read."""


class Load(NamedTuple):
    """What a benchmark sends. The lengths are None for an agentic one."""

    concurrencies: list[int]
    isl: int | None
    osl: int | None


def is_custom(recipe: Mapping[str, Any]) -> bool:
    return bool(get(recipe, "benchmark", "type") == "custom")


def script_of(recipe: Mapping[str, Any]) -> str | None:
    """Return the path, within the checkout, of the script that a recipe runs. None if it runs none from there."""
    match = re.search(SCRIPT_IN_COMMAND, str(get(recipe, "benchmark", "command")))
    if match is None or not is_custom(recipe):
        return None
    return match["script"]


def variables_seen(recipe: Mapping[str, Any], exported: Mapping[str, str]) -> dict[str, str]:
    """Return the benchmark's variables. The recipe's `environment` beats those exported, and `benchmark.env` both."""
    merged = {**exported, **mapping_at(recipe, "environment"), **mapping_at(recipe, "benchmark", "env")}
    return {name: str(value) for name, value in merged.items() if value is not None}


def load_of(recipe: Mapping[str, Any], exported: Mapping[str, str]) -> Load | None:
    """Return the load of a recipe that runs one of InferenceX's benchmarks, or None if it runs another."""
    variables = variables_seen(recipe, exported)
    is_agentic = is_custom(recipe) and is_true(variables.get(IS_AGENTIC))
    if script_of(recipe) not in NEEDED_BY_SCRIPT and not is_agentic:
        return None

    listed = variables.get("CONC_LIST") or variables.get("CONC", "")
    numbers = [whole(word) for word in listed.split()]
    concurrencies = [number for number in numbers if number]
    return Load(concurrencies, whole(variables.get("ISL")) or None, whole(variables.get("OSL")) or None)


def without_load_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if name not in LOAD_VARIABLES}


def without_load(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recipe without the variables that tell apart the jobs of its topology."""
    settings = mapping_at(recipe, "benchmark")
    return {**recipe, "benchmark": settings | {"env": without_load_variables(mapping_at(settings, "env"))}}


def missing_variables(recipe: Mapping[str, Any], exported: Mapping[str, str]) -> list[str]:
    """Return the variables that a recipe's benchmark needs and will not have."""
    script = script_of(recipe)
    if script is None:
        return []

    variables = variables_seen(recipe, exported)
    needed = NEEDED_BY_SCRIPT.get(script, "").split()
    if needed and variables.get("KV_OFFLOADING") == "dram":
        needed += ["KV_OFFLOAD_BACKEND", "KV_OFFLOAD_BACKEND_METADATA", HOST_MEMORY]

    missing = [name for name in needed if not variables.get(name)]
    if HOST_MEMORY in needed and variables.get(HOST_MEMORY) == "0":
        missing.append(HOST_MEMORY)
    if not _mounts_the_workspace(recipe) and not _workspace(recipe, exported):
        missing.append(WORKSPACE)
    return missing


def workspace_problem(recipe: Mapping[str, Any], exported: Mapping[str, str]) -> str | None:
    """Return why the checkout that is named will not give the benchmark its script."""
    script = script_of(recipe)
    checkout = _workspace(recipe, exported)
    if script is None or not checkout or _mounts_the_workspace(recipe):
        return None

    if not os.path.isabs(checkout):
        return f"{WORKSPACE} is {checkout}, but the job starts in another folder, so it must be an absolute path"
    if not os.path.isfile(os.path.join(checkout, script)):
        return f"{WORKSPACE} is {checkout}, which does not hold {script}"
    return None


def _workspace(recipe: Mapping[str, Any], exported: Mapping[str, str]) -> str:
    """srtctl reads the variable in the batch script, which has the recipe's `environment` but not `benchmark.env`."""
    return str(get(recipe, "environment", WORKSPACE) or exported.get(WORKSPACE, ""))


def _mounts_the_workspace(recipe: Mapping[str, Any]) -> bool:
    mounts = [recipe.get("container_mounts"), recipe.get("extra_mount")]
    return any(WORKSPACE_MOUNT in text for _path, text in data.strings(mounts))
