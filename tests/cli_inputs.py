"""The files that the commands in tests/cli are run on. Each shows one thing, which its name says."""

import json

from made_up_results import result
from support import SGLANG_LENGTH, TRT_TOKENS, job, master, opted, sglang, trtllm, vllm

KIMI = {"method": "dspark", "model": "Inferact/Kimi-K3-DSpark", "draft_sample_method": "probabilistic"}
TRT_IMAGE = "nvcr.io/nvidia/tensorrt-llm/release:"
SWEPT_K = {"speculative-config": '{"method":"mtp","num_speculative_tokens":{k}}'}
DOTTED = {"speculative-config.method": "mtp", "speculative-config.num_speculative_tokens": 2}
LOAD = {"isl": 8, "osl": 8, "concurrencies": [1]}


def override(**args):
    return {"backend": {"vllm_config": {"decode": args}}}


def pod(**container):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": {"containers": [container]}}


def paired(*settings, recipe="vllm.yaml", al=2.27, **fields):
    """A master config whose key `key` is forced, with its twin. Both have the further settings."""
    forced = master([*settings, *opted(al, recipe)], key="key", **fields)
    twin = master([*settings, f"CONFIG_FILE={recipe}"], key="key-nosynthetic", **fields)
    return forced | twin


def unpaired(*settings, recipe="vllm.yaml", **fields):
    """A master config whose key `key` is not opted in."""
    return master([*settings, f"CONFIG_FILE={recipe}"], key="key", **fields)


RECIPES = {
    "vllm.yaml": job(),
    "sglang.yaml": job("sglang", sglang()),
    "trtllm.yaml": job("trtllm", trtllm()),
    "forced.yaml": job(args=vllm(al=2.27)),
    "wrong-length.yaml": job(args=vllm(al=2.49), prefill=vllm(al=2.49)),
    "too-long.yaml": job(args=vllm(al=3.5), prefill=vllm(1, al=3.5)),
    "no-minus-one.yaml": job("trtllm", trtllm(3), {TRT_TOKENS: "2.49"}),
    "forced-without-curve.yaml": job("trtllm", trtllm(), {TRT_TOKENS: "1"}, model="gpt2"),
    "half-switch.yaml": job(args=vllm(synthetic_acceptance_length=2.27)),
    "bare-number.yaml": job("sglang", sglang(), {SGLANG_LENGTH: 2.27}),
    "misspelt-switch.yaml": job("sglang", sglang(), {f"{SGLANG_LENGTH}GTH": "2.27"}),
    "other-engines-switch.yaml": job(env={SGLANG_LENGTH: "2.27"}),
    "switch-on-prefill.yaml": job(prefill=vllm(al=2.27)),
    "idle-switch.yaml": job("sglang", {"tp": 1}, {SGLANG_LENGTH: "2.27"}),
    "shadowed.yaml": job(args=vllm(al=2.27) | DOTTED),
    "forced-accuracy.yaml": job(args=vllm(al=2.27), benchmark={"type": "gsm8k"}),
    "forced-adaptive.yaml": job(args=vllm(al=2.27, enable_adaptive_verification=True)),
    "thinking-off.yaml": job(args=vllm(al=2.27) | {"dyn-default-thinking-mode": "disabled"}),
    "placeholder.yaml": job(args=vllm(model="<DRAFT>")),
    "mapping.yaml": job(args={"speculative-config": {"method": "mtp", "num_speculative_tokens": 2}}),
    "no-speculation.yaml": job(args={"tp": 8}),
    "only-prefill.yaml": job(args={"tp": 8}, prefill=vllm()),
    "short-prefill.yaml": job(args=vllm(3), prefill=vllm(1)),
    "accuracy.yaml": job(benchmark={"type": "gsm8k"}),
    "adaptive.yaml": job(args=vllm(enable_adaptive_verification=True)),
    "old-image.yaml": job(image="vllm/vllm-openai:v0.19.1"),
    "old-trtllm.yaml": job("trtllm", trtllm(), image=f"{TRT_IMAGE}1.3.0rc14"),
    "unknown-engine.yaml": job("mocker"),
    "unknown-model.yaml": job(model="gpt2"),
    "unknown-k.yaml": job(args=vllm(None)),
    "k-9.yaml": job(args=vllm(9)),
    "other-method.yaml": job(model="deepseek-v4-pro-0813"),
    "two-models.yaml": job(identity={"model": {"repo": "zai-org/GLM-5.2-FP8"}}),
    "tie.yaml": job(args=vllm(method="dspark"), model="kimik3.1"),
    "other-head.yaml": job(args=vllm(**KIMI | {"model": "/draft"}), model="kimik3"),
    "block-verifier.yaml": job(args=vllm(rejection_sample_method="block")),
    "overrides.yaml": {
        "base": job(args=vllm(None)),
        "override_three": override(**vllm(3)),
        "override_off": override(**{"speculative-config": None}),
    },
    "swept-k.yaml": job(args=SWEPT_K, sweep={"k": [1, 2]}),
    "uneven-zip.yaml": {"base": job(), "zip_override_z": override(a=[1, 2], b=[1, 2, 3])},
    "forced-zip.yaml": {"base": job("sglang", sglang(), {SGLANG_LENGTH: "2"}), "zip_override_z": {"name": ["a", "b"]}},
    "misplaced-block.yaml": job(backend={"type": "vllm", "vllm_config": {"decode": vllm(), "agg": vllm()}}),
    "broken-json.yaml": job(args={"speculative-config": "{'method': 'mtp'}"}),
    "broken-yaml.yaml": "a: [1\nb: 2\n",
    "damaged-comment.yaml": "# synthaccept: forced {\n" + json.dumps(job()),
    "other.yaml": "a: 1\n",
}

