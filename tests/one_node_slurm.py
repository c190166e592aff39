"""A Slurm of one node, from Debian's packages, in a network namespace of its own. It needs root."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import save, wait_for

SETTINGS = {
    "ClusterName": "tests",
    "SlurmctldHost": "localhost(127.0.0.1)",
    "SlurmUser": "root",
    "AuthInfo": "socket={0}/munge.socket",
    "StateSaveLocation": "{0}/state",
    "SlurmdSpoolDir": "{0}/spool",
    "SlurmctldPidFile": "{0}/controller.pid",
    "SlurmdPidFile": "{0}/node.pid",
    "JobCompType": "jobcomp/filetxt",
    "JobCompLoc": "{0}/completed.txt",
    "ProctrackType": "proctrack/linuxproc",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU",
    "SlurmdParameters": "config_overrides",
    "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
    # A second's delay gives the submitter time to make the log's folder.
    "SchedulerParameters": "defer,sched_interval=1",
    "NodeName": "localhost NodeAddr=127.0.0.1 CPUs=4",
    "PartitionName": "batch Nodes=ALL Default=YES State=UP",
}
# Slurm resolves no address at all while 127.0.0.1 is the only one.
NETWORK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && hostname localhost && echo up && read -r _"


@contextlib.contextmanager
def running():
    """Gives a folder whose `bin` holds Slurm's commands for this cluster."""
    with contextlib.ExitStack() as stack:

        def start(*command, **streams):
            process = stack.enter_context(subprocess.Popen(command, **streams))
            stack.callback(process.terminate)
            return process

        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        (home / "state").mkdir(), (home / "spool").mkdir()
        save("".join(f"{key}={value.format(home)}\n" for key, value in SETTINGS.items()), home / "slurm.conf")
        holder = start("unshare", "--net", "--uts", "sh", "-c", NETWORK, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"up\n", "these tests need root, and iproute2"
        for name in ("slurmctld", "slurmd", "sbatch", "squeue", "sacct", "scontrol", "scancel", "sinfo"):
            inside = f'SLURM_CONF={home}/slurm.conf exec nsenter -t {holder.pid} --net --uts {shutil.which(name)} "$@"'
            save(f"#!/bin/sh\n{inside}\n", home / "bin" / name).chmod(0o755)
        subprocess.run(["mungekey", "--create", "--keyfile", home / "key"], check=True)
        files = [f"--{name}={home}/{name}" for name in ("pid-file", "seed-file")]
        start("munged", "--foreground", f"--key-file={home}/key", f"--socket={home}/munge.socket", *files)
        wait_for((home / "munge.socket").exists)
        start(home / "bin/slurmctld", "-D")
        start(home / "bin/slurmd", "-D", "-N", "localhost")
        wait_for(
            lambda: subprocess.run([home / "bin/sinfo", "-h", "-o", "%T"], capture_output=True).stdout == b"idle\n"
        )
        yield home


@pytest.fixture(scope="session")
def cluster():
    with running() as home:
        yield home
