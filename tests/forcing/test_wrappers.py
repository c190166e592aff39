"""`exec` behind a program that starts the server: a container's runtime, or one that may drop variables."""

import shlex
import subprocess

import pytest
from support import SGLANG_LENGTH, save, vllm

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

    assert "does not pass the switch's variables on" in refused.stderr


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
