import json
import subprocess

import pytest
import yaml
from support import ROOT, SGLANG_LENGTH, SHARED, TRT_TOKENS, load, needs_shared, save, vllm

from synthaccept import check

MANIFEST = (ROOT / "tests/formats/kubernetes/manifest.yaml").read_text()
SGLANG = ["sglang", "serve", "--model-path", "dsv4", "--speculative-algo", "EAGLE", "--speculative-num-steps", "2"]
SPEC = vllm()["speculative-config"]


def pod(*others, name="pod", **container):
    own = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}}
    return {"apiVersion": "v1", "kind": "List", "items": [own, *others]}


def config_map(**data):
    return {"kind": "ConfigMap", "metadata": {"name": "map"}, "data": data}


def test_each_worker_is_forced_where_it_gets_its_settings(run):
    path = save(MANIFEST)
    run("inject", path)
    maps, graph, plain = yaml.safe_load_all(path.read_text())
    assert json.loads(maps["data"]["used"])["synthetic_acceptance_length"] == 2.27
    assert json.loads(maps["data"]["dormant"])["synthetic_acceptance_length"] == 9
    (script,) = graph["spec"]["services"]["Prefill"]["extraPodSpec"]["mainContainer"]["args"]
    assert script.endswith(
        "=2 -sc.rejection_sample_method synthetic -sc.synthetic_acceptance_length 2.27 2>&1 | tee log"
    )
    assert plain["spec"]["template"]["spec"]["containers"][0]["env"] == [{"name": TRT_TOKENS, "value": "1.99"}]
    assert check(path)[:2] == ([], [])
    run("inject", f"{path}:graph", "--al", "2.49")
    assert [(finding.rule, finding.line) for finding in check(path).findings] == [("al-not-reference", 13)]
    run("check", path, "--fix")
    run("strip", path)
    assert path.read_text() == MANIFEST


@needs_shared
def test_dynamos_own_manifest(run):
    (source,) = (SHARED / "data/kubernetes").iterdir()
    run("inject", path := save(source.read_text()), "--al", "2.6")
    data = next(yaml.safe_load_all(path.read_text()))["data"]
    keys = ("speculative-config", "speculative-config-synthetic")
    assert [json.loads(data[key])["synthetic_acceptance_length"] for key in keys] == [2.6, 2.49]
    run("strip", path)
    assert path.read_bytes() == source.read_bytes()


def test_a_variable_from_a_config_map(run):
    path = save(pod(config_map(**{SGLANG_LENGTH: "3"}), command=SGLANG, envFrom=[{"configMapRef": {"name": "map"}}]))
    run("inject", path)
    assert load()["items"][1]["data"] == {SGLANG_LENGTH: "2.27"}
    run("strip", path)
    assert "SIMULATE" not in path.read_text()


def test_an_entry_point_that_the_image_holds_needs_the_framework(run):
    path = save(pod(args=["--model", "dsv4", "-sc", SPEC], image="custom"))
    run("inject", path, status=1)
    run("inject", path, "--framework", "vllm")
    assert json.loads(load()["items"][0]["spec"]["containers"][0]["args"][-1])["synthetic_acceptance_length"] == 2.27
    run("strip", path)
    assert "synthetic" not in path.read_text()


def test_an_official_image_names_its_engine(run):
    run("inject", save(pod(args=["dsv4", "-sc", SPEC], image="vllm/vllm-openai:v0.27.1")))
    assert "2.27" in load()["items"][0]["spec"]["containers"][0]["args"][-1]


def test_a_prefill_workload_follows_the_decode_one(run):
    decode = pod(
        name="d", command=["vllm", "serve", "dsv4", "--is-decode-worker", "-sc", vllm(3)["speculative-config"]]
    )
    path = save(pod(*decode["items"], command=["vllm", "serve", "dsv4", "--disaggregation-mode=prefill", "-sc", SPEC]))
    assert [change["acceptance_length"] for change in json.loads(run("inject", path, "--json").stdout)["changes"]] == [
        2.49
    ] * 2


