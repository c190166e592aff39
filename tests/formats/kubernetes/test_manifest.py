import json
import subprocess

import pytest
import yaml
from support import ROOT, SGLANG_LENGTH, SHARED, TRT_TOKENS, load, needs_shared, save, vllm

from synthaccept import check

MANIFEST = (ROOT / "tests/formats/kubernetes/manifest.yaml").read_text()

SGLANG_DRAFT_FLAGS = ["--speculative-algo", "EAGLE", "--speculative-num-steps", "2"]
SGLANG = ["sglang", "serve", "--model-path", "dsv4", *SGLANG_DRAFT_FLAGS]
SGLANG_SCRIPT = " ".join(SGLANG)

REAL_CONFIG = vllm()["speculative-config"]
FORCED_CONFIG = vllm(al=2.9)["speculative-config"]
FORCED_SCRIPT = f"vllm serve dsv4 -sc '{FORCED_CONFIG}'"

FROM_THE_CONFIG_MAP = [{"configMapRef": {"name": "map"}}]


def pod(name="pod", **container):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}}


def pod_with_the_map_mounted(**container):
    content = pod(volumeMounts=[{"name": "files", "mountPath": "/cfg"}], **container)
    content["spec"]["volumes"] = [{"name": "files", "configMap": {"name": "map"}}]
    return content


def config_map(data):
    return {"kind": "ConfigMap", "metadata": {"name": "map"}, "data": data}


def listed(*objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


def from_a_secret(name):
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}


def save_pod(**container):
    return save(listed(pod(**container)))


def load_container(path):
    """Return the container of the file's first pod."""
    return load(path)["items"][0]["spec"]["containers"][0]


def load_documents(path):
    return list(yaml.safe_load_all(path.read_text()))


def length_in(speculative_config):
    return json.loads(speculative_config)["synthetic_acceptance_length"]


def reported(result, field):
    """Return one field of each change that `inject --json` reports."""
    return [change[field] for change in json.loads(result.stdout)["changes"]]


def assert_clean(path):
    result = check(path)
    assert result.findings == []
    assert result.cannot_tell == []


# Where the edits are made.


@pytest.fixture
def injected_manifest(run):
    path = save(MANIFEST)
    run("inject", path)
    return path


def test_a_config_map_key_is_forced_only_if_a_worker_uses_it(injected_manifest):
    drafts, _graph, _plain = load_documents(injected_manifest)

    assert length_in(drafts["data"]["used"]) == 2.27
    assert length_in(drafts["data"]["dormant"]) == 9


def test_flags_are_added_before_the_redirections_of_a_script(injected_manifest):
    _drafts, graph, _plain = load_documents(injected_manifest)

    (script,) = graph["spec"]["services"]["Prefill"]["extraPodSpec"]["mainContainer"]["args"]
    added = "-sc.rejection_sample_method synthetic -sc.synthetic_acceptance_length 2.27"
    assert script.endswith(f"=2 {added} 2>&1 | tee log")


def test_a_variable_is_added_for_the_draft_length_in_a_mounted_file(injected_manifest):
    _drafts, _graph, plain = load_documents(injected_manifest)

    container = plain["spec"]["template"]["spec"]["containers"][0]
    assert container["env"] == [{"name": TRT_TOKENS, "value": "1.99"}]


def test_an_injected_manifest_is_clean(injected_manifest):
    assert_clean(injected_manifest)


def test_a_finding_points_at_the_value_in_the_config_map(run, injected_manifest):
    run("inject", f"{injected_manifest}:graph", "--al", "2.49")

    findings = check(injected_manifest).findings

    assert [(finding.rule, finding.line) for finding in findings] == [("al-not-reference", 13)]


def test_strip_undoes_two_injections_and_a_fix(run, injected_manifest):
    run("inject", f"{injected_manifest}:graph", "--al", "2.49")
    run("check", injected_manifest, "--fix")

    run("strip", injected_manifest)

    assert injected_manifest.read_text() == MANIFEST


