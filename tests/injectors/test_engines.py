"""What is particular to each engine, as docs/engines.md lists it: its draft length, its spellings and its limits."""

import json
from decimal import Decimal

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, load, save, sglang, trtllm, vllm

from synthaccept import Refusal, Worker
from synthaccept.engine_api import registry
from synthaccept.errors import Place

SGLANG_METHOD = "SGLANG_SIMULATE_ACC_METHOD"
SGLANG_TOKEN_MODE = "SGLANG_SIMULATE_ACC_TOKEN_MODE"
SGLANG_IMAGE = "lmsysorg/sglang"
TRTLLM_IMAGE = "nvcr.io/nvidia/tensorrt-llm/release"

ATOM_ARGS = {"method": "mtp", "num-speculative-tokens": 2}
TILERT_ARGS = {"with-mtp": True, "num-mtp": 2}
TOKENSPEED_ARGS = {"speculative-algorithm": "MTP", "speculative-num-steps": 2}


def decode_worker(engine, args, env=None, image=None):
    return Worker(
        name="w", role="decode", engine=engine, args=args, env=env or {}, locate=lambda _: Place("f"), image=image
    )


def algorithm(name, **flags):
    """Return the arguments for a speculative algorithm. Each keyword names a flag, less its `speculative-`."""
    args = {"speculative-algorithm": name}
    for flag, value in flags.items():
        args[f"speculative-{flag.replace('_', '-')}"] = value
    return args


# Whole recipes.


def test_roles_with_different_engines(run):
    roles = {
        "prefill": {"engine": {"type": "vllm"}, "args": vllm(1)},
        "decode": {"engine": "tilert", "args": TILERT_ARGS},
    }
    path = save({"schema": 2, "roles": roles})

    printed = run("inject", path, "--model", "glm5.3", "--framework", "tilert", "--json").stdout

    changes = json.loads(printed)["changes"]
    assert [(change["engine"], change["acceptance_length"]) for change in changes] == [("tilert", 2.49)]


TOKENSPEED_WITH_SAMPLING = """\
schema: 2
engine: tokenspeed
roles:
  agg:
    args:
      enable-speculative-sampling: True
      speculative-algorithm: DFLASH
"""


def test_forcing_turns_tokenspeeds_sampling_off(run):
    path = save(TOKENSPEED_WITH_SAMPLING)

    run("inject", path, "--al", "2")

    assert load(path)["roles"]["agg"]["args"]["enable-speculative-sampling"] is False


def test_tokenspeeds_sampling_comes_back_as_it_was_spelled(run):
    path = save(TOKENSPEED_WITH_SAMPLING)
    run("inject", path, "--al", "2")

    run("strip", path)

    assert path.read_text() == TOKENSPEED_WITH_SAMPLING


# Draft lengths.

TRTLLM_WITH_TWO_LENGTHS = trtllm(3, num_nextn_predict_layers=1)


@pytest.mark.parametrize(
    ("engine", "args", "image", "draft_length"),
    [
        ("vllm", {"spec-tokens": "4", "spec-method": "mtp"}, None, 4),
        ("vllm", {"-sc": '{"num-speculative-tokens": "3"}'}, None, 3),
        ("vllm", {"speculative-config.num_speculative_tokens": 5} | vllm(2), None, 5),
        ("vllm", {"-sc.num_speculative_tokens": 5, "speculative_config.method": "mtp"}, None, None),
        ("sglang", sglang(3, speculative_num_draft_tokens=8), None, 3),
        ("sglang", algorithm("dflash", num_steps=1, num_draft_tokens=8), None, 7),
        ("sglang", algorithm("DFLASH", dflash_block_size=16), None, 15),
        ("sglang", algorithm("DFLASH") | {"speculative-dflash-": 8}, None, 7),
        ("sglang", algorithm("DSPARK", dspark_block_size=6), None, 6),
        ("sglang", algorithm("NGRAM"), None, 11),
        ("sglang", algorithm("EAGLE"), None, None),
        ("trtllm", TRTLLM_WITH_TWO_LENGTHS, None, None),
        ("trtllm", TRTLLM_WITH_TWO_LENGTHS, f"{TRTLLM_IMAGE}:1.3.0rc14", 1),
        ("trtllm", TRTLLM_WITH_TWO_LENGTHS, f"{TRTLLM_IMAGE}:1.3.0rc22.post1", 3),
        ("trtllm", trtllm(4, decoding_type="Eagle3"), None, 4),
        ("atom", {"method": "mtp"}, None, 1),
        ("tokenspeed", algorithm("MTP"), None, 3),
        ("tokenspeed", vllm(5), None, 5),
        ("tokenspeed", algorithm("DFLASH", num_draft_tokens=8), None, 7),
        ("tokenspeed", algorithm("DSPARK", num_steps=1, num_draft_tokens=6), None, 5),
        ("sglang", {"speculative-al": "EAGLE", "speculative-num-st": 4}, None, 4),
        ("sglang", algorithm("DFLY", dfly_block_size=8), None, 7),
    ],
)
def test_draft_lengths(engine, args, image, draft_length):
    worker = decode_worker(engine, args, image=image)

    speculation = registry.find(engine).speculation(worker)

    assert speculation.draft_length == draft_length