MANIFESTS = {
    "pod.yaml": pod(command=["vllm", "serve", "dsv4", "-sc", vllm()["speculative-config"]]),
    "pod.json": json.dumps(pod(command=["vllm", "serve", "dsv4", "-sc", vllm()["speculative-config"]])),
    "pod-with-unset-variable.yaml": pod(command=["vllm", "serve", "dsv4", "-sc", "$(DRAFTS)"]),
    "pod-with-script.yaml": pod(command=["sh", "-c", f"{SGLANG_LENGTH}=2 ./start"]),
}

MASTERS = {
    "masters/paired.yaml": paired(),
    "masters/unpaired.yaml": unpaired(),
    "masters/no-twin.yaml": master(opted(recipe="vllm.yaml"), ["CONFIG_FILE=vllm.yaml"], key="key"),
    "masters/drifted.yaml": paired() | master(["CONFIG_FILE=forced.yaml"], key="key-nosynthetic"),
    "masters/wrong-length.yaml": paired(al=2.49),
    "masters/no-number.yaml": paired(al="many"),
    "masters/odd-opt-in.yaml": unpaired("SYNTHETIC_ACCEPTANCE=ture", "SYNTHETIC_ACCEPTANCE_LEN=2"),
    "masters/length-alone.yaml": unpaired("SYNTHETIC_ACCEPTANCE_LENGTH=2.27"),
    "masters/length-twice.yaml": paired("SYNTHETIC_ACCEPTANCE_LENGTH=2"),
    "masters/other-k.yaml": paired("NUM_SPEC_TOKENS=3"),
    "masters/k-in-cell.yaml": paired("NUM_SPEC_TOKENS=3", recipe="unknown-k.yaml", al=""),
    "masters/thinking-off.yaml": paired("THINKING_MODE=thinking_off", al=""),
    "masters/odd-thinking.yaml": paired("THINKING_MODE=deep"),
    "masters/other-model.yaml": paired("MODEL_PREFIX=glm5.2", al=""),
    "masters/other-framework.yaml": paired(framework="trt"),
    "masters/evaluation.yaml": paired("RUN_EVAL=true", "EVAL_CONFIG_FILE=forced.yaml"),
    "masters/engine-switch.yaml": paired(f"{SGLANG_LENGTH}=2"),
    "masters/names-no-speculation.yaml": paired(recipe="no-speculation.yaml"),
    "masters/absent-recipe.yaml": paired(recipe="absent.yaml"),
    "masters/forced-recipe.yaml": unpaired(recipe="forced.yaml"),
    "masters/names-old-image.yaml": unpaired(recipe="old-image.yaml"),
    "masters/names-unknown-model.yaml": unpaired(recipe="unknown-model.yaml", **{"model-prefix": "gpt2"}),
    "masters/needless-selector.yaml": unpaired(recipe="vllm.yaml:base"),
    "logged/master.yaml": unpaired(),
    "logged/forced-master.yaml": paired(),
    "logged/perf-changelog.yaml": [{"config-keys": ["other"]}],
}

PLANS_AND_SETTINGS = {
    "grid.yaml": {"recipes": ["vllm.yaml"], "draft_lengths": [0, 1, 2], "acceptance_lengths": ["reference", 2.5]},
    "misspelt-plan.yaml": {"format": 1, "recipes": ["vllm.yaml"], "repeat": 2},
    "server.yaml": {"server": {"command": "vllm serve dsv4 --spec-method mtp --spec-tokens 2", "gpus": 1}}
    | {"benchmark": LOAD},
    "unknown-server.yaml": {"server": {"command": "./start", "gpus": 1}, "benchmark": LOAD},
    "curve.yaml": "gpt2: {2: 1.9}\n",
    "wrong-curve.yaml": "gpt2: {2: 3.5}\n",
    "strict/.synthaccept.yaml": {"severity": {"baked-in": "note"}},
    "strict/forced.yaml": job(args=vllm(al=2.27)),
    "misspelt/.synthaccept.yaml": {"severity": {"al-not-refrence": "off"}},
    "misspelt/vllm.yaml": job(),
}

RESULTS = {
    "forced/1_gpus_8.json": json.dumps(result(4, 22, 2.27, k=2)),
    "forced/2_gpus_8.json": json.dumps(result(16, 33, 2.27, k=2)),
    "real/1_gpus_8.json": json.dumps(result(4, 22, 2, k=2)),
    "real/2_gpus_8.json": json.dumps(result(16, 28, 2, k=2)),
    "real/cut.json": "{",
    "no-gpus.json": json.dumps(result(4, 22, 2)),
}

INPUTS = RECIPES | MANIFESTS | MASTERS | PLANS_AND_SETTINGS | RESULTS
