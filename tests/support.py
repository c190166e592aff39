"""Recipes to test with, and a reading of them that shares no code with the package."""

import json
import os
import sys
import time
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent
CASES, CAPTURES = ROOT / "tests/cases", ROOT / "tests/captures"
SHARED = ROOT.parent / "shared"
PROGRAM = str(Path(sys.executable).with_name("synthaccept"))
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data in ../shared")

SGLANG_LENGTH, TRT_TOKENS = "SGLANG_SIMULATE_ACC_LEN", "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"
KEY = "dsv4-fp4-gb200-dynamo-vllm-mtp2"


def vllm(k=2, al=None, **members):
    switch = {"rejection_sample_method": "synthetic", "synthetic_acceptance_length": al} if al else {}
    return {"speculative-config": json.dumps({"method": "mtp", "num_speculative_tokens": k} | members | switch)}


def sglang(k=2, **more):
    args = {"speculative-algorithm": "EAGLE", "speculative-num-steps": k, "speculative-eagle-topk": 1}
    return args | {name.replace("_", "-"): value for name, value in more.items()}


def trtllm(k=2, **members):
    return {"speculative_config": {"decoding_type": "MTP", "max_draft_len": k} | members}


def job(engine="vllm", args=None, env=None, prefill=None, model="deepseek-v4-pro", image="alias", **top):
    """A schema-1 recipe with a decode worker."""
    backend = {"type": engine, f"{engine}_config": {"decode": vllm() if args is None else args}}
    if prefill:
        backend[f"{engine}_config"]["prefill"] = prefill
    if env:
        backend["decode_environment"] = env
    return {
        "name": "job",
        "model": {"path": model, "container": image, "precision": "fp4"},
        "resources": {
            "gpu_type": "gb200",
            "prefill_nodes": 1,
            "prefill_workers": 1,
            "decode_nodes": 2,
            "decode_workers": 1,
        },
        "backend": backend,
        "benchmark": {"type": "sa-bench", "isl": 1024, "osl": 256, "concurrencies": "4x8"},
    } | top


def master(*cells, key=KEY, **fields):
    """Each cell is given as its list of settings."""
    space = [
        {
            "spec-decoding": "mtp",
            "conc-list": [4],
            "prefill": {"tp": 8, "additional-settings": list(cell)},
            "decode": {"tp": 8},
        }
        for cell in cells
    ]
    scenarios = {"fixed-seq-len": [{"isl": 1024, "osl": 256, "search-space": space}]}
    return {key: {"model-prefix": "dsv4", "multinode": True, **fields, "scenarios": scenarios}}


def opted(al=2.27, recipe="recipe.yaml"):
    return ["SYNTHETIC_ACCEPTANCE=true", f"SYNTHETIC_ACCEPTANCE_LENGTH={al}", f"CONFIG_FILE={recipe}"]


def save(content, name="recipe.yaml"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False, width=999)
    path.write_bytes(text.encode())
    return path


def load(name="recipe.yaml"):
    return yaml.safe_load(Path(name).read_bytes())


def _merged(base, layer, item=None):
    result = dict(base)
    for key, value in layer.items():
        if item is not None and isinstance(value, list):
            value = value[item % len(value)]
        if isinstance(value, dict):
            result[key] = _merged(base[key], value, item) if isinstance(base.get(key), dict) else _sliced(value, item)
        elif value is not None:
            result[key] = value
        elif item is None:
            result.pop(key, None)
    return result


def _sliced(value, item):
    if isinstance(value, dict):
        return {key: _sliced(inner, item) for key, inner in value.items()}
    return value[item % len(value)] if isinstance(value, list) and item is not None else value


def _width(value):
    if isinstance(value, dict):
        return max(map(_width, value.values()), default=1)
    return len(value) if isinstance(value, list) else 1


def workers(document):
    """For each worker of a schema-1 recipe: its forced length, or None, and everything else about it."""
    jobs = {"base": document["base"]} if "base" in document else {"": document}
    for key, layer in document.items():
        if key.startswith("override_"):
            jobs[key] = _merged(document["base"], layer)
        elif key.startswith("zip_"):
            jobs |= {f"{key}[{item}]": _merged(document["base"], layer, item) for item in range(_width(layer))}
    found = {}
    for name, resolved in jobs.items():
        backend = resolved["backend"]
        for role, args in backend[f"{backend['type']}_config"].items():
            args, env = dict(args), {**(backend.get(f"{role}_environment") or {}), **resolved.get("environment", {})}
            assert all(isinstance(value, str) for value in env.values()), "srtctl would reject this environment"
            spec = args.pop("speculative-config", {})
            spec = dict(json.loads(spec) if isinstance(spec, str) else spec)
            spec |= {key.split(".")[1]: args.pop(key) for key in list(args) if "." in key}
            length = spec.pop("synthetic_acceptance_length", None)
            assert (spec.pop("rejection_sample_method", None) == "synthetic") == (length is not None)
            if SGLANG_LENGTH in env:
                length = float(env[SGLANG_LENGTH])
            if TRT_TOKENS in env:
                length = round(float(env[TRT_TOKENS]) + 1, 9)
            rest = {key: value for key, value in env.items() if "SIMULATE" not in key and key != TRT_TOKENS}
            found[f"{name}/{role}".lstrip("/")] = length, (args, spec, rest)
    return found


def lengths(name="recipe.yaml"):
    return {worker: length for worker, (length, _) in workers(load(name)).items()}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def put_on_path(monkeypatch, *folders):
    """With this Python itself, for scripts that ask `env` for one."""
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [*folders, Path(sys.executable).parent, os.environ["PATH"]])))
