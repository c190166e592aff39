"""`exec` behind a program that starts the server: a container's runtime, or one that may drop variables."""

import shlex
import subprocess

import pytest
from support import SGLANG_LENGTH, TRT_TOKENS, save, trtllm, vllm

SERVER = shlex.split("sglang serve dsv4 --speculative-algorithm EAGLE --speculative-num-steps 2")
METHOD = "SGLANG_SIMULATE_ACC_METHOD"
SWITCH_OPTIONS = ["-e", f"{SGLANG_LENGTH}=2.27", "-e", f"{METHOD}=match-expected"]
REAL = vllm()["speculative-config"]
FORCED = vllm(al=2.27)["speculative-config"]

DROPPING = [
    "sudo",
    "sudo -u bench",
    f"sudo --preserve-env={SGLANG_LENGTH}",
    "ssh node",
    "kubectl exec pod --",
    "docker exec server",
    "docker compose run server",
    "apptainer exec -e image.sif",
    "singularity run --cleanenv --nv image.sif",
    "env -i",
    f"env -u {SGLANG_LENGTH}",
    "srun --export=NONE",
    "srun --export=HOME",
    "srun --export=ALL --export=NONE",
    "pdsh -w node",
    "mpirun --host a,b",
    "sudo -E ssh node",
    "docker run image sudo",
]
PASSING = [
    "sudo -E",
    "sudo -u bench -E",
    f"sudo --preserve-env={SGLANG_LENGTH},{METHOD}",
    f"docker exec -e {SGLANG_LENGTH} -e {METHOD} server",
    "apptainer exec --nv image.sif",
    "env -u OTHER",
    "srun --export=ALL,A=1",
    "mpirun -n 1",
    "numactl -N 0",
    "sudo docker run image",
]


@pytest.mark.parametrize("wrapper", DROPPING)
def test_a_wrapper_that_drops_the_variables_is_refused(run, wrapper):
    refused = run("exec", "--print", "--", *wrapper.split(), *SERVER, status=1)

    assert "does not pass the switch on" in refused.stderr


@pytest.mark.parametrize("wrapper", PASSING)
def test_a_wrapper_that_passes_them_on_gets_no_warning(run, wrapper):
    assert "warning" not in run("exec", "--print", "--", *wrapper.split(), *SERVER).stderr


@pytest.mark.parametrize("options", ["", "-i", "-", f"-u {SGLANG_LENGTH}", f"--unset={SGLANG_LENGTH}", "-u A", "A=-i"])
def test_the_real_env_drops_the_variable_exactly_where_it_is_refused(run, options):
    wrapper = ["/usr/bin/env", *options.split()]
    printed = subprocess.check_output([*wrapper, "/usr/bin/env"], env={SGLANG_LENGTH: "2"}, text=True)

    result = run("exec", "--print", "--", *wrapper, *SERVER, status=None)

    assert (result.exit_code == 0) == (SGLANG_LENGTH in printed)


def test_force_makes_it_a_warning(run):
    assert "warning: the command: `sudo` does not pass" in run("exec", "--print", "--force", "sudo", *SERVER).stderr


def test_a_switch_among_the_arguments_passes_any_wrapper(run):
    assert "warning" not in run("exec", "--print", "sudo", "vllm", "serve", "dsv4", "-sc", REAL).stderr


@pytest.mark.parametrize(
    "start",
    [
        "docker run",
        "podman run --rm -it",
        "nvidia-docker run",
        "/usr/bin/docker --context lab container run --gpus all --ipc=host -p 80:80 -v /a:/b",
        "docker run -dite A=1 --name sglang",
    ],
)
def test_a_container_gets_the_variables_before_its_image(run_json, start):
    launch = run_json("exec", "--print", "--", *start.split(), "image", *SERVER)

    assert launch == {"argv": [*start.split(), *SWITCH_OPTIONS, "image", *SERVER], "env": {}}


@pytest.mark.parametrize(
    "options", [f"-e {SGLANG_LENGTH}=3", f"-e{SGLANG_LENGTH}=3", f"--env={SGLANG_LENGTH}=3", f"-e {SGLANG_LENGTH}"]
)
def test_a_real_run_loses_the_containers_switch(run_json, options):
    command = ["docker", "run", *options.split(), "image", *SERVER]

    launch = run_json("exec", "--print", "--real", "--", *command, **{SGLANG_LENGTH: "3"})

    assert launch["argv"] == ["docker", "run", "image", *SERVER]


def test_a_switch_in_an_env_file_stops_a_real_run(run):
    save(f"A=1\n{SGLANG_LENGTH}=3\n", "vars")

    refused = run("exec", "--print", "--real", "--", "docker", "run", "--env-file=vars", "image", *SERVER, status=1)

    assert "--env-file" in refused.stderr


