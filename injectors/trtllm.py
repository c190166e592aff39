"""TensorRT-LLM, whose switch is one environment variable. It counts draft tokens only, so it holds the AL less 1.

Every release that is named here was inferred from the date on which a change was merged.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType
from typing import Any

from synthaccept.engine_api.counts import Counts, Sample, ServerSetup, by_index, total
from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.engine_api.law import Law
from synthaccept.engine_api.releases import Release, image_release
from synthaccept.errors import Impossible
from synthaccept.model import Change, Drafting, Limit, Parallelism, SettingKey, Speculation, Switch, Worker
from synthaccept.values import is_true, plain, whole

OFFICIAL_IMAGES = "nvidia/tensorrt-llm/release"

# The switch: an environment variable.
FORCED_TOKENS = "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"
ENV_OVERRIDES = "env_overrides"
"""The key of the options file that sets variables inside the process, over its environment."""
OVERRIDE_RECORD = f"{ENV_OVERRIDES}.{FORCED_TOKENS}"
"""The name under which an injection records the value that it overwrote there."""
FIRST_RELEASE = "1.2.0rc5"
"""The first release that honours the switch. It takes integers only."""
FIRST_WITH_FRACTIONS = "1.3.0rc15"
FIRST_MAYBE_WITH_FRACTIONS = "1.3.0rc14"
"""The dates leave it open whether this release takes fractions. The releases before it do not."""
FIRST_WITH_REJECTION_SAMPLING = "1.3.0rc19"
"""The first release in which the switch can work together with `use_rejection_sampling`."""

# Speculation.
CONFIG_FLAG = "speculative-config"
DOTTED_PREFIX = "trtllm.speculative_config."
"""How a flag of Dynamo's starts if it sets one member of the speculative config."""
MAX_DRAFT_LEN = "max_draft_len"
MTP_LAYERS = "num_nextn_predict_layers"
"""In older releases this member, which is 1 by default, overwrites MTP's `max_draft_len`. Later it is a fallback."""
FIRST_WITH_MTP_DRAFT_LEN = "1.3.0rc16"
FIRST_MAYBE_WITH_MTP_DRAFT_LEN = "1.3.0rc15"
"""The dates leave it open which of the two members wins in this release. In the releases before it, the layers win."""

# Metrics and logs.
DRAFTED_BY_POSITION_COUNTER = "trtllm_spec_decode_drafted_tokens_total"
ACCEPTED_BY_POSITION_COUNTER = "trtllm_spec_decode_accepted_tokens_total"
DRAFTED_COUNTER = "trtllm_spec_decode_num_draft_tokens_total"
ACCEPTED_COUNTER = "trtllm_spec_decode_num_accepted_tokens_total"
REQUESTS_COUNTER = "trtllm_request_success_total"
TABLE_BIAS = 0.0021
"""Every rank and run draws from one fixed table of 65,536 numbers, whose share below a fraction is off by this much."""
PARSE_WARNING = f"{FORCED_TOKENS} must be a valid".encode()
"""The start of the warning that the engine could not parse the variable. It then runs with real acceptance."""