@needs_shared
def test_dynamos_own_manifest_is_forced_and_stripped(run):
    (source,) = (SHARED / "data/kubernetes").iterdir()
    path = save(source.read_text())

    run("inject", path, "--al", "2.6")
    configs = load_documents(path)[0]["data"]
    assert length_in(configs["speculative-config"]) == 2.6
    assert length_in(configs["speculative-config-synthetic"]) == 2.49

    run("strip", path)
    assert path.read_bytes() == source.read_bytes()


def test_a_variable_from_a_config_map_is_edited_there(run):
    path = save(listed(pod(command=SGLANG, envFrom=FROM_THE_CONFIG_MAP), config_map({SGLANG_LENGTH: "3"})))

    run("inject", path)
    _pod, edited_map = load(path)["items"]
    assert edited_map["data"] == {SGLANG_LENGTH: "2.27"}

    run("strip", path)
    assert "SIMULATE" not in path.read_text()


@pytest.fixture
def two_models_with_one_config():
    first = pod("a", command=["vllm", "serve", "dsv4", "-sc=$(S)"], envFrom=FROM_THE_CONFIG_MAP)
    second = pod("b", command=["vllm", "serve", "glm5.2", "-sc=$(S)"], envFrom=FROM_THE_CONFIG_MAP)
    return save(listed(first, config_map({"S": REAL_CONFIG}), second))


def test_workers_that_share_a_key_cannot_get_different_lengths(run, two_models_with_one_config):
    result = run("inject", two_models_with_one_config, status=1)

    assert "share this one" in result.stderr


def test_a_worker_that_shares_a_key_cannot_be_forced_alone(run, two_models_with_one_config):
    result = run("inject", f"{two_models_with_one_config}:a", status=1)

    assert "would not resolve as intended" in result.stderr


def test_a_json_manifest_is_refused(run):
    path = save(json.dumps(listed(pod(command=SGLANG))), "pod.json")

    result = run("inject", path, status=1)

    assert "rename the file" in result.stderr


# How a server and its role are known.


def test_an_entry_point_that_the_image_holds_needs_the_framework(run):
    path = save_pod(args=["--model", "dsv4", "-sc", REAL_CONFIG], image="custom")

    run("inject", path, status=1)
    run("inject", path, "--framework", "vllm")

    assert length_in(load_container(path)["args"][-1]) == 2.27


def test_strip_knows_a_server_by_its_switch_without_the_framework(run):
    path = save_pod(args=["--model", "dsv4", "-sc", REAL_CONFIG], image="custom")
    run("inject", path, "--framework", "vllm")

    run("strip", path)

    assert "synthetic" not in path.read_text()


def test_an_official_image_names_its_engine(run):
    path = save_pod(args=["dsv4", "-sc", REAL_CONFIG], image="vllm/vllm-openai:v0.27.1")

    run("inject", path)

    assert "2.27" in load_container(path)["args"][-1]


def test_a_prefill_workload_follows_the_decode_one(run):
    prefill = pod(command=["vllm", "serve", "dsv4", "--disaggregation-mode=prefill", "-sc", REAL_CONFIG])
    decode = pod("d", command=["vllm", "serve", "dsv4", "--is-decode-worker", "-sc", vllm(k=3)["speculative-config"]])

    result = run("inject", save(listed(prefill, decode)), "--json")

    assert reported(result, "acceptance_length") == [2.49, 2.49]


def test_a_label_marks_prefill(run):
    prefill = pod(command=["vllm", "serve", "dsv4", "-sc", REAL_CONFIG])
    prefill["metadata"]["labels"] = {"llm-d.ai/role": "prefill"}

    result = run("inject", save(listed(prefill)), status=1)

    assert "verifies no drafts" in result.stderr


# What cannot be read or edited.