def test_vllms_image_is_a_server(run_json):
    start = ["docker", "run", "--rm", "vllm/vllm-openai:v0.35.0", "--model", "dsv4", "-sc"]

    assert run_json("exec", "--print", "--", *start, REAL)["argv"] == [*start, FORCED]


def test_a_release_that_has_no_switch_is_known_by_the_image(run):
    refused = run("exec", "--print", "--", "docker", "run", "vllm/vllm-openai:v0.18.0", "dsv4", "-sc", REAL, status=1)

    assert "use a newer image" in refused.stderr


def test_a_config_file_is_read_through_its_mount(run_json, tmp_path):
    save(vllm(), "engine.yaml")
    start = ["docker", "run", "-v", f"{tmp_path}:/work", "vllm/vllm-openai", "dsv4", "--config", "/work/engine.yaml"]

    assert run_json("exec", "--print", "--", *start)["argv"] == [*start, "--speculative-config", FORCED]


def test_a_switch_in_the_script_that_is_run_is_refused(run):
    save(f'export {SGLANG_LENGTH}=3\nexec "$@"\n', "start.sh")

    refused = run("exec", "--print", "--real", "--", "bash", "start.sh", *SERVER, status=1)

    assert "start.sh:1" in refused.stderr


def test_the_variable_form_of_sruns_export(run):
    run("exec", "--print", "--", "srun", *SERVER, status=1, SLURM_EXPORT_ENV="NONE")
    run("exec", "--print", "--", "srun", "--export=ALL", *SERVER, status=0, SLURM_EXPORT_ENV="NONE")


def test_json_does_not_survive_a_remote_shell(run):
    refused = run(
        "exec", "--print", "ssh", "node", "vllm", "serve", "dsv4", "--spec-tokens=2", "--spec-method=mtp", status=1
    )

    assert "`ssh` does not pass the switch on" in refused.stderr


def test_the_options_go_before_a_double_dash(run_json):
    launch = run_json("exec", "--print", "--", "docker", "run", "--", "image", *SERVER)

    assert launch["argv"] == ["docker", "run", *SWITCH_OPTIONS, "--", "image", *SERVER]


def test_a_real_run_loses_a_switch_that_podman_takes_by_a_pattern(run_json):
    command = ["podman", "run", "-e", "SGLANG_*", "image", *SERVER]

    launch = run_json("exec", "--print", "--real", "--", *command, **{SGLANG_LENGTH: "3"})

    assert launch["env"] == {SGLANG_LENGTH: None}


@pytest.mark.parametrize(
    ("command", "env"),
    [
        (f"mpirun -x {SGLANG_LENGTH}=3 -x OTHER ./serve", {}),
        ("apptainer exec image.sif ./serve", {f"APPTAINERENV_{SGLANG_LENGTH}": "3"}),
        ("apptainer exec --env-file=vars image.sif ./serve", {}),
        ("bash -c 'bin/start.sh --port 1'", {}),
        ("start.sh", {"PATH": "bin"}),
    ],
)
def test_a_real_run_is_refused_if_a_switch_comes_in_by_another_way(run, command, env):
    save(f"{SGLANG_LENGTH}=3\n", "vars")
    save(f"export {SGLANG_LENGTH}=3\n", "bin/start.sh").chmod(0o755)

    refused = run("exec", "--print", "--real", "--framework=sglang", "--", *shlex.split(command), status=1, **env)

    assert SGLANG_LENGTH in refused.stderr


def test_a_variable_that_stands_for_a_flag_is_read_from_a_wrapper(run_json):
    save(trtllm(3), "engine.yaml")
    command = ["env", "DYN_TRTLLM_EXTRA_ENGINE_ARGS=engine.yaml", "python", "-m", "dynamo.trtllm", "--model=dsv4"]

    assert run_json("exec", "--print", "--", *command)["env"] == {TRT_TOKENS: "1.49"}


@pytest.mark.parametrize(
    "command",
    [
        "srun --chdir=other trtllm-serve dsv4 --config files/engine.yaml",
        "docker run -v files:/files image trtllm-serve dsv4 --config /files/engine.yaml",
    ],
)
def test_a_local_file_of_the_same_name_is_not_taken_for_the_servers(run, command):
    save(trtllm(3), "files/engine.yaml")

    assert "cannot be found from here" in run("exec", "--print", "--", *command.split(), status=1).stderr


def test_the_model_may_follow_an_image_of_ones_own(run_json):
    start = ["docker", "run", "my/vllm", "deepseek-ai/DeepSeek-V4-Pro", "-sc"]

    assert run_json("exec", "--print", "--framework=vllm", "--", *start, REAL)["argv"] == [*start, FORCED]


def test_a_flags_further_values_are_no_model(run):
    server = ["sglang", "serve", "--model-path", *SERVER[2:], "--cuda-graph-bs", "1", "2", "4"]

    assert "warning" not in run("exec", "--print", "--", *server).stderr
