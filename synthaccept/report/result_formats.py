"""Makes a point of one result: a load generator's own, or a row that InferenceX processed, fixed-length or agentic."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from synthaccept.curves.curve import checkpoint_name
from synthaccept.errors import Place, Refusal
from synthaccept.report import result_acceptance
from synthaccept.report.point import INCOMPLETE, GpuSplit, Point
from synthaccept.report.workloads import EQUAL_LENGTHS, VARIED_LENGTHS
from synthaccept.results import benchmark
from synthaccept.results.benchmark import positive_integer, positive_number
from synthaccept.text.data import get, mapping_at
from synthaccept.values import is_true

GPUS_IN_NAME = re.compile(r"gpus_(?P<total>[1-9]\d*)(?:_ctx_(?P<prefill>[1-9]\d*)_gen_(?P<decode>\d+))?")
"""sa-bench names a result file for its GPUs, and for their split if the job is disaggregated."""

LENGTHS_IN_PATH = re.compile(r"isl_(\d+)_osl_(\d+)")
"""sa-bench names the folder of its results for the sequence lengths."""

PLATFORM_KEYS = ("hw", "hardware", "framework", "precision")
"""The keys of InferenceX's rows that start the name of a topology."""

SETUP_KEYS = ("spec_decoding", "spec_method", "image", "kv_offloading", "offload_mode", "recipe_fingerprint")
"""InferenceX's rows that differ in these keys are no repeats of each other, but can be twins in two arms."""

ROLE_PREFIXES = ("", "prefill_", "decode_")
"""How InferenceX's keys for parallelism start: in a single-node row, and for each role of a multi-node one."""

NO_OUTPUT = "it generated no output tokens"


def read_point(row: object, file: str, prototype: Point, gpus: GpuSplit | None) -> Point | None:
    """Return the point of one row of a file, or None if the row is no benchmark result.

    `prototype` and `gpus` hold what the job or the user says of the result.
    """
    if not isinstance(row, dict):
        return None
    point = dataclasses.replace(prototype, file=file, model=prototype.model or _model(row))

    # The rows of InferenceX's public API keep their figures under `metrics`.
    flattened = mapping_at(row, "metrics") | row
    if "total_token_throughput" in row or ("completed" in row and "num_prompts" in row):
        _fill_from_load_generator(point, row, file, gpus)
    elif "request_metrics" in row:
        _fill_from_agentic_row(point, row)
    elif "tput_per_gpu" in flattened:
        _fill_from_fixed_length_row(point, flattened)
    else:
        return None

    if not point.interactivity or not point.tput_per_gpu:
        point.exclude(INCOMPLETE, "it has no median interactivity, or no throughput")
    if "tput_per_gpu" not in row:  # the counts in a processed row are not read
        result_acceptance.update_point(point, row, file)
    return point


def _model(row: dict[str, Any]) -> str | None:
    name = row.get("model_id") or row.get("model")
    if not isinstance(name, str):
        return None
    return checkpoint_name(name)


def _fill_from_load_generator(point: Point, row: dict[str, Any], file: str, given_gpus: GpuSplit | None) -> None:
    """Read a result of sa-bench or `vllm bench serve`, which have the same keys."""
    name = file.rpartition("/")[2]
    gpus = _gpus(name, given_gpus)
    if gpus is None:
        way_out = f"give it with --gpus {point.arm}=N, or =PREFILL+DECODE"
        raise Refusal("the result does not say how many GPUs served it", Place(file), way_out)

    point.concurrency = benchmark.concurrency(row, name)
    point.topology = point.topology or f"{gpus} GPUs"
    request_rate = positive_number(row.get("request_rate"))
    if request_rate:
        point.topology += f", {request_rate:g} requests/s"
    _set_lengths(point, row, file)

    tpot_ms = positive_number(row.get("median_tpot_ms"))
    if tpot_ms:
        point.interactivity = 1000 / tpot_ms
    point.ttft_ms = positive_number(row.get("median_ttft_ms"))
    point.set_throughput(
        total=positive_number(row.get("total_token_throughput")) or 0,
        output=positive_number(row.get("output_throughput")) or 0,
        gpus=gpus,
    )

    shortfall = benchmark.shortfall(row)
    if shortfall:
        point.exclude(INCOMPLETE, shortfall)


