"""What `check` finds in a script. DeepSeek-V4-Pro's reference values for 1, 2 and 3 drafts are 1.79, 2.27 and 2.49."""

import json
import subprocess
from pathlib import Path

import pytest
from support import PROGRAM, SGLANG_LENGTH, TRT_TOKENS, job, save, vllm

from synthaccept import check

SGLANG = "sglang serve --model-path dsv4 --speculative-algorithm EAGLE --speculative-num-steps 3"
EXPORT = f"export {SGLANG_LENGTH}"
FORCED = '"method": "mtp", "num_speculative_tokens": 3, "rejection_sample_method": "synthetic"'
ESCAPED = FORCED.replace('"', '\\"')


def found(*lines, name="serve.sh"):
    """Return the rule and the line of each finding, in a script about which nothing may be in doubt."""
    result = check(save("\n".join(lines) + "\n", name))
    assert result.cannot_tell == []
    return [(finding.rule, finding.line) for finding in result.findings]


NUMBER_ON_THE_FIRST_LINE = {
    "an export": [f"{EXPORT}=AL", SGLANG],
    "a prefix": [f"{SGLANG_LENGTH}=AL \\", SGLANG],
    "env": [f"env {SGLANG_LENGTH}=AL \\", SGLANG],
    "a variable": ["N=AL", f"{EXPORT}=$N", SGLANG],
    "an export of its own": [f"{SGLANG_LENGTH}=AL", EXPORT, SGLANG],
    "a default": ["N=${N:-AL}", f'{EXPORT}="$N"', SGLANG],
    "a default by a test": ['if [ -z "$N" ]; then N=AL; fi', f'{EXPORT}="$N"', SGLANG],
    "two assignments on a line": ["K=3 N=AL  # the drafts, and their length", f"{EXPORT}=$N", SGLANG],
    "a redirection that the grammar lacks": [f"{EXPORT}=AL", "exec 9<>lock", SGLANG],
    "JSON as a default": [f"{EXPORT}=AL", 'LIMITS=${LIMITS:-{"image":1}}', SGLANG],
    "an option's default": [
        "N=AL",
        "while getopts n: o; do case $o in n) N=$OPTARG;; esac; done",
        f"{EXPORT}=$N",
        SGLANG,
    ],
    "a long option's default": [
        "N=AL M=",
        "while [ $# -gt 0 ]; do case $1 in --n) N=$2;; --m) M=$2;; esac; shift 2; done",
        '[ -n "$M" ] || exit 1',
        f"{EXPORT}=$N",
        SGLANG,
    ],
    "a case without a catch-all": ["case ${K:=3} in 2) N=2.27;; 3) N=AL;; esac", f"{EXPORT}=$N", f"{SGLANG[:-1]}$K"],
    "a table": ["declare -A T=([2]=2.27 [3]=AL)", "K=3", f"{EXPORT}=${{T[$K]}}", SGLANG],
    "a function's output": ["length() { echo AL; }", f"{EXPORT}=$(length)", SGLANG],
    "escaped JSON": ["N=AL", f'vllm serve dsv4 -sc "{{{ESCAPED}, \\"synthetic_acceptance_length\\": $N}}"'],
    "printf": [
        "N=AL",
        f"""J=$(printf '{{{FORCED}, "synthetic_acceptance_length": %.2f}}' "$N")""",
        'CMD=(vllm serve dsv4 --speculative-config "$J")',
        '"${CMD[@]}" > log 2>&1 &',
    ],
    "a here-document": [
        "N=AL",
        "cat > vllm.yaml <<EOF",
        f"speculative-config: {{{FORCED}, synthetic_acceptance_length: $N}}",
        "EOF",
        "vllm serve dsv4 --config vllm.yaml",
    ],
    "a rate": [
        "N=AL",
        'RATE=$(awk "BEGIN{print ($N-1)/3}")',
        "python -m atom.entrypoints.openai_server --model dsv4 --method mtp --num-speculative-tokens 3 \\",
        '  --spec-decode-acceptance-rate "$RATE"',
    ],
    "bash -c": ["N=AL", f'srun -N1 bash -c "{SGLANG_LENGTH}=$N {SGLANG}"'],
    "docker": ["N=AL", f"docker run --gpus all -e {SGLANG_LENGTH}=$N image {SGLANG}"],
    "a virtual environment": [f"{EXPORT}=AL", "source /opt/venv/bin/activate", SGLANG],
}


def with_length(case, length):
    return [line.replace("AL", length) for line in NUMBER_ON_THE_FIRST_LINE[case]]


@pytest.mark.parametrize("case", NUMBER_ON_THE_FIRST_LINE)
def test_the_right_length_is_clean(case):
    assert found(*with_length(case, "2.49")) == []