UNRESOLVED = [
    (
        {"command": ["vllm", "serve", "m", "-sc", "$(S)"], "env": [from_a_secret("S")]},
        "$(S) is not defined in this file",
    ),
    (
        {"command": ["vllm", "serve", "m", "--config", "/in/image.yaml"]},
        "/in/image.yaml is not provided by this file",
    ),
    (
        {"command": ["sh", "-c", 'A="--x 1 $B"; vllm serve m $A']},
        "$B may stand for further arguments",
    ),
    (
        {"command": ["sh", "-c", "vllm serve m $(A)"], "env": [from_a_secret("A")]},
        "$A may stand for further arguments, and is not defined in this file",
    ),
    (
        {"command": ["sh", "-c", "if true; then vllm serve m"]},
        "syntax error",
    ),
    (
        {"command": ["bash", "-lc", "vllm serve m --port=1 $MORE"]},
        "$MORE may stand for further arguments",
    ),
    (
        {"command": ["vllm", "serve", "m"], "envFrom": [{"configMapRef": {"name": "far"}}]},
        "ConfigMap far is not in this file",
    ),
]


@pytest.mark.parametrize(("container", "message"), UNRESOLVED)
def test_inject_says_what_it_cannot_resolve(run, container, message):
    result = run("inject", save_pod(**container), "--al", "2", status=1)

    assert message in result.stderr


@pytest.mark.parametrize(("container", "message"), UNRESOLVED)
def test_check_cannot_tell_about_what_it_cannot_resolve(container, message):
    result = check(save_pod(**container))

    assert not result.findings
    _place, reason = result.cannot_tell[0]
    assert message in reason


@pytest.mark.parametrize(
    ("script", "stripped"),
    [
        (f"export {SGLANG_LENGTH}=3\n{SGLANG_SCRIPT}", SGLANG_SCRIPT),
        (f"export {SGLANG_LENGTH}=3; {SGLANG_SCRIPT}", SGLANG_SCRIPT),
        (f"{SGLANG_LENGTH}=3 {SGLANG_SCRIPT}", SGLANG_SCRIPT),
    ],
)
def test_a_variable_that_the_script_sets_is_stripped_there(run, script, stripped):
    path = save_pod(command=["sh", "-c", script])

    run("strip", path)

    assert load_container(path)["command"][-1] == stripped


def test_a_switch_that_only_the_evaluation_path_has_is_found_and_stripped(run):
    real_script = FORCED_SCRIPT.replace(FORCED_CONFIG, REAL_CONFIG)
    path = save_pod(command=["sh", "-c", f'if [ "$EVAL_ONLY" = true ]; then {FORCED_SCRIPT}; else {real_script}; fi'])

    run("check", path, status=1)
    run("strip", path)

    assert "synthetic" not in path.read_text()


def test_a_variable_that_the_script_sets_is_mended_there(run):
    path = save_pod(command=["sh", "-c", f"AL=2.9\nexport {SGLANG_LENGTH}=$AL\n{SGLANG_SCRIPT}"])

    run("check", path, "--fix")

    assert load_container(path)["command"][-1].startswith("AL=2.27\n")


def test_flags_that_reach_the_server_as_the_scripts_arguments_are_edited_in_their_list(run):
    path = save_pod(
        command=["sh", "-c", 'exec vllm serve "$@"', "sh"], args=["dsv4", "--spec-method=mtp", "--spec-tokens=2"]
    )
    original = path.read_bytes()

    run("inject", path)
    assert length_in(load_container(path)["args"][-1]) == 2.27

    run("strip", path)
    assert path.read_bytes() == original