class Trtllm(Injector):
    name = "trtllm"
    title = "TensorRT-LLM"
    frameworks = ("trt", "dynamo-trt", "dynamo-trtllm", "tensorrt-llm")
    commands = ("trtllm-serve serve", "trtllm-serve", "-m tensorrt_llm.commands.serve", "-m dynamo.trtllm")
    config_flags = ("config", "extra-llm-api-options", "extra-engine-args")
    config_holds_flags = False
    config_variables = ENV_OVERRIDES
    dynamo_variables = MappingProxyType(
        {
            "DYN_TRTLLM_OVERRIDE_ENGINE_ARGS": "override-engine-args",
            "DYN_TRTLLM_EXTRA_ENGINE_ARGS": "extra-engine-args",
            "DYN_TRTLLM_DISAGGREGATION_MODE": "disaggregation-mode",
        }
    )
    variables = (FORCED_TOKENS,)
    absent_traits = ("sampler",)

    def recognises_config(self, worker: Worker) -> bool:
        if FORCED_TOKENS in _env_overrides(worker) or worker.spellings("kv-cache-config", "cuda-graph-config"):
            return True
        config = worker.arg(CONFIG_FLAG)
        return isinstance(config, dict) and "decoding_type" in config

    def speculation(self, worker: Worker) -> Speculation | None:
        config_key, config = _config_in_force(worker)
        if not config:
            return None

        drafting = Drafting(
            method=_decoding_type(config) or None,
            head=config.get("speculative_model") or config.get("speculative_model_dir"),
            verifier="relaxed" if config.get("use_relaxed_acceptance_for_thinking") else "standard",
        )
        member, draft_length = _draft_length(config, image_release(worker.image, OFFICIAL_IMAGES))
        return Speculation((*config_key, member), draft_length, drafting)

    def switch(self, worker: Worker) -> Switch | None:
        values = _switch_values(worker)
        if not values:
            return None

        key, value = values.popitem()
        switch = switch_with_length([key], value, offset=1)

        # The integer parser of the older releases rejects even a whole value that has a point, such as `2.0`.
        is_whole_with_point = switch.length and "." in str(value) and not _has_fraction(switch.length)
        release = image_release(worker.image, OFFICIAL_IMAGES)
        if is_whole_with_point and release and release.is_before(FIRST_MAYBE_WITH_FRACTIONS):
            return switch._replace(fault=f"TensorRT-LLM {release} reads {value} as no integer, and runs real")

        if switch.length == 1:  # the variable is 0, which means off
            return None
        return switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        if length == 1:  # the variable would be 0, which means off
            raise Impossible("TensorRT-LLM cannot be forced to an acceptance length of 1", way_out="use one above 1")

        keys = list(_switch_values(worker)) or [("env", FORCED_TOKENS)]
        return [Change(key, plain(length - 1)) for key in keys]

    def overwritten(self, worker: Worker) -> dict[str, Any]:
        values = super().overwritten(worker)
        if FORCED_TOKENS in _env_overrides(worker) and not self.switch(worker):
            values[OVERRIDE_RECORD] = _env_overrides(worker)[FORCED_TOKENS]
        return values

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        changes = super().strip(worker, overwritten)
        if FORCED_TOKENS in _env_overrides(worker) and self.switch(worker):
            changes.append(Change(("args", ENV_OVERRIDES, FORCED_TOKENS), overwritten.get(OVERRIDE_RECORD)))
        return changes

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        config_key, config = _config_in_force(worker)
        release = image_release(worker.image, OFFICIAL_IMAGES)

        limits = _release_limits(release, length)
        if release:
            limits += _config_limits_in_release(config_key, config, release, length)
        if _has_fraction(length):
            limits += _fraction_limits(config_key, config)

        for member in ("draft_len_schedule", "max_concurrency"):
            if config.get(member):
                message = f"adaptive drafting ({member}) lowers the length"
                limits.append(Limit("refuse", message, (*config_key, member), inferred=True))
        return limits

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        """Set the draft length in each member that may give it. Refuse a worker whose config Dynamo overrides."""
        config_key, config = _config_in_force(worker)
        if _dotted_flags(worker) or config_key != worker.key(CONFIG_FLAG):
            return super().draft(worker, draft_length)

        if not draft_length:
            return [Change(config_key, None)]

        changes = []
        for member in (MAX_DRAFT_LEN, MTP_LAYERS):
            if member in config:
                changes.append(Change((*config_key, member), draft_length))
        return changes or [Change((*config_key, MAX_DRAFT_LEN), draft_length)]

    def parallelism(self, worker: Worker) -> Parallelism:
        pipeline = whole(worker.arg("pipeline-parallel-size", "pp-size")) or 1
        context = whole(worker.arg("context-parallel-size", "cp-size")) or 1
        return Parallelism(
            ranks=whole(worker.arg("tensor-parallel-size", "tp-size")),
            stages=pipeline * context,
            expert_ranks=whole(worker.arg("moe-expert-parallel-size", "ep-size")) or 1,
            dp_attention=is_true(worker.arg("enable-attention-dp")),
        )

    # Reading back what the engine did.

    law = Law(ranks_share_draws=True, servers_share_draws=True, bias=TABLE_BIAS)
    metric_prefixes = ("trtllm_spec_decode_", REQUESTS_COUNTER)
    metric_detail_labels = ("token_position", "finished_reason")
    metrics_path = "/prometheus/metrics"
    log_markers = (PARSE_WARNING,)
    output_signs = (b"[TRT-LLM]", b"[TensorRT-LLM]", b"[TensorRT LLM]", b"trtllm_")
    shape_advice = "scrape its counters by position, which tell when k is 2 or more"
    evidence_advice = (
        f"it logs none: scrape {metrics_path}, with return_perf_metrics: true, or under Dynamo --publish-metrics; "
        "its counters without positions also need --draft-length"
    )

    def data_parallel_ranks(self, worker: Worker) -> int | None:
        if not is_true(worker.arg("enable-attention-dp")):
            return 1
        return whole(worker.arg("tensor-parallel-size", "tp-size"))

    def read_metrics(self, samples: Sequence[Sample], setup: ServerSetup) -> Counts | None:
        """Count from the series by position, or else from the plain totals, which need the draft length.

        No label names a rank: each series is the sum of them all.
        """
        drafted = by_index(samples, DRAFTED_BY_POSITION_COUNTER, "token_position")
        if drafted:
            accepted = by_index(samples, ACCEPTED_BY_POSITION_COUNTER, "token_position")
            unreached = (0.0,) * (len(drafted) - len(accepted))  # a position with no accepts has no series
            return Counts(
                drafts=drafted[0],  # every draft has a first token
                accepted=sum(accepted),
                positions=accepted + unreached,
                drafted=sum(drafted),
                requests=total(samples, REQUESTS_COUNTER),  # these series, too, grow when a request ends
                ranks=setup.ranks,
            )

        if not setup.draft_length:
            return None
        drafts = total(samples, DRAFTED_COUNTER) / setup.draft_length
        return Counts(drafts=drafts, accepted=total(samples, ACCEPTED_COUNTER), ranks=setup.ranks)

    def read_log(self, lines: bytes, setup: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        """Report that the engine is not forced, since the only marker is its warning that it ignores the variable."""
        return Counts(forced=False)

    def expose_metrics(self, worker: Worker) -> list[Change]:
        return [Change(("args", "return_perf_metrics"), True)]


INJECTOR = Trtllm()


# Finding the switch.


def _env_overrides(worker: Worker) -> Mapping[str, Any]:
    overrides = worker.args.get(ENV_OVERRIDES)
    if isinstance(overrides, dict):
        return overrides
    return {}


def _switch_values(worker: Worker) -> dict[SettingKey, Any]:
    """Return each setting that gives the variable a value. The last one is in force."""
    values: dict[SettingKey, Any] = {}
    if FORCED_TOKENS in worker.env:
        values["env", FORCED_TOKENS] = worker.env[FORCED_TOKENS]
    if FORCED_TOKENS in _env_overrides(worker):
        values["args", ENV_OVERRIDES, FORCED_TOKENS] = _env_overrides(worker)[FORCED_TOKENS]
    return values


# Finding the speculative config.


def _config_in_force(worker: Worker) -> tuple[SettingKey, dict[str, Any]]:
    """Return the setting that holds the speculative config, and the members of the config that have a value.

    Dynamo merges its `--override-engine-args`, and then its dotted flags, over the config in the engine's file.
    """
    _, holder = worker.key(CONFIG_FLAG)
    config = {}
    if worker.arg(CONFIG_FLAG):
        config = mapping_argument(worker, holder)

    for flag in worker.spellings("override-engine-args"):
        override = mapping_argument(worker, flag).get("speculative_config")
        if isinstance(override, dict):
            holder = flag
            config.update(override)

    for flag in _dotted_flags(worker):
        if holder not in worker.args:
            holder = flag
        value = worker.args[flag]
        if str(value).lower() == "false":  # as text, it would count as true
            value = False
        config[flag.removeprefix(DOTTED_PREFIX)] = value

    members = {member: value for member, value in config.items() if value is not None}
    return ("args", holder), members


def _dotted_flags(worker: Worker) -> list[str]:
    """Return the flags that each set one member of the speculative config."""
    return [flag for flag in worker.args if flag.startswith(DOTTED_PREFIX)]


# Reading the speculation.


def _decoding_type(config: Mapping[str, Any]) -> str:
    """Return the drafting method in lower case, or an empty string if the config names none."""
    return str(config.get("decoding_type", "")).lower()


def _draft_length(config: Mapping[str, Any], release: Release | None) -> tuple[str, int | None]:
    """Return the member of the config that gives the draft length, and that length or None if it is unknown."""
    if _decoding_type(config) == "mtp":
        return _mtp_draft_length(config, release)
    if config.get("eagle_choices"):  # it resets the draft length to the depth of its tree
        return MAX_DRAFT_LEN, None
    return MAX_DRAFT_LEN, whole(config.get(MAX_DRAFT_LEN))


def _mtp_draft_length(config: Mapping[str, Any], release: Release | None) -> tuple[str, int | None]:
    """Return the same as `_draft_length` for MTP, where the release decides between two members."""
    max_draft_len = whole(config.get(MAX_DRAFT_LEN))
    layers = whole(config.get(MTP_LAYERS))
    if max_draft_len is None:
        return MTP_LAYERS, layers
    if layers is None:
        return MAX_DRAFT_LEN, max_draft_len

    if release and release.is_before(FIRST_MAYBE_WITH_MTP_DRAFT_LEN):
        return MTP_LAYERS, layers
    if release and not release.is_before(FIRST_WITH_MTP_DRAFT_LEN):
        return MAX_DRAFT_LEN, max_draft_len

    # Either member may win, so the length is known only if they agree.
    if layers == max_draft_len:
        return MAX_DRAFT_LEN, max_draft_len
    return MAX_DRAFT_LEN, None


# Finding the limits.


def _has_fraction(length: Decimal) -> bool:
    return length != length.to_integral_value()


def _release_limits(release: Release | None, length: Decimal) -> list[Limit]:
    """Return the limit that applies if the release is unknown, or is too old to be forced to this length."""
    if release is None:
        needed = FIRST_WITH_FRACTIONS if _has_fraction(length) else FIRST_RELEASE
        message = f"cannot read a TensorRT-LLM release from the image; before {needed} it runs real, and says little"
        return [Limit("unknown", message)]

    if release.is_before(FIRST_RELEASE):
        return [Limit("refuse", f"TensorRT-LLM {release} ignores {FORCED_TOKENS}", inferred=True)]
    if _has_fraction(length) and release.is_before(FIRST_MAYBE_WITH_FRACTIONS):
        message = f"TensorRT-LLM {release} runs real when given a fraction; use {FIRST_WITH_FRACTIONS}"
        return [Limit("refuse", message, inferred=True)]
    if _has_fraction(length) and release.is_before(FIRST_WITH_FRACTIONS):
        message = f"TensorRT-LLM {release} may run real when given a fraction; use {FIRST_WITH_FRACTIONS}"
        return [Limit("warn", message, inferred=True)]
    return []


def _config_limits_in_release(
    config_key: SettingKey, config: Mapping[str, Any], release: Release, length: Decimal
) -> list[Limit]:
    """Return the warnings about what this release does with the speculative config when it is forced."""
    limits = []

    has_default_layers = _decoding_type(config) == "mtp" and MTP_LAYERS not in config
    if has_default_layers and length > 2 and release.is_before(FIRST_WITH_MTP_DRAFT_LEN):
        message = (
            f"TensorRT-LLM {release} may draft one token whatever {MAX_DRAFT_LEN} says, which caps the length at 2; "
            f"set {MTP_LAYERS} too"
        )
        limits.append(Limit("warn", message, config_key, inferred=True))

    if config.get("use_rejection_sampling") and release.is_before(FIRST_WITH_REJECTION_SAMPLING):
        message = f"TensorRT-LLM {release} emits invalid tokens when forced with use_rejection_sampling"
        limits.append(Limit("warn", message, config_key, inferred=True))
    return limits


def _fraction_limits(config_key: SettingKey, config: Mapping[str, Any]) -> list[Limit]:
    """Return the limits on a fractional length. Modes that have a separate drafter parse the variable as an integer."""
    limits = []

    if _decoding_type(config) in ("ngram", "user_provided"):
        message = f"{config['decoding_type']} drafting runs real when given a fraction"
        limits.append(Limit("refuse", message, config_key))

    one_model_settings = (config.get("eagle3_one_model"), config.get("mtp_eagle_one_model"))
    if False in one_model_settings:
        message = "two-model drafting may run real when given a fraction"
        limits.append(Limit("refuse", message, config_key, inferred=True))
    return limits
