"""One result, in each format, as a point: a load generator's own file, or a row that InferenceX processed."""

from __future__ import annotations

import re
from typing import Any

from synthaccept.curves.curve import checkpoint_name
from synthaccept.errors import Place, Refusal
from synthaccept.report.point import Point
from synthaccept.results.benchmark import concurrency, count, positive, shortfall
from synthaccept.text.data import get, mapping_at
from synthaccept.values import is_true

Gpus = tuple[int, int]
PLATFORM = ("hw", "hardware", "framework", "precision")
SETUP = ("spec_decoding", "spec_method", "image", "kv_offloading", "offload_mode", "recipe_fingerprint")
"""Rows that differ in these are no repeats, but can be twins in two arms."""
EQUAL, VARIED = "equal", "varied"
"""Stand for the scenario where only token totals give the lengths: all requests' are equal, or these are means."""


class Foreign(Exception):
    """The JSON is no benchmark result."""


def point(row: Any, file: str, known: Point, gpus: Gpus | None) -> Point:
    """`known` holds what the job or the user says of the result. The file's name beats `gpus`."""
    found = Point(**vars(known))
    found.file = file
    if not isinstance(row, dict):
        raise Foreign
    model = row.get("model_id") or row.get("model")
    found.model = found.model or (checkpoint_name(model) if isinstance(model, str) else None)
    if "total_token_throughput" in row or {"completed", "num_prompts"} <= row.keys():
        _raw(row, found, gpus)
    elif "request_metrics" in row:
        _agentic(row, found)
    elif "tput_per_gpu" in mapping_at(row, "metrics") | row:
        _processed(mapping_at(row, "metrics") | row, found)
    else:
        raise Foreign
    if not all(found.xy):
        found.exclude("incomplete", "it has no median interactivity, or no throughput")
    return found


def _raw(row: dict[str, Any], found: Point, gpus: Gpus | None) -> None:
    path = found.file or ""
    name = path.rpartition("/")[2]
    if named := re.search(r"gpus_([1-9]\d*)(?:_ctx_([1-9]\d*)_gen_(\d+))?", name):
        if named[2]:
            gpus = int(named[2]), int(named[3])
        elif not gpus or sum(gpus) != int(named[1]):  # or else it only lacks the split that `gpus` gives
            gpus = int(named[1]), 0
    if not gpus:
        way_out = f"give it with --gpus {found.arm}=N, or =PREFILL+DECODE"
        raise Refusal("the result does not say how many GPUs served it", Place(path), way_out)
    found.concurrency = concurrency(row, name)
    found.topology = found.topology or f"{gpus[0]}{f'+{gpus[1]}' * bool(gpus[1])} GPUs"
    if rate := positive(row.get("request_rate")):
        found.topology += f", {rate:g} requests/s"
    completed = count(row.get("completed"))
    if lengths := re.findall(r"isl_(\d+)_osl_(\d+)", path):
        found.isl, found.osl = map(int, lengths[-1])
    elif not found.isl and completed:
        means = [(positive(row.get(f"total_{part}_tokens")) or 0) / completed for part in ("input", "output")]
        found.scenario = VARIED if any(mean % 1 for mean in means) else EQUAL
        found.isl, found.osl = map(count, means)
    tpot = positive(row.get("median_tpot_ms"))
    found.interactivity, found.ttft_ms = tpot and 1000 / tpot, positive(row.get("median_ttft_ms"))
    found.divide(positive(row.get("total_token_throughput")) or 0, positive(row.get("output_throughput")) or 0, *gpus)
    if reason := shortfall(row):
        found.exclude("incomplete", reason)


def _layout(row: dict[str, Any], role: str) -> str:
    """Such as `4x tp8 ep8 dpa`."""
    sizes = {name: count(row.get(role + name)) for name in ("tp", "pp", "ep", "dcp_size", "pcp_size")}
    words = [f"{name.removesuffix('_size')}{size}" for name, size in sizes.items() if size and size > (name != "tp")]
    workers = count(row.get(f"{role}num_workers"))
    return " ".join([f"{workers}x"] * bool(workers) + words + ["dpa"] * is_true(row.get(f"{role}dp_attention")))


def _described(row: dict[str, Any], found: Point) -> None:
    layout = " + ".join(filter(None, (_layout(row, role) for role in ("", "prefill_", "decode_"))))
    found.topology = " ".join([*(str(row[key]) for key in PLATFORM if row.get(key)), layout]).strip()
    found.setup = " ".join(str(row[key]) for key in SETUP if row.get(key))
    found.concurrency = count(row.get("conc"))
    found.isl, found.osl = count(row.get("isl")), count(row.get("osl"))
    if row.get("is_multinode") is True:  # single-node rows repeat, and sometimes misstate, these
        found.gpus = (count(row.get("num_prefill_gpu")) or 0) + (count(row.get("num_decode_gpu")) or 0) or None
        found.topology += f", {found.gpus} GPUs" * bool(found.gpus)


def _processed(row: dict[str, Any], found: Point) -> None:
    _described(row, found)
    found.interactivity = positive(row.get("median_intvty"))
    found.ttft_ms = 1000 * (positive(row.get("median_ttft")) or 0) or None
    found.tput_per_gpu, found.output_tput_per_gpu, found.input_tput_per_gpu = (
        positive(row.get(f"{part}tput_per_gpu")) for part in ("", "output_", "input_")
    )
    if "output_tput_per_gpu" in row and not found.output_tput_per_gpu:
        found.exclude("incomplete", "it generated no output tokens")


def _agentic(row: dict[str, Any], found: Point) -> None:
    """All three rates are over all the GPUs here."""
    _described(row, found)
    found.scenario, found.isl, found.osl = str(row.get("scenario_type") or "agentic"), None, None
    found.interactivity = positive(get(row, "request_metrics", "latency", "intvty", "p50"))
    rates = mapping_at(row, "request_metrics", "throughput", "per_gpu")
    found.tput_per_gpu, found.output_tput_per_gpu, found.input_tput_per_gpu = (
        positive(rates.get(f"{part}_tput_tps")) for part in ("total", "output", "input")
    )
    if not found.output_tput_per_gpu:
        found.exclude("incomplete", "it generated no output tokens")
    if failed := count(get(row, "request_accounting", "records_error_dropped")):  # its totals count warm-up too
        found.exclude("incomplete", f"{failed:,} of its requests failed")