@pytest.mark.parametrize(
    ("model", "draft_length"),
    [("deepseek-ai/DeepSeek-V4-Pro", 3), ("meta-llama/Llama-3.1-8B", 5), ("baidu/ERNIE-5.5", 1), ("/model", None)],
)
def test_sglang_picks_the_steps_by_the_model(model, draft_length):
    worker = decode_worker("sglang", algorithm("EAGLE"))._replace(models=(model,))

    assert registry.find("sglang").speculation(worker).draft_length == draft_length


@pytest.mark.parametrize("flag", ["speculative-draft-model-path", "speculative-draft-model"])
def test_sglangs_two_names_for_the_draft_head(flag):
    worker = decode_worker("sglang", sglang() | {flag: "org/head"})

    assert registry.find("sglang").speculation(worker).drafting.head == "org/head"


@pytest.mark.parametrize("start", ["ts serve", "python -m dynamo.tokenspeed", "python -m smg_grpc_servicer.tokenspeed"])
def test_tokenspeeds_other_commands(run_json, start):
    launch = run_json("exec", "--print", "--al=2", "--", *start.split(), "--speculative-algorithm=MTP")

    assert "--synthetic-acceptance-length" in launch["argv"]


def test_sglang_refuses_to_sweep_a_tree():
    worker = decode_worker("sglang", algorithm("EAGLE", eagle_topk=4))

    with pytest.raises(Refusal, match="only be swept on a chain"):
        registry.find("sglang").draft(worker, 2)


def test_sglang_refuses_two_algorithms():
    worker = decode_worker("sglang", sglang() | {"speculative-algo": "NGRAM"})

    with pytest.raises(Refusal, match="two algorithms"):
        registry.find("sglang").speculation(worker)


# Switches.

SYNTHETIC = {"rejection_sample_method": "synthetic"}
VLLM_DOTTED_RATES = {
    "-sc.method": "mtp",
    "-sc.rejection-sample-method": "synthetic",
    "-sc.synthetic_acceptance_rates": "[0.5]",
}
SGLANG_WITH_REAL_TOKENS = {SGLANG_LENGTH: "2", SGLANG_TOKEN_MODE: "real-draft-token"}
ATOM_WITH_RATE = ATOM_ARGS | {"num-speculative-tokens": 3, "spec-decode-acceptance-rate": 0.4966666667}
ATOM_WITH_RATE_AND_LENGTH = ATOM_ARGS | {"spec-decode-acceptance-rate": 0.5, "spec_decode_acceptance_length": 2}