SWITCHES_OUT_OF_REACH = {
    "set by env(1)": listed(pod(command=["env", f"{SGLANG_LENGTH}=3", *SGLANG])),
    "a default in the script": listed(pod(command=["sh", "-c", f": ${{{SGLANG_LENGTH}:=3}}; {SGLANG_SCRIPT}"])),
    "from a Secret": listed(pod(command=SGLANG, env=[from_a_secret(SGLANG_LENGTH)])),
    "in a second script": listed(
        pod(command=["sh", "-c", f"{FORCED_SCRIPT} & sh ./start.sh"]),
        config_map({"start.sh": FORCED_SCRIPT}),
    ),
    "in a script that is sourced without being named": listed(
        pod_with_the_map_mounted(command=["sh", "-c", f". /cfg/$MODE.sh; {SGLANG_SCRIPT}"]),
        config_map({"forced.sh": f"export {SGLANG_LENGTH}=3"}),
    ),
    "in a mounted script": listed(
        pod(command=["bash", "/scripts/start.sh"]),
        config_map({"start.sh": FORCED_SCRIPT}),
    ),
    "quoted in a variable": listed(
        pod(command=["sh", "-c", "vllm serve m $MORE"], env=[{"name": "MORE", "value": f"-sc '{FORCED_CONFIG}'"}]),
    ),
}


@pytest.mark.parametrize("name", SWITCHES_OUT_OF_REACH)
def test_strip_refuses_a_switch_that_it_cannot_remove(run, name):
    path = save(SWITCHES_OUT_OF_REACH[name])

    run("strip", path, status=1)
    run("strip", f"{path}:pod", status=1)


@pytest.mark.parametrize("name", SWITCHES_OUT_OF_REACH)
def test_check_never_passes_over_a_switch_that_cannot_be_removed(name):
    result = check(save(SWITCHES_OUT_OF_REACH[name]))

    assert result.findings or result.cannot_tell


def test_a_switch_that_a_later_variable_or_flag_overrides_is_found():
    variable_twice = [{"name": SGLANG_LENGTH, "value": "3"}, {"name": SGLANG_LENGTH, "value": "2.27"}]
    flag_twice = ["vllm", "serve", "dsv4", "-sc", vllm(al=2.27)["speculative-config"], "-sc", REAL_CONFIG]
    path = save(listed(pod(command=SGLANG, env=variable_twice), pod("b", command=flag_twice)))

    findings = check(path).findings

    assert [finding.rule for finding in findings] == ["shadowed-switch", "shadowed-switch"]


def test_variables_that_expand_without_end_are_refused(run):
    env = [{"name": f"V{index}", "value": f"$(V{index - 1})" * 9} for index in range(30)]

    result = run("inject", save_pod(command=SGLANG, env=env), status=1)

    assert "limit of 8 MB" in result.stderr


# Scripts.


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (["bash", "-ce"], FORCED_SCRIPT),
        (["bash", "-c", "--"], FORCED_SCRIPT),
        (["sh", "-c"], f"cat > note <<'EOF'\ndon't\nEOF\necho Starting vllm serve\n{FORCED_SCRIPT}"),
    ],
)
def test_a_switch_is_found_and_stripped_however_the_script_is_written(run, shell, script):
    path = save_pod(command=[*shell, script])

    run("check", path, status=1)
    run("strip", path)

    real_script = script.replace(FORCED_CONFIG, REAL_CONFIG)
    assert load(path) == listed(pod(command=[*shell, real_script]))


def save_script_with_variables(script):
    """In the script, `{}` stands for a server's command up to its draft length."""
    up_to_draft_length = " ".join(SGLANG[:-1])
    env = [{"name": "K", "value": "3"}, {"name": "MORE", "value": " ".join(SGLANG_DRAFT_FLAGS)}]
    return save_pod(command=["sh", "-c", script.format(up_to_draft_length)], env=env)


