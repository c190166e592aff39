"""A single-node cell without a recipe is followed to its script."""

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, save

from synthaccept import check

FOLDER = "benchmarks/single_node/agentic"
SERVER = 'sglang serve --model-path "$MODEL" --speculative-algorithm EAGLE --speculative-num-steps'
FORCED = f"export {SGLANG_LENGTH}=2.49\n{SERVER} 3\n"


def save_master(concurrencies=(4,), scenario="agentic-coding", **fields):
    cell = {"tp": 8, "spec-decoding": "mtp", "conc-list": list(concurrencies)}
    entry = {"model": "deepseek-ai/DeepSeek-V4-Pro", "model-prefix": "dsv4", "precision": "fp4", "framework": "sglang"}
    workload = {"isl": 1024, "osl": 1024, "search-space": [cell]}
    entry |= {"runner": "cluster:b200-nv", "scenarios": {scenario: [workload]}}
    return save({"key": entry | fields}, "configs/master.yaml")


def rules(path):
    return [finding.rule for finding in check(path).findings]


@pytest.mark.parametrize("name", ["dsv4_fp4_b200_sglang_mtp.sh", "dsv4_fp4_b200_mtp.sh"])
def test_a_cell_whose_script_is_right_is_clean(name):
    save(FORCED, f"{FOLDER}/{name}")

    result = check(save_master())

    assert (result.findings, result.cannot_tell) == ([], [])


def test_the_name_with_the_framework_comes_first():
    save(FORCED.replace("2.49", "2.62"), f"{FOLDER}/dsv4_fp4_b200_sglang_mtp.sh")
    save(FORCED, f"{FOLDER}/dsv4_fp4_b200_mtp.sh")

    (finding,) = check(save_master()).findings

    assert (finding.file, finding.line) == (f"{FOLDER}/dsv4_fp4_b200_sglang_mtp.sh", 1)


def test_a_cell_whose_script_is_missing_is_not_passed_as_clean():
    (doubt,) = check(save_master()).cannot_tell

    assert "its script is not found" in doubt.reason


@pytest.mark.parametrize(("concurrencies", "expected"), [([4, 8], []), ([8, 16], ["agentic-not-forced"])])
def test_each_concurrency_takes_its_own_path(concurrencies, expected):
    save(f'[ "$CONC" -le 8 ] && {FORCED}', f"{FOLDER}/dsv4_fp4_b200_mtp.sh")

    assert rules(save_master(concurrencies)) == expected


def test_a_cell_gives_the_value_that_the_script_alone_lacks():
    script = save(f"export {SGLANG_LENGTH}=2.49\n{SERVER} $((TP / 4))\n", f"{FOLDER}/dsv4_fp4_b200_mtp.sh")
    save_master()

    result = check(script)

    assert "the right one is 2.27" in result.findings[0].message
    assert "$TP is not set in this script" in [doubt.reason for doubt in result.cannot_tell]


def test_a_cell_gives_the_image():
    config = "cat > c.yaml <<E\nspeculative_config: {decoding_type: MTP, max_draft_len: 3}\nE\n"
    save(f"{config}export {TRT_TOKENS}=1.49\ntrtllm-serve $MODEL --config c.yaml\n", f"{FOLDER}/dsv4_fp4_b200_mtp.sh")

    findings = check(save_master(image="nvcr.io/nvidia/tensorrt-llm/release:1.2.0")).findings

    assert any("1.2.0 runs real when given a fraction" in finding.message for finding in findings)


def test_a_script_that_starts_no_server_leaves_its_cell_in_doubt():
    save("./start.py --drafts 3\n", f"{FOLDER}/dsv4_fp4_b200_mtp.sh")

    (doubt,) = check(save_master()).cannot_tell

    assert "cannot be followed all the way to its server" in doubt.reason


def test_a_fixed_length_cell_may_run_real():
    save(f"{SERVER} 3\n", "benchmarks/single_node/fixed_seq_len/dsv4_fp4_b200_mtp.sh")

    result = check(save_master(scenario="fixed-seq-len"))

    assert (result.findings, result.cannot_tell) == ([], [])


def test_a_fixed_length_script_that_hands_on_to_another_leaves_its_cell_in_doubt():
    save("bash inner.sh\n", "benchmarks/single_node/fixed_seq_len/dsv4_fp4_b200_mtp.sh")

    (doubt,) = check(save_master(scenario="fixed-seq-len")).cannot_tell

    assert "cannot be followed all the way to its server" in doubt.reason
