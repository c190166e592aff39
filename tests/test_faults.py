"""The small inputs of tests/faults/, each made after a public report or file, and their right outcomes."""

import shutil
from pathlib import Path

import pytest
from support import CAPTURES, ROOT, SGLANG_LENGTH, TRT_TOKENS, columns, load, save, vllm

from synthaccept import check, inject, verify

SGLANG = ["python3", "-m", "sglang.launch_server", "--model-path", "deepseek-ai/DeepSeek-V4-Pro"]
SGLANG += ["--speculative-algorithm", "EAGLE", "--speculative-num-steps", "3"]


@pytest.fixture(autouse=True)
def faults(scratch):
    shutil.copytree(ROOT / "tests/faults", ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("file", "rule", "message"),
    [
        ("compose.yaml", "al-out-of-range", "9 is outside 1 to 4"),
        ("vllm-config.yaml", "al-out-of-range", "9 is outside 1 to 4"),
        ("unknown-format.yaml", "unread-switch", TRT_TOKENS),
        ("trtllm-env-overrides.yaml", "al-not-reference", "3.9 is not the reference value"),
        ("dynamo-envs-win.yaml", "shadowed-switch", "the worker runs at 3.9"),
        ("kimi-default-sampler.yaml", "al-not-reference", "the right one is 3.78"),
    ],
)
def test_check_finds_the_fault(file, rule, message):
    messages = {finding.rule: finding.message for finding in check(file).findings}

    assert message in messages[rule]


def test_a_speculators_checkpoint_needs_no_flag():
    assert check("speculators-checkpoint.yaml").findings == []


def test_strip_refuses_an_unknown_format(run):
    refused = run("strip", "unknown-format.yaml", status=1)

    assert "unknown-format.yaml:3" in refused.stderr


@pytest.mark.parametrize(
    ("file", "name"), [("custom-resource.yaml", "synthetic"), ("trtllm-env-overrides.yaml", TRT_TOKENS)]
)
def test_strip_removes_the_switch(run, file, name):
    run("strip", file)

    assert name not in Path(file).read_text()


def test_only_the_forced_arm_keeps_a_switch_from_env_overrides(run_json):
    real, forced = run_json("sweep", "plan", "trtllm-env-overrides.yaml", "-o", "run", "--json")["jobs"]

    assert TRT_TOKENS not in Path("run/jobs", real["name"], "recipe.yaml").read_text()
    assert load(f"run/jobs/{forced['name']}/recipe.yaml")["roles"]["agg"]["env"] == {TRT_TOKENS: "1.49"}


def test_the_refusal_of_an_own_launcher_names_the_way_out(run):
    refused = run("inject", "own-launcher.yaml", status=1)

    assert "--framework" in refused.stderr
    assert "no worker speculates" not in refused.stderr


def test_that_way_out_works():
    assert inject("own-launcher.yaml", framework="vllm").changes[0].acceptance_length == 2.99


@pytest.mark.parametrize(("file", "length"), [("dynamo-variable-flag.yaml", 1.79), ("kimi-on-atom.yaml", 3.84)])
def test_inject_chooses_the_length(file, length):
    assert inject(file).changes[0].acceptance_length == length


def test_a_second_name_that_the_curve_lacks_gets_a_warning():
    (warning,) = inject("folder-name.yaml").messages

    assert "the model is called deepseek-v4-flash" in warning


def test_docker_gets_the_switch_among_its_options(run_json):
    launch = run_json("exec", "--print", "--", "docker", "run", "image", *SGLANG)

    assert launch["argv"][:4] == ["docker", "run", "-e", f"{SGLANG_LENGTH}=2.49"]
    assert launch["argv"][-len(SGLANG) - 1 :] == ["image", *SGLANG]


def test_a_value_that_means_off_is_allowed_in_a_real_run(run):
    run("exec", "--print", "--real", "--", "docker", "run", "-e", f"{SGLANG_LENGTH}=-1", "image", *SGLANG, status=0)


def test_a_config_file_that_vllm_ignores_is_not_read(run):
    save(vllm(3), "engine.yaml")

    refused = run("exec", "--print", "--", "vllm", "serve", "dsv4", "--config=engine.yaml", status=1)

    assert "vLLM ignores the spelling --config=FILE" in refused.stderr


def test_a_folder_that_is_named_after_its_organisation(run_json):
    server = ["vllm", "serve", "/data/deepseek-ai_DeepSeek-V4-Pro", "-sc"]

    launch = run_json("exec", "--print", "--", *server, vllm(3)["speculative-config"])

    assert launch["argv"] == [*server, vllm(3, al=2.49)["speculative-config"]]


def test_a_run_that_is_forced_by_rates_is_judged_against_them():
    assert verify("vllm-rates.log", al=2.5).verdict == "verified"


def test_atoms_own_statistics_are_read():
    verdict = verify("atom-stats.json", al=2.5)

    assert (verdict.verdict, verdict.drafts) == ("verified", 20_000)


def test_a_forced_run_before_a_real_one_is_a_mismatch_as_real():
    both = (CAPTURES / "synthetic/server.log").read_text() + (CAPTURES / "real/server.log").read_text()

    assert verify(save(both, "both.log"), real=True).verdict == "mismatch"


def test_a_results_running_mean_can_contradict_its_arm(run_json):
    report = run_json("report", "--arm", "2.99=result-with-accept-length.json", "--gpus", "8", "--json", status=None)

    assert columns(report["points"], "status", "on_frontier") == [("mismatch", False)]


def test_errors_in_the_warm_up_are_no_failures(run_json):
    report = run_json("report", "--arm", "3.84=agentic-warmup-errors.json", "--x", "median", "--json")

    assert columns(report["points"], "status", "on_frontier", "failed_requests") == [("ok", True, 0)]


def test_a_mapping_is_not_json_in_schema_2_either():
    assert [finding.rule for finding in check("schema2-mapping.yaml").findings] == ["mapping-not-json"]
    assert check("schema2-mapping.yaml", fix=True).findings == []


def test_metrics_in_schema_2_write_no_key_that_srtctl_rejects(run_json):
    jobs = run_json("sweep", "plan", "schema2-trtllm.yaml", "-o", "run", "--set=metrics=true", "--json")["jobs"]

    assert columns(jobs, "gpus") == [8, 8]
    assert "observability" not in load(jobs[0]["recipe"])


def test_a_script_is_read_but_its_model_is_not_known():
    result = check("serve.sh")

    assert result.findings == []
    assert [(doubt.place.line, doubt.reason) for doubt in result.cannot_tell] == [(2, "no model is named")]


def test_flags_under_a_condition_that_the_container_settles_are_forced():
    (change,) = inject("conditional-flags.yaml").changes

    assert change.acceptance_length == 2.99


def test_a_variable_in_single_quotes_reaches_the_engine_as_it_is():
    (finding,) = [finding for finding in check("single-quoted-variable.yaml").findings if finding.severity == "error"]

    assert "cannot be read as a JSON object" in finding.message
