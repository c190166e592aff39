"""Each engine's switch in each format, and its row of the table in docs/engines.md."""

import json
import shlex
from decimal import Decimal

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, job, load, save, sglang, trtllm, vllm

from synthaccept import Refusal, Worker
from synthaccept.engine_api import registry
from synthaccept.errors import Place

METHOD, MODE = "SGLANG_SIMULATE_ACC_METHOD", "SGLANG_SIMULATE_ACC_TOKEN_MODE"
TOKENSPEED = {"speculative-algorithm": "MTP", "speculative-num-steps": 2}
ENGINES = {
    # The command, the arguments, and the arguments and variables that forcing to 2.27 sets.
    "vllm": ("vllm serve", vllm(), vllm(al=2.27), {}),
    "sglang": (
        "python -m sglang.launch_server",
        sglang(),
        {},
        {SGLANG_LENGTH: "2.27", METHOD: "match-expected", MODE: "real-draft-token"},
    ),
    "trtllm": ("python -m dynamo.trtllm", {"override-engine-args": json.dumps(trtllm())}, {}, {TRT_TOKENS: "1.27"}),
    "atom": (
        "python -m atom.entrypoints.openai_server",
        {"method": "mtp", "num-speculative-tokens": 2},
        {"spec-decode-acceptance-length": 2.27},
        {},
    ),
    "tilert": (
        "python -m tilert.pd_vllm.decode_server",
        {"with-mtp": True, "num-mtp": 2},
        {},
        {"TILERT_SIMULATE_ACC_LEN": "2.27", "TILERT_SIMULATE_ACC_METHOD": "match-expected"},
    ),
    "tokenspeed": (
        "tokenspeed serve",
        {"sampling-backend": "triton"} | TOKENSPEED,
        {"sampling-backend": "greedy", "synthetic-acceptance-length": 2.27},
        {},
    ),
}


def argv(engine, args):
    flags = ([f"--{name}"] if value is True else [f"--{name}", str(value)] for name, value in args.items())
    return [*ENGINES[engine][0].split(), *(word for flag in flags for word in flag)]


def pod(command, env):
    container = {"command": command} | ({"env": [{"name": name, "value": env[name]} for name in env]} if env else {})
    return {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}}


def roles(engine, env, **role):
    return {"schema": 2, "roles": {"agg": {"engine": engine, **role} | ({"env": env} if env else {})}}


FORMATS = {
    "schema 1": job,
    "schema 2": lambda engine, args, env: roles(engine, env, args=args),
    "extra_args": lambda engine, args, env: roles(engine, env, extra_args=argv(engine, args)[len(argv(engine, {})) :]),
    "manifest": lambda engine, args, env: pod(argv(engine, args), env),
    "manifest with a shell": lambda engine, args, env: pod(["sh", "-c", shlex.join(argv(engine, args))], env),
}


def test_the_table_has_every_engine():
    assert {injector.name for injector in registry.every()} == set(ENGINES)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("form", [*FORMATS, "command line"])
def test_every_engine_in_every_format(run, engine, form):
    _, args, forced, env = ENGINES[engine]
    if form == "command line":
        printed = run("exec", "--model", "dsv4", "--print", "--", *argv(engine, args)).stdout
        assert json.loads(printed) == {"argv": argv(engine, args | forced), "env": env}
        return
    original = save(FORMATS[form](engine, args, {})).read_bytes()
    run("inject", "recipe.yaml", "--model", "dsv4")
    assert load() == FORMATS[form](engine, args | forced, env)
    run("strip", "recipe.yaml")
    with open("recipe.yaml", "rb") as file:
        assert file.read() == original


def test_roles_with_different_engines(run):
    both = {
        "prefill": {"engine": {"type": "vllm"}, "args": vllm(1)},
        "decode": {"engine": "tilert", "args": ENGINES["tilert"][1]},
    }
    changes = json.loads(
        run("inject", save({"schema": 2, "roles": both}), "--model", "glm5.3", "--framework", "tilert", "--json").stdout
    )
    assert [(change["engine"], change["acceptance_length"]) for change in changes["changes"]] == [("tilert", 2.49)]


def test_tokenspeeds_sampling_comes_back_as_it_was_spelled(run):
    text = "schema: 2\nengine: tokenspeed\nroles:\n  agg:\n    args:\n"
    text += "      enable-speculative-sampling: True\n      speculative-algorithm: DFLASH\n"
    run("inject", path := save(text), "--al", "2")
    assert load()["roles"]["agg"]["args"]["enable-speculative-sampling"] is False
    run("strip", path)
    assert path.read_text() == text