@pytest.mark.parametrize(
    ("script", "k"),
    [
        ("{} $K", 3),
        ("{} ${{K:-1}}", 3),
        ("if true; then export A=1 N=2 && {} $N; fi", 2),
        ("K=1 ./before; {} $K; K=1", 3),
        ("sglang serve dsv4 --port 1 $MORE", 2),
        ("{} 1 $MORE", 2),
        ("N=2; small() {{ N=1; }}; {} $N", 2),
        ("if true; then K=2; else K=1; fi; {} $K", 2),
        ('[ "$K" = 3 ] && K=1; {} $K', 1),
    ],
)
def test_a_variable_with_one_value_gives_the_draft_length(run, script, k):
    result = run("inject", save_script_with_variables(script), "--json")

    assert reported(result, "draft_length") == [k]
    assert "may stand for further" not in result.stderr


@pytest.mark.parametrize("script", ['[ "$A" = b ] && K=1; {} $K', "case $A in b) K=1;; esac; {} $K"])
def test_paths_that_need_different_lengths_cannot_share_the_containers_variable(run, script):
    result = run("inject", save_script_with_variables(script), status=1)

    assert "cannot express this edit" in result.stderr


@pytest.mark.parametrize("script", ["N=$(cat k); {} $N", "{} $N"])
def test_a_variable_that_is_not_known_gives_no_draft_length(run, script):
    result = run("inject", save_script_with_variables(script), "--json", status=1)

    assert "not stated" in result.stderr
    assert "may stand for further" not in result.stderr


@pytest.mark.parametrize(
    "word", ["$((1 + (2 * 3)))", "`echo 1 | cat`", "$(echo $(echo 1 | cat))", "${A:-1}", "<(echo 1)"]
)
def test_bash_gives_the_server_what_was_injected(run, word):
    script = f"vllm serve dsv4 --port {word} --spec-method mtp --spec-tokens 3 2> >(cat) | cat"
    path = save_pod(command=["bash", "-c", script])
    server_that_prints_its_words = 'vllm() { printf "%s\\n" "$@"; }'

    run("inject", path)

    edited_script = load_container(path)["command"][-1]
    printed = subprocess.check_output(["bash", "-c", f"{server_that_prints_its_words}; {edited_script}"], text=True)
    assert length_in(printed.splitlines()[-1]) == 2.49


@pytest.fixture(params=[f"vllm serve dsv4 -sc '{REAL_CONFIG}'", SGLANG_SCRIPT], ids=["vllm", "sglang"])
def leader_and_follower(request):
    server = request.param
    script = f'if [ "$RANK" = 0 ]; then\n  {server}\nelse\n  {server} --headless\nfi\n'
    return save_pod(command=["sh", "-c", script])


def test_a_leader_and_its_follower_are_both_forced(run, leader_and_follower):
    result = run("inject", leader_and_follower, "--json")

    assert reported(result, "acceptance_length") == [2.27, 2.27]
    assert_clean(leader_and_follower)


def test_a_leader_and_its_follower_are_both_stripped(run, leader_and_follower):
    original = leader_and_follower.read_bytes()
    run("inject", leader_and_follower)

    result = run("strip", leader_and_follower, "-o", "-")

    assert result.stdout_bytes == original


def test_kserves_variable_holds_the_servers_arguments(run):
    def service(config):
        container = {"name": "main", "env": [{"name": "VLLM_ADDITIONAL_ARGS", "value": f"-sc '{config}' -tp 8"}]}
        spec = {"model": {"uri": "hf://deepseek-ai/DeepSeek-V4-Pro"}, "template": {"containers": [container]}}
        return {"apiVersion": "serving.kserve.io/v1alpha1", "kind": "LLMInferenceService", "spec": spec}

    path = save(service(REAL_CONFIG))

    run("inject", path)

    assert load(path) == service(vllm(al=2.27)["speculative-config"])


def test_a_file_without_a_container_is_not_said_to_lack_speculation(run):
    path = save({"apiVersion": "ray.io/v1", "kind": "RayService", "spec": {"serveConfigV2": "speculative_config: {}"}})

    assert "no server's command is found" in run("inject", path, status=1).stderr