SECRET = [{"name": "S", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]


@pytest.mark.parametrize(
    ("container", "message"),
    [
        ({"command": ["vllm", "serve", "m", "-sc", "$(S)"], "env": SECRET}, "$(S) is not defined in this file"),
        ({"command": ["vllm", "serve", "m", "--config", "/in/image.yaml"]}, "/in/image.yaml is not in this manifest"),
        ({"command": ["sh", "-c", 'A="--x $B"; vllm serve m $A']}, "$A may stand for further arguments"),
        ({"command": ["sh", "-c", "vllm serve m $(A)"], "env": [{"name": "A", "value": f"-sc '{SPEC}'"}]}, "$(A) may"),
        ({"command": ["bash", "-lc", "vllm serve m --port=1 $MORE"]}, "$MORE may stand for further arguments"),
        (
            {"command": ["vllm", "serve", "m"], "envFrom": [{"configMapRef": {"name": "far"}}]},
            "ConfigMap far is not in this file",
        ),
    ],
)
def test_what_cannot_be_resolved_is_said(run, container, message):
    assert message in run("inject", save(pod(**container)), "--al", "2", status=1).stderr
    result = check("recipe.yaml")
    assert not result.findings and message in result.cannot_tell[0][1]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"export {SGLANG_LENGTH}=3; {' '.join(SGLANG)}", "gets its value from a script"),
        ("vllm serve a & " * 17, "over 16 servers"),
        ("vllm serve $(((((1))))) -sc x", "too deep"),
    ],
)
def test_scripts_that_cannot_be_edited(run, script, message):
    assert message in run("strip", save(pod(command=["sh", "-c", script])), status=1).stderr


def test_workers_that_share_a_key_are_not_forced_apart(run):
    def user(name, model, *others):
        return pod(
            *others,
            name=name,
            command=["vllm", "serve", model, "-sc=$(S)"],
            envFrom=[{"configMapRef": {"name": "map"}}],
        )

    path = save(user("a", "dsv4", config_map(S=SPEC), *user("b", "glm5.2")["items"]))
    assert "share this one" in run("inject", path, status=1).stderr
    assert "would not resolve as intended" in run("inject", f"{path}:a", status=1).stderr


def test_shadowed_flags_and_variables():
    env = [{"name": SGLANG_LENGTH, "value": value} for value in ("3", "2.27")]
    flags = ["vllm", "serve", "dsv4", "-sc", vllm(al=2.27)["speculative-config"], "-sc", SPEC]
    found = check(save(pod(*pod(name="b", command=flags)["items"], command=SGLANG, env=env))).findings
    assert [finding.rule for finding in found] == ["shadowed-switch"] * 2


FORCED = f"vllm serve dsv4 -sc '{vllm(al=2.9)['speculative-config']}'"


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-ce", FORCED],
        ["bash", "-c", "--", FORCED],
        ["sh", "-c", f"cat > note <<'EOF'\ndon't\nEOF\necho Starting vllm serve\n{FORCED}"],
    ],
)
def test_other_ways_to_write_a_script(run, command):
    run("check", save(pod(command=command)), status=1)
    run("strip", "recipe.yaml")
    assert load() == pod(command=[*command[:-1], command[-1].replace(vllm(al=2.9)["speculative-config"], SPEC)])


@pytest.mark.parametrize(
    "content",
    [
        pod(command=["env", f"{SGLANG_LENGTH}=3", *SGLANG]),
        pod(command=["sh", "-c", f": ${{{SGLANG_LENGTH}:=3}}; {' '.join(SGLANG)}"]),
        pod(command=SGLANG, env=[SECRET[0] | {"name": SGLANG_LENGTH}]),
        pod(config_map(**{"start.sh": FORCED}), command=["sh", "-c", f"{FORCED} & sh ./start.sh"]),
        pod(config_map(**{"start.sh": FORCED}), command=["bash", "/scripts/start.sh"]),
        pod(command=["sh", "-c", "vllm serve m $MORE"], env=[{"name": "MORE", "value": FORCED[16:]}]),
    ],
)
def test_a_switch_that_cannot_be_removed_is_never_passed_over(run, content):
    run("strip", save(content), status=1), run("strip", "recipe.yaml:pod", status=1)
    assert any(check("recipe.yaml")[:2])