def worker(engine, args, env=None, image=None):
    return registry.find(engine), Worker("w", "decode", engine, args, env or {}, lambda _: Place("f"), image)


def algorithm(name, **flags):
    return {"speculative-algorithm": name} | {f"speculative-{flag.replace('_', '-')}": flags[flag] for flag in flags}


TRT, SGL = "nvcr.io/nvidia/tensorrt-llm/release:", "lmsysorg/sglang:v"
BOTH = trtllm(3, num_nextn_predict_layers=1)
DRAFT_LENGTHS = [
    ("vllm", {"spec-tokens": "4", "spec-method": "mtp"}, None, 4),
    ("vllm", {"-sc": '{"num-speculative-tokens": "3"}'}, None, 3),
    ("vllm", {"speculative-config.num_speculative_tokens": 5} | vllm(2), None, 5),
    ("vllm", {"-sc.num_speculative_tokens": 5, "speculative_config.method": "mtp"}, None, None),
    ("sglang", sglang(3, speculative_num_draft_tokens=8), None, 3),
    ("sglang", algorithm("dflash", num_steps=1, num_draft_tokens=8), None, 7),
    ("sglang", algorithm("DFLASH", dflash_block_size=16), None, 15),
    ("sglang", algorithm("DSPARK", dspark_block_size=6), None, 6),
    ("sglang", algorithm("NGRAM"), None, 11),
    ("sglang", algorithm("EAGLE"), None, None),
    ("trtllm", BOTH, None, None),
    ("trtllm", BOTH, f"{TRT}1.3.0rc14", 1),
    ("trtllm", BOTH, f"{TRT}1.3.0rc22.post1", 3),
    ("trtllm", trtllm(4, decoding_type="Eagle3"), None, 4),
    ("atom", {"method": "mtp"}, None, 1),
    ("tokenspeed", algorithm("MTP"), None, 3),
    ("tokenspeed", vllm(5), None, 5),
]


@pytest.mark.parametrize(("engine", "args", "image", "k"), DRAFT_LENGTHS)
def test_draft_lengths(engine, args, image, k):
    injector, subject = worker(engine, args, image=image)
    assert injector.speculation(subject).draft_length == k


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_sets_its_own_draft_length(engine):
    injector, subject = worker(engine, trtllm() if engine == "trtllm" else ENGINES[engine][1])
    assert injector.speculation(subject.after(injector.draft(subject, 5))).draft_length == 5
    off = subject.after(injector.draft(subject, 0))
    assert injector.speculation(off) is None and injector.switch(off) is None and injector.strip(off, {}) == []


def test_sglang_refuses_what_is_ambiguous():
    injector, subject = worker("sglang", algorithm("EAGLE", eagle_topk=4))
    with pytest.raises(Refusal, match="only be swept on a chain"):
        injector.draft(subject, 2)
    with pytest.raises(Refusal, match="two algorithms"):
        injector.speculation(subject._replace(args=sglang() | {"speculative-algo": "NGRAM"}))


SYNTHETIC = {"rejection_sample_method": "synthetic"}
ATOM = ENGINES["atom"][1]
SWITCHES = [
    ("vllm", vllm(synthetic_acceptance_rates=[1, 0.27], **SYNTHETIC), {}, "2.27", None),
    (
        "vllm",
        {"-sc.method": "mtp", "-sc.rejection-sample-method": "synthetic", "-sc.synthetic_acceptance_rates": "[0.5]"},
        {},
        "1.5",
        None,
    ),
    ("vllm", vllm(**SYNTHETIC), {}, None, "there is no synthetic_acceptance_length"),
    ("vllm", vllm(synthetic_acceptance_length="2"), {}, "2", "to be synthetic"),
    ("vllm", vllm(al=2, synthetic_acceptance_rates=[1, 0]), {}, "2", "exclude each other"),
    ("vllm", vllm(synthetic_acceptance_rate=0.5, **SYNTHETIC), {}, None, "only in vLLM 0.19"),
    ("sglang", sglang(), {SGLANG_LENGTH: "2", "SGL_SIMULATE_ACC_LEN": "3"}, "3", None),
    ("sglang", sglang(), {SGLANG_LENGTH: "2", METHOD: "multinomial"}, "2", "only match-expected"),
    ("sglang", sglang(), {SGLANG_LENGTH: "2,5"}, None, "not a number"),
    ("sglang", sglang(), {METHOD: "match-expected"}, None, "does nothing without"),
    ("trtllm", trtllm(), {TRT_TOKENS: "1.49"}, "2.49", None),
    ("atom", ATOM | {"num-speculative-tokens": 3, "spec-decode-acceptance-rate": 0.4966666667}, {}, "2.49", None),
    (
        "atom",
        ATOM | {"spec-decode-acceptance-rate": 0.5, "spec_decode_acceptance_length": 2},
        {},
        "2",
        "exclude each other",
    ),
    ("tilert", ENGINES["tilert"][1], {"TILERT_SIMULATE_ACC_LEN": "2"}, "2", "match-expected"),
    ("tokenspeed", TOKENSPEED | {"synthetic-acceptance-length": 2}, {}, "2", "greedy"),
]


