"""An engine's own config file."""

import json

import pytest
from support import ROOT, TRT_TOKENS, load, save, sglang, trtllm, vllm

from synthaccept import Refusal, check, inject, strip

VLLM_CONFIGS = sorted(ROOT.glob("tests/formats/vllm_configs/*.yaml"))
"""tests/engine/ gives the same files, once forced, to vLLM's own parser."""


@pytest.mark.parametrize("original", VLLM_CONFIGS, ids=lambda path: path.stem)
def test_vllms_file_is_forced_and_stripped(original):
    path = save(original.read_bytes())

    (change,) = inject(path, model="dsv4").changes
    forced_text = path.read_text()
    strip(path)

    assert (change.engine, change.acceptance_length) == ("vllm", 2.27)
    assert "synthetic_acceptance_length" in forced_text
    assert path.read_bytes() == original.read_bytes()


def test_a_mapping_is_right_in_vllms_own_file():
    config = json.loads(vllm(al=2.27)["speculative-config"])

    assert check(save({"model": "dsv4", "speculative-config": config})).findings == []


def test_tensorrt_llms_file_gets_the_variable_in_env_overrides():
    path = save(trtllm(3))

    inject(path, model="dsv4")

    assert load(path) == trtllm(3) | {"env_overrides": {TRT_TOKENS: "1.49"}}


@pytest.mark.parametrize("more", [{}, {"env_overrides": {"A": "1"}}, {"env_overrides": {TRT_TOKENS: "0"}}])
def test_tensorrt_llms_file_comes_back_as_it_was(more):
    path = save(trtllm(3) | more)
    original = path.read_text()
    inject(path, model="dsv4")

    strip(path)

    assert path.read_text() == original


def test_check_judges_env_overrides():
    (finding,) = check(save(trtllm(3) | {"env_overrides": {TRT_TOKENS: "8"}})).findings

    assert finding.rule == "al-out-of-range"


def test_sglangs_file_cannot_hold_its_switch():
    with pytest.raises(Refusal, match="made of variables") as refusal:
        inject(save({"model-path": "dsv4"} | sglang()))

    assert "synthaccept exec" in str(refusal.value)


def test_exec_reads_sglangs_file(run_json):
    path = save({"model-path": "dsv4"} | sglang(3))

    launch = run_json("exec", "--print", "--", "sglang", "serve", "--config", path)

    assert launch["env"]["SGLANG_SIMULATE_ACC_LEN"] == "2.49"


@pytest.mark.parametrize("option", ["--real", "--al=2"])
def test_exec_refuses_a_switch_in_env_overrides_which_no_flag_can_beat(run, option):
    path = save(trtllm(3) | {"env_overrides": {TRT_TOKENS: "2"}})

    refused = run("exec", "--print", option, "--", "trtllm-serve", "dsv4", "--config", path, status=1)

    assert "config file" in refused.stderr


def test_another_tools_file_with_one_like_key_is_no_config():
    with pytest.raises(Refusal, match="this is not"):
        inject(save({"id": "drafter", "spec_method": "mtp"}), al=2)