for_every_spelling = pytest.mark.parametrize(
    ("engine", "args", "env", "length", "fault"),
    [
        ("vllm", vllm(synthetic_acceptance_rates=[1, 0.27], **SYNTHETIC), {}, Decimal("2.27"), None),
        ("vllm", VLLM_DOTTED_RATES, {}, Decimal("1.5"), None),
        ("vllm", vllm(**SYNTHETIC), {}, None, "there is no synthetic_acceptance_length"),
        ("vllm", vllm(synthetic_acceptance_length="2"), {}, Decimal(2), "to be synthetic"),
        ("vllm", vllm(al=2, synthetic_acceptance_rates=[1, 0]), {}, Decimal(2), "exclude each other"),
        ("vllm", vllm(synthetic_acceptance_rate=0.5, **SYNTHETIC), {}, None, "only in vLLM 0.19"),
        ("vllm", vllm(3, synthetic_acceptance_rates=[1, 0.5], **SYNTHETIC), {}, Decimal("2.5"), "2 rates for 3 draft"),
        ("vllm", vllm(synthetic_acceptance_rates=[0.5, 1], **SYNTHETIC), {}, Decimal("2.5"), "never rise"),
        ("sglang", sglang(speculative_eagle_topk=4), SGLANG_WITH_REAL_TOKENS, Decimal(2), "needs a top-k of 1"),
        ("trtllm", trtllm() | {"env_overrides": {TRT_TOKENS: "2"}}, {TRT_TOKENS: "1"}, Decimal(3), None),
        ("tokenspeed", vllm(synthetic_acceptance_length=2), {}, Decimal(2), None),
        ("sglang", sglang(), {SGLANG_LENGTH: "2", "SGL_SIMULATE_ACC_LEN": "3"}, Decimal(3), None),
        ("sglang", sglang(), {SGLANG_LENGTH: "2", SGLANG_METHOD: "multinomial"}, Decimal(2), "only match-expected"),
        ("sglang", sglang(), {SGLANG_LENGTH: "2,5"}, None, "not a number"),
        ("sglang", sglang(), {SGLANG_METHOD: "match-expected"}, None, "does nothing without"),
        ("trtllm", trtllm(), {TRT_TOKENS: "1.49"}, Decimal("2.49"), None),
        ("atom", ATOM_WITH_RATE, {}, Decimal("2.49"), None),
        ("atom", ATOM_WITH_RATE_AND_LENGTH, {}, Decimal(2), "exclude each other"),
        ("tilert", TILERT_ARGS, {"TILERT_SIMULATE_ACC_LEN": "2"}, Decimal(2), "match-expected"),
        ("tokenspeed", TOKENSPEED_ARGS | {"synthetic-acceptance-length": 2}, {}, Decimal(2), "greedy"),
    ],
)


@for_every_spelling
def test_every_spelling_is_read(engine, args, env, length, fault):
    worker = decode_worker(engine, args, env)

    switch = registry.find(engine).switch(worker)

    assert switch.length == length
    if fault:
        assert fault in switch.fault
    else:
        assert switch.fault is None


@for_every_spelling
def test_every_spelling_is_replaced(engine, args, env, length, fault):
    injector = registry.find(engine)
    worker = decode_worker(engine, args, env)

    forced = worker.after(injector.force(worker, Decimal("1.75")))

    switch = injector.switch(forced)
    assert switch.length == Decimal("1.75")
    assert switch.fault is None


@for_every_spelling
def test_every_spelling_is_stripped(engine, args, env, length, fault):
    injector = registry.find(engine)
    worker = decode_worker(engine, args, env)

    stripped = worker.after(injector.strip(worker, {}))

    assert injector.switch(stripped) is None


@pytest.mark.parametrize(("engine", "env"), [("sglang", {SGLANG_LENGTH: "-1"}), ("trtllm", {TRT_TOKENS: "0.0"})])
def test_a_value_that_means_off_is_no_switch(engine, env):
    worker = decode_worker(engine, {}, env)

    assert registry.find(engine).switch(worker) is None


@pytest.mark.parametrize(
    ("engine", "env", "image"),
    [
        ("sglang", {SGLANG_LENGTH: "2"}, f"{SGLANG_IMAGE}:v0.5.10"),
        ("sglang", {"SGL_SIMULATE_ACC_LEN": "2"}, f"{SGLANG_IMAGE}:v1.0.1"),
        ("trtllm", {TRT_TOKENS: "2.0"}, f"{TRTLLM_IMAGE}:1.2.0"),
    ],
)
def test_a_value_that_the_release_misreads_is_a_fault(engine, env, image):
    worker = decode_worker(engine, {}, env, image)

    assert registry.find(engine).switch(worker).fault


def test_trtllm_gets_a_whole_value_without_a_decimal_point():
    worker = decode_worker("trtllm", {}, {TRT_TOKENS: "2.0"}, f"{TRTLLM_IMAGE}:1.2.0")

    (change,) = registry.find("trtllm").force(worker, Decimal("3.00"))

    assert change.value == "2"


