"""vLLM: two members of the speculative config, in whichever spelling the worker uses. Read in 0.35.0."""

from __future__ import annotations

import contextlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType
from typing import Any

from synthaccept.engine_api.counts import Counts, Sample, ServerSetup, by_index, total
from synthaccept.engine_api.injector import Injector, mapping_argument, switch_with_length
from synthaccept.engine_api.releases import release, version
from synthaccept.errors import Refusal
from synthaccept.model import Change, Drafting, Limit, SettingKey, Speculation, Switch, Worker
from synthaccept.values import is_true, number, whole

FLAGS = ("speculative-config", "-sc")
SHORTHANDS = {"spec-tokens": "num_speculative_tokens", "spec-method": "method", "spec-model": "model"}
METHOD, LENGTH = "rejection_sample_method", "synthetic_acceptance_length"
RATES, OLD_RATE = "synthetic_acceptance_rates", "synthetic_acceptance_rate"
TOKENS = "num_speculative_tokens"
SERIES = "vllm:spec_decode_num_"
LOG_LINE = (
    rb"Accepted: (\d{1,15}) tokens, Drafted: (\d{1,15}) tokens, [^P\n]{0,80}Per-position acceptance rate: ([\d., ]+), A"
)
ECHO = b"non-default args: {"
"""How `vllm serve` repeats its arguments as it starts."""

Config = dict[str, tuple[SettingKey, Any]]
"""Each member of a speculative config: its setting, and its value."""


def _spellings(worker: Worker) -> dict[str, list[str]]:
    """The arguments of each separate config, the one in force last. Dotted flags replace a JSON flag outright."""
    whole_flags = {name: [name] for name in worker.spellings(*FLAGS)}
    dotted: dict[str, list[str]] = {}
    for name in worker.args:
        flag, dot, _ = name.partition(".")
        if dot and flag.replace("_", "-") in FLAGS:
            dotted.setdefault(f"{flag.replace('_', '-')}.", []).append(name)
    return whole_flags | dotted


def _members(worker: Worker, names: list[str]) -> Config:
    found: list[tuple[str, SettingKey, Any]] = [
        (n.partition(".")[2], ("args", n), worker.args[n]) for n in names if "." in n
    ]
    found = found or [
        (name, ("args", names[0], name), value) for name, value in mapping_argument(worker, names[0]).items()
    ]
    return {name.replace("-", "_"): (key, value) for name, key, value in found if value is not None}


def _config(worker: Worker) -> Config:
    spellings = list(_spellings(worker).values())
    short = {member: (worker.key(flag), worker.arg(flag)) for flag, member in SHORTHANDS.items() if worker.arg(flag)}
    return (_members(worker, spellings[-1]) if spellings else {}) | short


def _value(config: Config, name: str) -> Any:
    return config[name][1] if name in config else None


def _set(worker: Worker, members: Mapping[str, Any]) -> list[Change]:
    config, spellings = _config(worker), _spellings(worker)
    flag = next(reversed(spellings), None)
    changes = [Change(config[name][0], value) for name, value in members.items() if name in config]
    new = {name: value for name, value in members.items() if name not in config}
    if flag is None:
        return changes + ([Change(("args", FLAGS[0]), json.dumps(new, separators=(",", ":")))] if new else [])
    if flag.endswith("."):
        prefix = spellings[flag][-1].partition(".")[0]
        return changes + [Change(("args", f"{prefix}.{name}"), value) for name, value in new.items()]
    return changes + [Change(("args", flag, name), value) for name, value in new.items()]


def _method(config: Config) -> str:
    looks_up = _value(config, "model") in ("ngram", "[ngram]") or "prompt_lookup_max" in config
    return str(_value(config, "method") or "ngram" * looks_up).lower()


def _switch_members(config: Config) -> list[str]:
    present = [name for name in (LENGTH, RATES, OLD_RATE) if name in config]
    return present + [METHOD] * (_value(config, METHOD) == "synthetic")