@pytest.mark.parametrize(
    ("script", "k"),
    [
        ("{} $K", 3),
        ("{} ${{K:-1}}", 3),
        ("if true; then export A=1 N=2 && {} $N; fi", 2),
        ("N=2; true | grep -q x && N=1; {} $N", None),
        ("N=2; small() {{ N=1; }}; {} $N", None),
        ("N=2; N+=1; {} $N", None),
        ("K=1 ./before; {} $K; K=1", 3),
        ("{} 1 $MORE", 1),
        ("sglang serve dsv4 --port 1 $MORE", 2),
        ("if true; then K=2; else K=1; fi; {} $K", None),
        ('[ "$A" = b ] && K=1; {} $K', None),
        ("case $A in b) K=1;; esac; {} $K", None),
        ("unset K; {} $K", None),
    ],
)
def test_a_draft_length_in_a_scripts_variable(run, script, k):
    env = [{"name": "K", "value": "3"}, {"name": "MORE", "value": " ".join(SGLANG[4:])}]
    path = save(pod(command=["sh", "-c", script.format(" ".join(SGLANG[:-1]))], env=env))
    done = run("inject", path, "--json", status=0 if k else 1)
    assert json.loads(done.stdout)["changes"][0]["draft_length"] == k if k else "not stated" in done.stderr
    assert ("may stand for further" in done.stderr) == (script == "{} 1 $MORE")


@pytest.mark.parametrize(
    "word", ["$((1 + (2 * 3)))", "`echo 1 | cat`", "$(echo $(echo 1 | cat))", "${A:-1}", "<(echo 1)"]
)
def test_bash_gives_the_server_what_was_injected(run, word):
    script = f"vllm serve dsv4 --port {word} --spec-method mtp --spec-tokens 3 2> >(cat) | cat"
    run("inject", save(pod(command=["bash", "-c", script])))
    *_, edited = load()["items"][0]["spec"]["containers"][0]["command"]
    shown = subprocess.check_output(["bash", "-c", f'vllm() {{ printf "%s\\n" "$@"; }}; {edited}'], text=True)
    assert json.loads(shown.splitlines()[-1])["synthetic_acceptance_length"] == 2.49


@pytest.mark.parametrize("server", [f"vllm serve dsv4 -sc '{SPEC}'", " ".join(SGLANG)])
def test_a_script_for_a_leader_and_its_followers(run, server):
    script = f'if [ "$RANK" = 0 ]; then\n  {server}\nelse\n  {server} --headless\nfi\n'
    original = save(pod(command=["sh", "-c", script])).read_bytes()
    changes = json.loads(run("inject", "recipe.yaml", "--json").stdout)["changes"]
    assert [change["acceptance_length"] for change in changes] == [2.27] * 2 and check("recipe.yaml")[:2] == ([], [])
    assert run("strip", "recipe.yaml", "-o", "-").stdout_bytes == original


def test_a_label_marks_prefill(run):
    content = pod(command=["vllm", "serve", "dsv4", "-sc", SPEC])
    content["items"][0]["metadata"]["labels"] = {"llm-d.ai/role": "prefill"}
    assert "verifies no drafts" in run("inject", save(content), status=1).stderr


def test_a_json_manifest_is_left_as_json(run):
    assert "rename the file" in run("inject", save(json.dumps(pod(command=SGLANG)), "pod.json"), status=1).stderr


def test_variables_that_expand_without_end(run):
    env = [{"name": f"V{index}", "value": f"$(V{index - 1})" * 9} for index in range(30)]
    assert "limit of 8 MB" in run("inject", save(pod(command=SGLANG, env=env)), status=1).stderr
