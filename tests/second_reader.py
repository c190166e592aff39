"""Reads what a schema-1 recipe launches. It shares no code with the package, whose edits it judges."""

import json
from typing import NamedTuple

SGLANG_LENGTH = "SGLANG_SIMULATE_ACC_LEN"
TRT_TOKENS = "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"


class OtherSettings(NamedTuple):
    """All that a worker is given, apart from its switch."""

    args: dict
    speculative_config: dict
    env: dict


class ReadWorker(NamedTuple):
    length: float | None
    """The forced acceptance length, or None if the worker runs real."""
    other_settings: OtherSettings


def workers(document):
    """Return each worker of a recipe by its label, such as `decode` or `override_a/decode`."""
    by_label = {}
    for variant, recipe in variants(document).items():
        backend = recipe["backend"]
        for role, args in backend[f"{backend['type']}_config"].items():
            env = (backend.get(f"{role}_environment") or {}) | recipe.get("environment", {})
            label = f"{variant}/{role}".lstrip("/")
            by_label[label] = read_worker(args, env)
    return by_label


def read_worker(args, env):
    assert all(isinstance(value, str) for value in env.values()), "srtctl would reject this environment"
    other_args, config = split_off_speculative_config(args)

    length = config.pop("synthetic_acceptance_length", None)
    is_synthetic = config.pop("rejection_sample_method", None) == "synthetic"
    assert is_synthetic == (length is not None), "vLLM needs both halves of its switch"

    if SGLANG_LENGTH in env:
        length = float(env[SGLANG_LENGTH])
    if TRT_TOKENS in env:
        length = round(float(env[TRT_TOKENS]) + 1, 9)

    other_env = {name: value for name, value in env.items() if "SIMULATE" not in name and name != TRT_TOKENS}
    return ReadWorker(length, OtherSettings(other_args, config, other_env))


def split_off_speculative_config(args):
    """Return a worker's other arguments, and vLLM's speculative config from its JSON, mapping or dotted flags."""
    other_args = dict(args)
    config = other_args.pop("speculative-config", {})
    if isinstance(config, str):
        config = json.loads(config)
    config = dict(config)

    for name in args:
        if "." in name:
            member = name.split(".")[1]
            config[member] = other_args.pop(name)
    return other_args, config


def variants(document):
    """Return the resolved recipe of each variant by its name. A file without `base` has one, whose name is empty."""
    if "base" not in document:
        return {"": document}

    base = document["base"]
    recipes = {"base": base}
    for key, layer in document.items():
        if key.startswith("override_"):
            recipes[key] = merged(base, layer)
        elif key.startswith("zip_"):
            for item in range(item_count(layer)):
                recipes[f"{key}[{item}]"] = merged(base, item_of(layer, item), null_deletes=False)
    return recipes


def merged(base, layer, null_deletes=True):
    result = dict(base)
    for key, value in layer.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value, null_deletes)
        elif value is not None:
            result[key] = value
        elif null_deletes:
            result.pop(key, None)
    return result


def item_of(zipped, item):
    """Return one item of a zip. A list of one value serves every item."""
    if isinstance(zipped, dict):
        return {key: item_of(value, item) for key, value in zipped.items()}
    if isinstance(zipped, list):
        return zipped[item % len(zipped)]
    return zipped


def item_count(zipped):
    if isinstance(zipped, dict):
        return max(map(item_count, zipped.values()), default=1)
    if isinstance(zipped, list):
        return len(zipped)
    return 1