@pytest.mark.parametrize("case", NUMBER_ON_THE_FIRST_LINE)
def test_a_wrong_length_is_found_where_it_is_written(case):
    assert found(*with_length(case, "2.62")) == [("al-not-reference", 1)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", NUMBER_ON_THE_FIRST_LINE)
def test_a_fix_changes_the_number_alone(case, line_end):
    path = save("# caf\u00e9" + line_end + line_end.join(with_length(case, "2.62")), "serve.sh")

    check(path, fix=True)

    assert path.read_bytes().decode() == "# caf\u00e9" + line_end + line_end.join(with_length(case, "2.49"))


def test_a_fix_keeps_tensorrt_llms_offset():
    script = (
        f"export {TRT_TOKENS}=N\ncat > c.yaml <<E\nspeculative_config: {{decoding_type: MTP, max_draft_len: 3}}\nE\n"
    )
    path = save(script.replace("=N", "=2.49") + "trtllm-serve dsv4 --config c.yaml\n", "serve.sh")

    check(path, fix=True)

    assert path.read_text().startswith(f"export {TRT_TOKENS}=1.49\n")


def test_each_path_is_held_against_its_own_draft_length():
    branches = [
        'if [ "$CONC" -le 8 ]; then',
        "K=3 N=2.49",
        'elif [ "$CONC" -le 64 ]; then',
        "K=2 N=2.49",
        "else",
        "K=1 N=1.79",
    ]

    assert found(*branches, "fi", f"{EXPORT}=$N", f"{SGLANG[:-1]}$K") == [("al-not-reference", 4)]


def test_two_tests_of_one_input_agree():
    draft_length = 'K=3; if [ "$CONC" -gt 8 ]; then K=1; fi'
    length = 'N=1.79; if [ "$CONC" -le 8 ]; then N=2.49; fi'

    assert found(draft_length, length, f"{EXPORT}=$N", f"{SGLANG[:-1]}$K") == []


def test_a_number_that_another_path_needs_is_not_fixed():
    script = f'{EXPORT}=2.49\nK=3\n[ "$CONC" -gt 8 ] && K=2\n{SGLANG[:-1]}$K\n'
    path = save(script, "serve.sh")

    assert check(path, fix=True).failed
    assert path.read_text() == script


def test_a_number_that_another_command_reads_is_not_fixed():
    script = f"N=3\n{EXPORT}=$N\n{SGLANG} &\nbenchmark --rounds $N\n"
    path = save(script, "serve.sh")

    assert check(path, fix=True).failed
    assert path.read_text() == script


def test_a_switch_in_a_config_file_is_held_against_the_scripts_model():
    save(f"speculative-config: {{{FORCED}, synthetic_acceptance_length: 2.62}}\n", "vllm.yaml")

    (finding,) = check(save("vllm serve dsv4 --config vllm.yaml\n", "serve.sh")).findings

    assert (finding.rule, finding.file) == ("al-not-reference", "vllm.yaml")


def test_a_script_that_cannot_be_read_does_not_hide_the_others():
    save(f"# synthaccept: forced {{{{\n{EXPORT}=2.49\n{SGLANG}\n", "a.sh")
    save(f"{EXPORT}=2.62\n{SGLANG}\n", "b.sh")

    assert [finding.rule for finding in check(".").findings] == ["invalid-config", "al-not-reference"]


def test_a_sourced_file_gets_the_finding_but_no_fix():
    library = save(f"{EXPORT}=2.62\n", "lib/forcing.sh")
    save(f'source "$(dirname "$0")/../lib/forcing.sh"\n{SGLANG}\n', "bin/serve.sh")

    result = check(".", fix=True)

    assert [(finding.rule, finding.file) for finding in result.findings] == [("al-not-reference", "lib/forcing.sh")]
    assert "2.62" in library.read_text()


def test_a_file_outside_the_repository_is_not_sourced(tmp_path):
    save(f"{EXPORT}=2.62\n", "outside.sh")
    (tmp_path / "inner/.git").mkdir(parents=True)

    result = check(save(f"source {tmp_path}/outside.sh\n{SGLANG}\n", "inner/serve.sh"))

    assert result.findings == []
    assert "is not found in the repository" in result.cannot_tell[0].reason


def test_the_files_name_gives_the_model_that_the_script_does_not():
    server = SGLANG.replace("dsv4", '"$MODEL"')

    assert found(f"{EXPORT}=2.49", server, name="glm5.2_fp8_b200.sh") == [("al-not-reference", 1)]


def test_a_script_without_a_suffix_is_known_by_its_first_line():
    assert found("#!/usr/bin/env bash", f"{EXPORT}=2.62", SGLANG, name="serve") == [("al-not-reference", 2)]


def test_the_evaluation_path_shows_the_verifier_that_the_switch_replaces():
    drafts = '"method": "dspark", "num_speculative_tokens": 7, "draft_sample_method": "probabilistic"'
    real = f"""J='{{{drafts}, "rejection_sample_method": "block"}}'"""
    forced = f"""J='{{{drafts}, "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 3.78}}'"""
    path = save(f'if $EVAL_ONLY; then {real}\nelse {forced}\nfi\nvllm serve kimik3 -sc "$J"\n', "serve.sh")

    (finding,) = check(path).findings

    assert "the right one is 3.84" in finding.message


EVALUATE = 'if [ "$EVAL_ONLY" = true ]; then run_eval; else benchmark; fi'


@pytest.mark.parametrize(
    "lines",
    [
        [f"{EXPORT}=2.49", f"{SGLANG} &", EVALUATE],
        [f"{EXPORT}=2.49", f"{SGLANG} &", "lm_eval --tasks gsm8k"],
        [f'[ "$EVAL_ONLY" = 1 ] || {EXPORT}=2.49', f"{SGLANG} &", EVALUATE],
        [f'[ "$EVAL_ONLY" = true ] || {EXPORT}=2.49', f"{SGLANG} &", '[ "$RUN_EVAL" = true ] && lm_eval'],
        [f"{EXPORT}=2.49", f"{SGLANG} &", "$EVAL_ONLY && python own_evaluation.py"],
        [f"EVAL_ONLY=true; {EXPORT}=2.49", f"{SGLANG} &", EVALUATE],
    ],
)
def test_an_evaluation_on_a_forced_server_is_an_error(lines):
    assert set(found(*lines)) == {("forced-accuracy", 1)}


@pytest.mark.parametrize(
    "lines",
    [
        [f'[ "$EVAL_ONLY" = true ] || {EXPORT}=2.49', f"{SGLANG} &", EVALUATE],
        [f'[ "${{EVAL_ONLY:-0}}" = 1 ] || {EXPORT}=2.49', f"{SGLANG} &", '[ "$EVAL_ONLY" = 1 ] && lm_eval'],
        [f"{SGLANG_LENGTH}=2.49 {SGLANG} &", "benchmark; kill $!", f"{SGLANG} &", "lm_eval --tasks gsm8k"],
        [f'[ "$EVAL_ONLY" = yes ] || {EXPORT}=2.49', f"{SGLANG} &", '[ "$EVAL_ONLY" = yes ] && lm_eval'],
        [f"{EXPORT}=2.49", "pip install lm_eval", SGLANG],
    ],
)
def test_an_evaluation_on_a_real_server_is_clean(lines):
    assert found(*lines) == []


@pytest.mark.parametrize(
    "lines",
    [
        [f"{SGLANG_LENGTH}=2.49", SGLANG],
        ["SYNTHETIC_ACCEPT_LEN=2.49", SGLANG],
        ["ACC_LEN=2.49", SGLANG],
        [f"{EXPORT}=2.49", "D=docker", f"$D run image {SGLANG}"],
        [f"{EXPORT}=2.49", "#SBATCH --export=NONE", f"srun {SGLANG}"],
        [f"({EXPORT}=2.49)", SGLANG],
        [f"{EXPORT}=2.49", f"sudo {SGLANG}"],
        [f"{EXPORT}=2.49", f"docker run image {SGLANG}"],
        [f"""J='{{{FORCED}, "synthetic_acceptance_length": 2.49}}'""", "vllm serve dsv4 --spec-tokens 3"],
    ],
)
def test_a_value_that_never_reaches_the_server_is_an_error(lines):
    findings = check(save("\n".join(lines), "serve.sh")).findings

    assert [(finding.rule, finding.line) for finding in findings] == [("incomplete-switch", 1)]


@pytest.mark.parametrize(
    ("server", "findings"),
    [
        (SGLANG, [("agentic-not-forced", 1)]),
        (f"{SGLANG_LENGTH}=2.49 {SGLANG}", []),
        (f"synthaccept exec -- {SGLANG}", []),
        ("sglang serve --model-path dsv4", []),
    ],
)
def test_an_agentic_script_that_speculates_must_be_forced(server, findings):
    assert found(server, name="agentic/serve.sh") == findings


def test_any_other_script_may_run_real():
    assert found(SGLANG) == []


@pytest.mark.parametrize(
    ("lines", "line", "reason"),
    [
        ([f'eval "{EXPORT}=2.49"', SGLANG], 1, "`eval` is not followed"),
        ([f"{EXPORT}=2.49", f'eval "{SGLANG}"'], 2, "`eval` is not followed"),
        ([f"{EXPORT}=2.49", "if true; then", SGLANG], 3, "syntax error"),
        ([f"{EXPORT}=2.49", SGLANG, "fi"], 3, "syntax error"),
        (["N=$(python lookup.py)", f"{EXPORT}=$N", SGLANG], 1, "comes from another program"),
        ([f"{EXPORT}=$AL", SGLANG], 1, "$AL is not set in this script"),
        ([f"{EXPORT}=2.49", f"{SGLANG} $MORE"], 2, "$MORE may stand for further arguments"),
        ([f"{EXPORT}=2.49", ". ./absent.sh", SGLANG], 2, "is not found in the repository"),
        ([f"{EXPORT}=2.49", f'ssh node "{SGLANG}"'], 2, "is not read as a known server"),
        ([f"{EXPORT}=2.49", "source /opt/model_profile.sh", SGLANG], 2, "is not found in the repository"),
        ([f"{EXPORT}=2.49", f"$RUNTIME run image {SGLANG}"], 2, "may start a container"),
        (["#SBATCH --array=1-3", f"{EXPORT}=2.49", f"{SGLANG[:-1]}${{SLURM_ARRAY_TASK_ID:-3}}"], 3, "given by Slurm"),
        ([f"docker run --env-file forced.env image {SGLANG}"], 1, "the variables of forced.env are not read"),
        (["source /opt/site.sh", SGLANG], 1, "is not found in the repository"),
        (['eval "$SETUP"', SGLANG], 1, "`eval` is not followed"),
        ([f"{EXPORT}=2.49", "./start-server"], 1, "stands where it is not read"),
    ],
)
def test_what_cannot_be_followed_is_never_clean(lines, line, reason):
    result = check(save("\n".join(lines) + "\n", "serve.sh"))

    assert not result.failed
    assert any(reason in doubt.reason and doubt.place.line == line for doubt in result.cannot_tell), result.cannot_tell


def test_no_part_of_a_script_is_run(tmp_path):
    check(save(f"touch a; N=$(touch b); {EXPORT}=`touch c`; echo > d; {SGLANG}\n", "serve.sh"))

    assert sorted(path.name for path in tmp_path.iterdir()) == [".git", "serve.sh"]


INJECT = 'python3 runners/inject_synthetic_acceptance.py "$RECIPE" "$FRAMEWORK"'


@pytest.mark.parametrize(
    "call",
    [
        INJECT,
        f"set -e; {INJECT} | tee log",
        f"set -e; {INJECT} || true",
        f"set -e; set +e; {INJECT}",
        f'set -e; if [ "$MULTI" ]; then {INJECT} || echo failed; fi',
        f"set -e; inject() {{ {INJECT}; echo done; }}; inject || exit 1",
        "synthaccept hook recipe.yaml",
    ],
)
def test_an_injector_whose_failure_is_ignored_is_a_warning(call):
    assert found(call, "srtctl apply -f recipe.yaml") == [("ignored-exit", 1)]


@pytest.mark.parametrize(
    "call",
    [
        f"{INJECT} || exit 1",
        f"set -e; {INJECT}",
        f"#!/bin/bash -e\n{INJECT}",
        f"set -eo pipefail; {INJECT} | tee log",
        f"if ! {INJECT}; then echo failed; exit 1; fi",
        f'if [ "$MULTI" ]; then {INJECT}; status=$?; [ $status -eq 0 ] || exit $status; fi',
        f"inject() {{ {INJECT}; }}; inject || {{ clean_up; exit 1; }}",
    ],
)
def test_an_injector_whose_failure_stops_the_launcher_is_clean(call):
    assert found(call, "srtctl apply -f recipe.yaml") == []


def test_a_large_folder_gives_the_same_findings_and_fixes_as_its_files_one_by_one():
    save(f"{EXPORT}=2.62\n{SGLANG}\n", "wrong.sh")
    save(f"{EXPORT}=$AL\n{SGLANG}\n", "open.sh")
    save(job(args=vllm(al=2.62)))
    expected = json.loads(subprocess.run([PROGRAM, "check", ".", "--json"], capture_output=True).stdout)
    for index in range(200):  # enough for the scripts to get a process of their own
        save("echo nothing\n", f"more/{index}.sh")

    result = json.loads(subprocess.run([PROGRAM, "check", ".", "--json"], capture_output=True).stdout)
    subprocess.run([PROGRAM, "check", ".", "--fix"], check=True, capture_output=True)

    assert len(result["findings"]) == 2
    assert (result["findings"], result["cannot_tell"]) == (expected["findings"], expected["cannot_tell"])
    assert "=2.49" in Path("wrong.sh").read_text()
