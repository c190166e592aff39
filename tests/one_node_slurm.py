"""A Slurm of one node, from Debian's packages, in a network namespace of its own. It needs root."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import save, wait_for

SETTINGS = {
    "ClusterName": "tests",
    "SlurmctldHost": "localhost(127.0.0.1)",
    "SlurmUser": "root",
    "MessageTimeout": "5",
    "AuthInfo": "socket={home}/munge.socket",
    "StateSaveLocation": "{home}/state",
    "SlurmdSpoolDir": "{home}/spool",
    "SlurmctldPidFile": "{home}/controller.pid",
    "SlurmdPidFile": "{home}/node.pid",
    "JobCompType": "jobcomp/filetxt",
    "JobCompLoc": "{home}/completed.txt",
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
"""The lines of slurm.conf. `{home}` stands for the cluster's temporary folder."""

SLURM_COMMANDS = ("slurmctld", "slurmd", "sbatch", "squeue", "sacct", "scontrol", "scancel", "sinfo")

# Slurm resolves no address at all while 127.0.0.1 is the only one. The `read` keeps the namespaces alive.
NETWORK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && hostname localhost && echo up && read -r _"


class Cluster:
    """Slurm's two daemons. The folder `bin` holds the commands that reach them."""

    def __init__(self, home):
        self.home = home
        self.bin = home / "bin"
        self._daemons = contextlib.ExitStack()

    def start(self):
        self._controller = start(self._daemons, [self.bin / "slurmctld", "-D"])
        start(self._daemons, [self.bin / "slurmd", "-D", "-N", "localhost"])
        wait_for(lambda: node_is_idle(self.home))

    def stop(self):
        self._daemons.close()

    def forget_all_jobs(self):
        """Restart with a clean state, after which ids begin at 1 again. The job completion log is kept."""
        self.stop()
        shutil.rmtree(self.home / "state")  # `slurmctld -c` would keep the counter of ids
        (self.home / "state").mkdir()
        self.start()

    @contextlib.contextmanager
    def stalled(self):
        """Keep the controller from answering. Requests wait for it, and it handles them afterwards."""
        self._controller.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._controller.send_signal(signal.SIGCONT)


@pytest.fixture(scope="session")
def cluster():
    with running() as started:
        yield started


@contextlib.contextmanager
def running():
    """Start the cluster, and yield it."""
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        prepare_home(home)

        holder_pid = start_namespaces(stack)
        write_wrappers(home, holder_pid)

        start_munge(stack, home)
        started = Cluster(home)
        stack.callback(started.stop)
        started.start()
        yield started


def start(stack, command, **streams):
    """Start a process that is ended, and waited for, when the stack closes."""
    process = stack.enter_context(subprocess.Popen(command, **streams))
    stack.callback(process.terminate)
    return process


def prepare_home(home):
    """Make the folders and the config file that Slurm needs."""
    home.chmod(0o755)
    (home / "state").mkdir()
    (home / "spool").mkdir()

    lines = [f"{key}={value.format(home=home)}\n" for key, value in SETTINGS.items()]
    save("".join(lines), home / "slurm.conf")


def start_namespaces(stack):
    """Start a process that holds a network and a host name of its own, and return its id."""
    command = ["unshare", "--net", "--uts", "sh", "-c", NETWORK]
    holder = start(stack, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert holder.stdout.readline() == b"up\n", "these tests need root, and iproute2"
    return holder.pid


def write_wrappers(home, holder_pid):
    """Write a script for each of Slurm's commands, which runs it with this config inside the holder's namespaces."""
    for name in SLURM_COMMANDS:
        command = f'SLURM_CONF={home}/slurm.conf exec nsenter -t {holder_pid} --net --uts {shutil.which(name)} "$@"'
        script = save(f"#!/bin/sh\n{command}\n", home / "bin" / name)
        script.chmod(0o755)


def start_munge(stack, home):
    """Start the daemon with which Slurm's parts authenticate each other, and wait for its socket."""
    subprocess.run(["mungekey", "--create", "--keyfile", home / "key"], check=True)
    command = [
        "munged",
        "--foreground",
        f"--key-file={home}/key",
        f"--socket={home}/munge.socket",
        f"--pid-file={home}/pid-file",
        f"--seed-file={home}/seed-file",
    ]
    start(stack, command)
    wait_for((home / "munge.socket").exists)


def node_is_idle(home):
    sinfo = subprocess.run([home / "bin/sinfo", "-h", "-o", "%T"], capture_output=True)
    return sinfo.stdout == b"idle\n"