def _gpus(file_name: str, given: GpuSplit | None) -> GpuSplit | None:
    """Return the GPUs in a file's name, or else those that the job or the user gave."""
    in_name = GPUS_IN_NAME.search(file_name)
    if not in_name:
        return given
    if in_name["prefill"]:
        return GpuSplit(int(in_name["prefill"]), int(in_name["decode"]))

    total = int(in_name["total"])
    if given and given.total == total:  # the name only lacks the split
        return given
    return GpuSplit(total, 0)


def _set_lengths(point: Point, row: dict[str, Any], file: str) -> None:
    """Take the sequence lengths from the file's path. Otherwise keep the job's, or estimate them from token totals."""
    in_path = LENGTHS_IN_PATH.findall(file)
    if in_path:
        isl, osl = in_path[-1]
        point.isl = int(isl)
        point.osl = int(osl)
        return

    completed = positive_integer(row.get("completed"))
    if point.isl or not completed:
        return

    mean_input = (positive_number(row.get("total_input_tokens")) or 0) / completed
    mean_output = (positive_number(row.get("total_output_tokens")) or 0) / completed
    point.isl = positive_integer(mean_input)
    point.osl = positive_integer(mean_output)
    if mean_input.is_integer() and mean_output.is_integer():
        point.scenario = EQUAL_LENGTHS
    else:
        point.scenario = VARIED_LENGTHS


def _fill_from_fixed_length_row(point: Point, row: dict[str, Any]) -> None:
    _set_configuration(point, row)
    point.isl = positive_integer(row.get("isl"))
    point.osl = positive_integer(row.get("osl"))

    point.interactivity = positive_number(row.get("median_intvty"))
    ttft_seconds = positive_number(row.get("median_ttft"))
    if ttft_seconds:
        point.ttft_ms = 1000 * ttft_seconds
    point.tput_per_gpu = positive_number(row.get("tput_per_gpu"))
    point.output_tput_per_gpu = positive_number(row.get("output_tput_per_gpu"))
    point.input_tput_per_gpu = positive_number(row.get("input_tput_per_gpu"))

    if "output_tput_per_gpu" in row and not point.output_tput_per_gpu:
        point.exclude(INCOMPLETE, NO_OUTPUT)


def _fill_from_agentic_row(point: Point, row: dict[str, Any]) -> None:
    _set_configuration(point, row)
    point.scenario = str(row.get("scenario_type") or "agentic")
    point.isl = None
    point.osl = None

    point.interactivity = positive_number(get(row, "request_metrics", "latency", "intvty", "p50"))
    # In these rows, InferenceX divides all three rates by all the GPUs.
    rates = mapping_at(row, "request_metrics", "throughput", "per_gpu")
    point.tput_per_gpu = positive_number(rates.get("total_tput_tps"))
    point.output_tput_per_gpu = positive_number(rates.get("output_tput_tps"))
    point.input_tput_per_gpu = positive_number(rates.get("input_tput_tps"))

    if not point.output_tput_per_gpu:
        point.exclude(INCOMPLETE, NO_OUTPUT)
    # The row's totals of requests count the warm-up too, so only its count of errors tells.
    failed = positive_integer(get(row, "request_accounting", "records_error_dropped"))
    if failed:
        point.exclude(INCOMPLETE, f"{failed:,} of its requests failed")


def _set_configuration(point: Point, row: dict[str, Any]) -> None:
    """Read what both kinds of InferenceX's rows say of the topology, the set-up and the concurrency."""
    layouts = [_parallelism(row, prefix) for prefix in ROLE_PREFIXES]
    parallelism = " + ".join(layout for layout in layouts if layout)
    point.topology = f"{_joined_values(row, PLATFORM_KEYS)} {parallelism}".strip()
    point.setup = _joined_values(row, SETUP_KEYS)
    point.concurrency = positive_integer(row.get("conc"))

    # A single-node row repeats one count under both of these keys, and sometimes misstates it.
    if row.get("is_multinode") is True:
        prefill_gpus = positive_integer(row.get("num_prefill_gpu")) or 0
        decode_gpus = positive_integer(row.get("num_decode_gpu")) or 0
        point.gpus = (prefill_gpus + decode_gpus) or None
        if point.gpus:
            point.topology += f", {point.gpus} GPUs"


def _joined_values(row: dict[str, Any], keys: tuple[str, ...]) -> str:
    return " ".join(str(row[key]) for key in keys if row.get(key))


def _parallelism(row: dict[str, Any], role_prefix: str) -> str:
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