class Vllm(Injector):
    name, title = "vllm", "vLLM"
    frameworks = ("dynamo-vllm", "llmd-vllm", "vllm-disagg")
    commands = (
        "vllm serve",
        "-m vllm.entrypoints.openai.api_server",
        "-m vllm.entrypoints.cli.main serve",
        "-m dynamo.vllm",
    )
    server_images = r"vllm/vllm-openai(?:-[a-z]+)?"
    config_flags = ("config",)
    switch_arguments = (LENGTH.replace("_", "-"), OLD_RATE.replace("_", "-"))
    checks_range = takes_json = True

    def speculation(self, worker: Worker) -> Speculation | None:
        config = _config(worker)
        if not config.keys() - set(_switch_members(config)):
            return None
        method = _method(config)
        verifier = _value(config, METHOD) or "standard"
        sampler = _value(config, "draft_sample_method")
        drafting = Drafting(
            "mtp" if method.endswith("_mtp") else method or None,
            _value(config, "model"),
            "probabilistic" if sampler == "gumbel" else sampler,  # its name in 0.21.0
            None if verifier == "synthetic" else "standard" if verifier in ("strict", "probabilistic") else verifier,
        )
        key, tokens = config.get(TOKENS, (next(iter(config.values()))[0], None))
        return Speculation(key, whole(tokens), drafting)

    def switch(self, worker: Worker) -> Switch | None:
        config = _config(worker)
        names = _switch_members(config)
        if not names:
            return None
        keys, value = tuple(config[name][0] for name in names), _value(config, names[0])
        if names[0] == RATES:
            with contextlib.suppress(ValueError):
                value = json.loads(value) if isinstance(value, str) else value
            rates = [number(rate) for rate in value] if isinstance(value, list) else [None]
            value = value if None in rates else 1 + sum(rate or 0 for rate in rates)
        if names == [METHOD]:
            return Switch(keys, None, f"{METHOD} is synthetic, but there is no {LENGTH}")
        if OLD_RATE in names:
            return Switch(keys, None, f"{OLD_RATE} exists only in vLLM 0.19, and gives no exact length")
        switch = switch_with_length(keys, value)
        if METHOD not in names:
            return switch._replace(fault=f"{names[0]} needs {METHOD} to be synthetic")
        return switch._replace(fault=f"{LENGTH} and {RATES} exclude each other") if len(names) > 2 else switch

    def force(self, worker: Worker, length: Decimal) -> list[Change]:
        changes = _set(worker, {METHOD: "synthetic", LENGTH: float(length)})
        mine = {change.key for change in changes}
        return changes + [change for change in self._removals(worker) if change.key not in mine]

    def overwritten(self, worker: Worker) -> dict[str, Any]:
        verifier = _value(_config(worker), METHOD)
        return {} if verifier in (None, "synthetic") else {METHOD: verifier}

    def strip(self, worker: Worker, overwritten: Mapping[str, Any]) -> list[Change]:
        config = _config(worker)
        # No name for real verification is legal in every release, so without a record the member goes.
        restored = _set(worker, overwritten) if METHOD in _switch_members(config) and overwritten else []
        changes = [change for change in self._removals(worker) if change.key not in {key for key, *_ in restored}]
        for name in worker.spellings(*FLAGS)[-1:] if worker.spellings(*SHORTHANDS) else ():
            if (
                all(Change(("args", name, member), None) in changes for member in mapping_argument(worker, name))
                and changes
            ):
                return [Change(("args", name), None)]
        return restored + changes

    def _removals(self, worker: Worker) -> list[Change]:
        changes = []
        for names in _spellings(worker).values():
            with contextlib.suppress(Refusal):  # an overridden flag may hold anything
                config = _members(worker, names)
                changes += [Change(config[name][0], None) for name in _switch_members(config)]
        return changes

    def limits(self, worker: Worker, length: Decimal) -> list[Limit]:
        config, limits = _config(worker), []
        found = release(worker.image, self.server_images)
        if found and found < version("0.20.0"):
            limits.append(Limit("refuse", f"vLLM {found} has no {LENGTH}, which came in 0.20.0"))
        for name in ("enable_adaptive_verification", "num_speculative_tokens_per_batch_size"):
            value = _value(config, name)
            if is_true(value) or (value and name.endswith("size")):
                limits.append(Limit("refuse", f"adaptive drafting ({name}) lowers the length", config[name][0]))
        if _method(config).startswith(("ngram", "suffix")):
            message = "a lookup drafter falls below the length whenever its match is short"
            limits.append(Limit("warn", message, config.get("method", next(iter(config.values())))[0], inferred=True))
        return limits

    def draft(self, worker: Worker, draft_length: int) -> list[Change]:
        if draft_length:
            return _set(worker, {TOKENS: draft_length})
        flags = [name for names in _spellings(worker).values() for name in names]
        return [Change(("args", name), None) for name in flags] + worker.without(*SHORTHANDS)

    metric_prefixes, metric_detail_labels = (SERIES,), ("position",)
    log_markers = (b"SpecDecoding metrics", ECHO)
    evidence_advice = "scrape /metrics, or leave out --disable-log-stats and run one API server"
    bench_command = (
        "vllm bench serve --host={host} --port={port} --model={model} --served-model-name={served} "
        "--dataset-name=random --random-input-len={isl} --random-output-len={osl} --ignore-eos "
        "--num-prompts={prompts} --max-concurrency={concurrency} "
        "--save-result --result-dir={folder} --result-filename={result}"
    )
    quiet_env = MappingProxyType({"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"})

    def read_metrics(self, samples: Sequence[Sample], run: ServerSetup) -> Counts | None:
        if not any(sample.name == f"{SERIES}accepted_tokens_total" for sample in samples):
            return None
        return Counts(
            total(samples, f"{SERIES}drafts_total"),
            total(samples, f"{SERIES}accepted_tokens_total"),
            by_index(samples, f"{SERIES}accepted_tokens_per_pos_total", "position"),
            total(samples, f"{SERIES}draft_tokens_total"),
        )

    def read_log(self, lines: bytes, run: ServerSetup, memory: dict[str, Any]) -> Counts | None:
        counts = Counts()
        for echo in re.findall(re.escape(ECHO) + rb"([^\n]*\n?)", lines)[-1:] if ECHO in lines else ():
            length = re.search(rb"'synthetic.acceptance.length': (\d{1,3}(?:\.\d+)?)[,}]", echo)
            if echo.endswith((b"}\n", b"}\r\n")) and b"kv_role='kv_producer'" not in echo:  # prefill may stay real
                counts = Counts(forced=b"method': 'synthetic'" in echo, asked=float(length[1]) if length else None)
        for (accepted, drafted, listed), times in Counter(re.findall(LOG_LINE, lines)).items():
            with contextlib.suppress(ValueError):  # two processes wrote into one line
                rates = [float(rate) for rate in listed.split(b",")]
                drafts, reach = int(drafted) / len(rates), sum(rates)
                if reach and abs(int(accepted) - drafts * reach) > 0.0005 * len(rates) * drafts:
                    drafts = int(accepted) / reach  # some drafts were shorter than k
                positions = tuple(rate * drafts * times for rate in rates)
                counts = counts.plus(Counts(drafts * times, int(accepted) * times, positions, int(drafted) * times))
        return counts

    def read_result(self, result: Mapping[str, Any]) -> Counts | None:
        if "spec_decode_num_drafts" not in result:
            return None
        drafts = float(result["spec_decode_num_drafts"])
        positions = tuple(
            float(rate) * drafts for rate in result.get("spec_decode_per_position_acceptance_rates") or ()
        )
        drafted = float(result.get("spec_decode_draft_tokens") or 0)
        return Counts(drafts, float(result["spec_decode_accepted_tokens"]), positions, drafted)

    def logs_acceptance(self, worker: Worker) -> bool:
        # Data parallelism starts several API servers by default, and then none logs its statistics.
        servers = whole(worker.arg("api-server-count") or worker.arg("data-parallel-size", "-dp")) or 1
        return servers == 1 and not worker.arg("disable-log-stats")

    def expose_metrics(self, worker: Worker) -> list[Change]:
        return worker.without("disable-log-stats")


INJECTOR = Vllm()
