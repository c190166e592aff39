"""TensorRT-LLM: one variable, which counts draft tokens only. Release limits are inferred from merge dates."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from synthaccept.engine_api.counts import Counts, Sample, ServerSetup, by_index, total
from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.engine_api.releases import Release, release, version
from synthaccept.errors import Impossible
from synthaccept.model import Change, Drafting, Limit, SettingKey, Speculation, Switch, Worker
from synthaccept.values import plain, whole

FORCED_TOKENS = "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"
LENGTH, LAYERS = "max_draft_len", "num_nextn_predict_layers"
DOTTED = "trtllm.speculative_config."
SERIES = "trtllm_spec_decode_"


def _dotted(worker: Worker) -> dict[str, str]:
    """The flag for each member that has one of its own."""
    return {name.removeprefix(DOTTED): name for name in worker.args if name.startswith(DOTTED)}


def _config(worker: Worker) -> tuple[SettingKey, dict[str, Any]]:
    """Dynamo merges its `--override-engine-args`, or its dotted flags, over the engine's file."""
    key = worker.key("speculative-config")
    config = mapping_argument(worker, key[1]) if worker.arg("speculative-config") else {}
    for name in worker.spellings("override-engine-args"):
        if isinstance(override := mapping_argument(worker, name).get("speculative_config"), dict):
            key, config = ("args", name), config | override
    for member, name in _dotted(worker).items():
        key, value = key if key[1] in worker.args else ("args", name), worker.args[name]
        config[member] = False if str(value).lower() == "false" else value
    return key, {name: value for name, value in config.items() if value is not None}


def _release(worker: Worker) -> Release | None:
    return release(worker.image, "nvidia/tensorrt-llm/release")


def _length_member(worker: Worker, config: dict[str, Any]) -> tuple[str, int | None]:
    length, layers, found = whole(config.get(LENGTH)), whole(config.get(LAYERS)), _release(worker)
    if str(config.get("decoding_type")).upper() != "MTP":
        return LENGTH, None if config.get("eagle_choices") else length
    # The layer count (1 by default) overwrote the length until rc15 or rc16; since then it is only a fallback.
    if length is None or (layers is not None and found and found < version("1.3.0rc15")):
        return LAYERS, layers
    return LENGTH, length if layers in (None, length) or (found and found >= version("1.3.0rc16")) else None