@pytest.mark.parametrize(
    "args", [sglang(speculative_eagle_topk=4), algorithm("EAGLE"), algorithm("NGRAM"), algorithm("DSPARK")]
)
def test_the_token_mode_is_removed_where_sglang_cannot_take_it(args):
    worker = decode_worker("sglang", args, {SGLANG_TOKEN_MODE: "real-draft-token"})

    forced = worker.after(registry.find("sglang").force(worker, Decimal(2)))

    assert forced.env == {SGLANG_LENGTH: "2", SGLANG_METHOD: "match-expected"}


def test_dfly_takes_the_token_mode():
    worker = decode_worker("sglang", algorithm("DFLY"))

    forced = worker.after(registry.find("sglang").force(worker, Decimal(2)))

    assert forced.env[SGLANG_TOKEN_MODE] == "real-draft-token"


# Limits.


@pytest.mark.parametrize("name", ["DFLASH", "DSPARK"])
def test_a_ragged_verify_mode_gets_a_warning(name):
    worker = decode_worker("sglang", algorithm(name), {"SGLANG_RAGGED_VERIFY_MODE": "compact"})

    (limit,) = registry.find("sglang").limits(worker, Decimal(2))

    assert limit.effect == "warn"


SGLANG_SMALL_TREE = algorithm("EAGLE", num_steps=4, eagle_topk=2, num_draft_tokens=3)
TRTLLM_TWO_MODEL_AND_ADAPTIVE = trtllm(eagle3_one_model=False, max_concurrency=8)


@pytest.mark.parametrize(
    ("engine", "args", "image", "length", "effects"),
    [
        ("vllm", vllm(), "vllm/vllm-openai:v0.20.0-ubuntu2404@sha256:abc", "2", []),
        ("vllm", vllm(), "docker://vllm/vllm-openai-rocm:v0.18.1", "2", ["refuse"]),
        ("vllm", vllm(), "vllm/vllm-openai:nightly-0.1.0", "2", []),
        ("vllm", vllm(), "fork/vllm-openai:v0.1.0", "2", []),
        ("vllm", vllm(method="ngram"), None, "2", ["warn"]),
        ("sglang", sglang(), f"{SGLANG_IMAGE}:v0.5.2", "2", ["refuse"]),
        ("sglang", algorithm("DFLASH"), f"{SGLANG_IMAGE}:v0.5.16", "2", ["refuse"]),
        ("sglang", algorithm("DFLASH"), f"{SGLANG_IMAGE}:v0.5.17", "2.5", []),
        ("sglang", algorithm("DSPARK"), f"{SGLANG_IMAGE}:v0.5.17", "3.78", ["refuse"]),
        ("sglang", algorithm("DSPARK"), f"{SGLANG_IMAGE}:v0.5.17", "4", []),
        ("sglang", algorithm("UNO", adaptive=True), None, "2", ["refuse", "refuse"]),
        ("sglang", SGLANG_SMALL_TREE, None, "3", []),
        ("sglang", SGLANG_SMALL_TREE, None, "3.1", ["refuse"]),
        ("trtllm", trtllm(), f"{TRTLLM_IMAGE}:1.1.0", "2", ["refuse"]),
        ("trtllm", trtllm(), f"{TRTLLM_IMAGE}:1.2.0", "2", []),
        ("trtllm", trtllm(), f"{TRTLLM_IMAGE}:1.2.0", "3", ["warn"]),
        ("trtllm", trtllm(use_rejection_sampling=True), f"{TRTLLM_IMAGE}:1.3.0rc18", "2.5", ["warn"]),
        ("trtllm", trtllm(decoding_type="NGram"), f"{TRTLLM_IMAGE}:1.3.0", "2.5", ["refuse"]),
        ("trtllm", TRTLLM_TWO_MODEL_AND_ADAPTIVE, f"{TRTLLM_IMAGE}:1.3.0", "2.5", ["refuse", "refuse"]),
        ("atom", ATOM_ARGS | {"dspark-config": '{"confidence_schedule": true}'}, None, "2", ["refuse"]),
        ("tokenspeed", vllm(), None, "2", []),
        ("tokenspeed", TOKENSPEED_ARGS, "lightseekorg/tokenspeed:0.1.1", "2", ["refuse"]),
        ("tokenspeed", TOKENSPEED_ARGS | {"speculative-num-draft-tokens": 8}, None, "2", ["refuse"]),
    ],
)
def test_limits(engine, args, image, length, effects):
    worker = decode_worker(engine, args, image=image)

    limits = registry.find(engine).limits(worker, Decimal(length))

    assert [limit.effect for limit in limits] == effects
