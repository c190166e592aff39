"""The rows that InferenceX makes of its runs, fixed-length and agentic, in its artifacts and in its public API."""

from __future__ import annotations

from pathlib import Path

from synthaccept.results import rows
from synthaccept.results.result import AGENTIC, Deployment, LoadGenerator, Result, Throughput
from synthaccept.results.rows import Row, positive_integer, positive_number
from synthaccept.text.data import get, mapping_at
from synthaccept.values import is_true

PLATFORM_KEYS = ("hw", "hardware", "framework", "precision")
"""These start the name of a topology."""

SETUP_KEYS = ("spec_decoding", "spec_method", "image", "kv_offloading", "offload_mode", "recipe_fingerprint")
CONDITION_KEYS = ("image", "kv_offloading", "offload_mode")

ROLE_PREFIXES = ("", "prefill_", "decode_")
"""How the keys for parallelism start: in a single-node row, and for each role of a multi-node one."""


def read(row: Row, path: Path) -> Result | None:
    if "request_metrics" in row:
        return _read_agentic(row, path)

    flattened = mapping_at(row, "metrics") | row  # the public API keeps its figures under `metrics`
    if "tput_per_gpu" in flattened and "total_token_throughput" not in row:
        return _read_fixed_length(flattened, path)
    return None


def _read_fixed_length(row: Row, path: Path) -> Result:
    per_gpu = Throughput(
        total=positive_number(row.get("tput_per_gpu")),
        output=positive_number(row.get("output_tput_per_gpu")),
        input=positive_number(row.get("input_tput_per_gpu")),
    )
    has_no_output = "output_tput_per_gpu" in row and not per_gpu.output
    return _labelled_result(row, path, per_gpu)._replace(
        isl=positive_integer(row.get("isl")),
        osl=positive_integer(row.get("osl")),
        output_tokens=0 if has_no_output else None,
        interactivity=positive_number(row.get("median_intvty")),
        ttft_ms=rows.in_milliseconds(row.get("median_ttft")),
    )


def _read_agentic(row: Row, path: Path) -> Result:
    # In these rows, InferenceX divides all three rates by all the GPUs.
    rates = mapping_at(row, "request_metrics", "throughput", "per_gpu")
    per_gpu = Throughput(
        total=positive_number(rates.get("total_tput_tps")),
        output=positive_number(rates.get("output_tput_tps")),
        input=positive_number(rates.get("input_tput_tps")),
    )

    completed = None
    stated = row.get("num_requests_successful", get(row, "request_accounting", "records_profiled"))
    if stated is not None:
        completed = positive_integer(stated) or 0

    latency = mapping_at(row, "request_metrics", "latency")
    return _labelled_result(row, path, per_gpu)._replace(
        scenario=rows.name(row.get("scenario_type")) or AGENTIC,
        completed=completed,
        failed=_measured_failures(mapping_at(row, "request_accounting")),
        output_tokens=None if per_gpu.output else 0,
        interactivity=positive_number(get(latency, "intvty", "p50")),
        e2e_interactivity_p90=positive_number(get(latency, "e2e_norm_intvty", "p90")),
        ttft_ms=rows.in_milliseconds(get(latency, "ttft", "p50")),
    )


def _measured_failures(accounting: Row) -> int:
    """Return how many requests failed after the warm-up.

    A record is dropped if it is of the warm-up or has an error. The count of errors includes those of the warm-up.
    """
    dropped = positive_integer(accounting.get("records_dropped_total"))
    if dropped is None:
        return positive_integer(accounting.get("records_error_dropped")) or 0
    warm_up = positive_integer(accounting.get("records_warmup_dropped")) or 0
    return max(dropped - warm_up, 0)


def _labelled_result(row: Row, path: Path, per_gpu: Throughput) -> Result:
    """Return what both kinds of row say of the model, the deployment and the concurrency."""
    layouts = [_parallelism(row, prefix) for prefix in ROLE_PREFIXES]
    parallelism = " + ".join(layout for layout in layouts if layout)
    topology = f"{_joined_values(row, PLATFORM_KEYS)} {parallelism}".strip()

    # A single-node row repeats one count under the keys of both roles, and sometimes misstates it.
    gpus = positive_integer(row.get("num_gpus"))
    if row.get("is_multinode") is True:
        prefill_gpus = positive_integer(row.get("num_prefill_gpu")) or 0
        decode_gpus = positive_integer(row.get("num_decode_gpu")) or 0
        gpus = (prefill_gpus + decode_gpus) or gpus
        if gpus:
            topology += f", {gpus} GPUs"

    traces = rows.name(get(row, "dataset", "loader")) or ""
    return Result(
        file=path,
        row={},  # it has no counts of drafts
        model=rows.name(row.get("model_id") or row.get("model")),
        concurrency=positive_integer(row.get("conc")),
        deployment=Deployment(topology, gpus, per_gpu),
        is_labelled_plain=row.get("spec_decoding", row.get("spec_method")) == "none",
        setup=_joined_values(row, SETUP_KEYS),
        conditions=f"{_joined_values(row, CONDITION_KEYS)} {traces}".strip(),
    )


def _joined_values(row: Row, keys: tuple[str, ...]) -> str:
    return " ".join(str(row[key]) for key in keys if row.get(key))


def _parallelism(row: Row, role_prefix: str) -> str:
    """Return one role's workers and their parallelism in words, such as `4x tp8 ep8 dpa`."""
    words = []
    workers = positive_integer(row.get(f"{role_prefix}num_workers"))
    if workers:
        words.append(f"{workers}x")

    for key in ("tp", "pp", "ep", "dcp_size", "pcp_size"):
        size = positive_integer(row.get(role_prefix + key))
        if size and (size > 1 or key == "tp"):  # a size of 1 is shown only for tensor parallelism
            words.append(f"{key.removesuffix('_size')}{size}")

    if is_true(row.get(f"{role_prefix}dp_attention")):
        words.append("dpa")
    return " ".join(words)


GENERATOR = LoadGenerator(
    read, side_files=("golden-acceptance.json", "power_validation.json", "agentic_power_window.json")
)