class Trtllm(Injector):
    name, title = "trtllm", "TensorRT-LLM"
    frameworks = ("trt", "dynamo-trt", "dynamo-trtllm", "tensorrt-llm")
    commands = ("trtllm-serve serve", "trtllm-serve", "-m tensorrt_llm.commands.serve", "-m dynamo.trtllm")
    config_flags = ("config", "extra-llm-api-options", "extra-engine-args")
    variables = (FORCED_TOKENS,)

    def speculation(self, worker: Worker) -> Speculation | None:
        key, config = _config(worker)
        if not config:
            return None
        member, draft_length = _length_member(worker, config)
        head = config.get("speculative_model") or config.get("speculative_model_dir")
        verifier = "relaxed" if config.get("use_relaxed_acceptance_for_thinking") else "standard"
        method = str(config.get("decoding_type", "")).lower() or None
        return Speculation((*key, member), draft_length, Drafting(method, head, None, verifier))

    def switch(self, worker: Worker) -> Switch | None:
        if FORCED_TOKENS not in worker.env:
            return None
        value, found = worker.env[FORCED_TOKENS], _release(worker)
        switch = switch_with_length([("env", FORCED_TOKENS)], value, offset=1)
        if switch.length and "." in str(value) and not switch.length % 1 and found and found < version("1.3.0rc14"):
            return switch._replace(fault=f"TensorRT-LLM {found} reads {value} as no integer, and runs real")
        return None if switch.length == 1 else switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        # The variable counts draft tokens only, and 0 switches forcing off.
        if length == 1:
            raise Impossible("TensorRT-LLM cannot be forced to an acceptance length of 1", way_out="use one above 1")
        return [Change(("env", FORCED_TOKENS), plain(length - 1))]

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        (key, config), found, limits = _config(worker), _release(worker), []
        if found is None:
            needs = "1.3.0rc15" if length % 1 else "1.2.0rc5"
            message = f"cannot read a TensorRT-LLM release from the image; before {needs} it runs real, and says little"
            limits.append(Limit("unknown", message))
        elif found < version("1.2.0rc5"):
            limits.append(Limit("refuse", f"TensorRT-LLM {found} ignores {FORCED_TOKENS}", inferred=True))
        elif length % 1 and found < version("1.3.0rc15"):
            certain = found < version("1.3.0rc14")
            message = (
                f"TensorRT-LLM {found} {'runs' if certain else 'may run'} real when given a fraction; use 1.3.0rc15"
            )
            limits.append(Limit("refuse" if certain else "warn", message, inferred=True))
        is_mtp = str(config.get("decoding_type")).upper() == "MTP"
        if found and found < version("1.3.0rc16") and is_mtp and LAYERS not in config and length > 2:
            message = f"TensorRT-LLM {found} may draft one token whatever {LENGTH} says, which caps the length at 2"
            limits.append(Limit("warn", f"{message}; set {LAYERS} too", key, inferred=True))
        if found and found < version("1.3.0rc19") and config.get("use_rejection_sampling"):
            message = f"TensorRT-LLM {found} emits invalid tokens when forced with use_rejection_sampling"
            limits.append(Limit("warn", message, key, inferred=True))
        if length % 1 and str(config.get("decoding_type")).lower() in ("ngram", "user_provided"):
            limits.append(Limit("refuse", f"{config['decoding_type']} drafting runs real when given a fraction", key))
        if length % 1 and False in (config.get("eagle3_one_model"), config.get("mtp_eagle_one_model")):
            limits.append(Limit("refuse", "two-model drafting may run real when given a fraction", key, inferred=True))
        for name in (name for name in ("draft_len_schedule", "max_concurrency") if config.get(name)):
            limits.append(Limit("refuse", f"adaptive drafting ({name}) lowers the length", (*key, name), inferred=True))
        return limits

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if _dotted(worker):
            return super().draft(worker, draft_length)
        key, config = _config(worker)
        if not draft_length:
            return [Change(key, None)]
        names = [name for name in (LENGTH, LAYERS) if name in config] or [LENGTH]
        return [Change((*key, name), draft_length) for name in names]

    metric_prefixes, metric_detail_labels = (SERIES,), ("token_position",)
    metrics_path = "/prometheus/metrics"
    log_markers = (f"{FORCED_TOKENS} must be a valid".encode(),)
    evidence_advice = (
        f"it logs none: scrape {metrics_path}, with return_perf_metrics: true, or under Dynamo --publish-metrics "
        "(srtctl's backend.publish_events_and_metrics); its counters without positions also need --draft-length"
    )

    def read_metrics(self, samples: Sequence[Sample], run: ServerSetup) -> Counts | None:
        drafted = by_index(samples, f"{SERIES}drafted_tokens_total", "token_position")
        if drafted:
            accepted = by_index(samples, f"{SERIES}accepted_tokens_total", "token_position")
            unreached = (0.0,) * (len(drafted) - len(accepted))  # a position with no accepts has no series
            return Counts(drafted[0], sum(accepted), accepted + unreached, sum(drafted))
        if not run.draft_length:
            return None
        steps = total(samples, f"{SERIES}num_draft_tokens_total") / run.draft_length
        return Counts(steps, total(samples, f"{SERIES}num_accepted_tokens_total"))

    def read_log(self, lines: bytes, run: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        return Counts(forced=False)  # the marker is its warning that it could not parse the variable

    def expose_metrics(self, worker: Worker) -> list[Change]:
        return [Change(("args", "return_perf_metrics"), True)]


INJECTOR = Trtllm()