@pytest.mark.parametrize(("engine", "args", "env", "length", "fault"), SWITCHES)
def test_every_spelling_is_read_replaced_and_stripped(engine, args, env, length, fault):
    injector, subject = worker(engine, args, env)
    switch = injector.switch(subject)
    assert switch.length == (length and Decimal(length))
    assert fault in switch.fault if fault else switch.fault is None
    assert injector.switch(subject.after(injector.force(subject, Decimal("1.75"))))[1:] == (Decimal("1.75"), None)
    assert injector.switch(subject.after(injector.strip(subject, {}))) is None


def test_values_that_mean_off_or_that_a_release_misreads():
    for engine, env in (("sglang", {SGLANG_LENGTH: "-1"}), ("trtllm", {TRT_TOKENS: "0.0"})):
        injector, subject = worker(engine, {}, env)
        assert injector.switch(subject) is None
    for engine, env, image in (
        ("sglang", {SGLANG_LENGTH: "2"}, f"{SGL}0.5.10"),
        ("trtllm", {TRT_TOKENS: "2.0"}, f"{TRT}1.2.0"),
    ):
        injector, subject = worker(engine, {}, env, image)
        assert injector.switch(subject).fault
    assert injector.force(subject, Decimal("3.00"))[0].value == "2"


@pytest.mark.parametrize(
    "args", [sglang(speculative_eagle_topk=4), algorithm("EAGLE"), algorithm("NGRAM"), algorithm("DSPARK")]
)
def test_the_token_mode_is_removed_where_sglang_cannot_take_it(args):
    injector, subject = worker("sglang", args, {MODE: "real-draft-token"})
    assert subject.after(injector.force(subject, Decimal(2))).env == {SGLANG_LENGTH: "2", METHOD: "match-expected"}


@pytest.mark.parametrize(
    ("engine", "args", "image", "length", "effects"),
    [
        ("vllm", vllm(), "vllm/vllm-openai:v0.20.0-ubuntu2404@sha256:abc", "2", []),
        ("vllm", vllm(), "docker://vllm/vllm-openai-rocm:v0.18.1", "2", ["refuse"]),
        ("vllm", vllm(), "vllm/vllm-openai:nightly-0.1.0", "2", []),
        ("vllm", vllm(), "fork/vllm-openai:v0.1.0", "2", []),
        ("vllm", vllm(method="ngram"), None, "2", ["warn"]),
        ("sglang", sglang(), f"{SGL}0.5.2", "2", ["refuse"]),
        ("sglang", algorithm("DFLASH"), f"{SGL}0.5.16", "2", ["refuse"]),
        ("sglang", algorithm("DFLASH"), f"{SGL}0.5.17", "2.5", []),
        ("sglang", algorithm("DSPARK"), f"{SGL}0.5.17", "3.78", ["refuse"]),
        ("sglang", algorithm("DSPARK"), f"{SGL}0.5.17", "4", []),
        ("sglang", algorithm("UNO", adaptive=True), None, "2", ["refuse", "refuse"]),
        ("trtllm", trtllm(), f"{TRT}1.1.0", "2", ["refuse"]),
        ("trtllm", trtllm(), f"{TRT}1.2.0", "2", []),
        ("trtllm", trtllm(), f"{TRT}1.2.0", "3", ["warn"]),
        ("trtllm", trtllm(use_rejection_sampling=True), f"{TRT}1.3.0rc18", "2.5", ["warn"]),
        ("trtllm", trtllm(decoding_type="NGram"), f"{TRT}1.3.0", "2.5", ["refuse"]),
        ("trtllm", trtllm(eagle3_one_model=False, max_concurrency=8), f"{TRT}1.3.0", "2.5", ["refuse", "refuse"]),
        ("atom", ATOM | {"dspark-config": '{"confidence_schedule": true}'}, None, "2", ["refuse"]),
        ("tokenspeed", vllm(), None, "2", ["refuse"]),
        ("tokenspeed", TOKENSPEED | {"speculative-num-draft-tokens": 8}, None, "2", ["refuse"]),
    ],
)
def test_limits(engine, args, image, length, effects):
    injector, subject = worker(engine, args, image=image)
    assert [limit.effect for limit in injector.limits(subject, Decimal(length))] == effects
