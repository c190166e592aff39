"""Processes and ports on this machine, for the local launcher."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from synthaccept.errors import Refusal

HOST = "127.0.0.1"
GRACE_SECONDS = 20
"""How long a process has to end after SIGTERM."""
TCP_LISTEN = "0A"
"""The state of a listening socket in /proc/net/tcp."""


@contextlib.contextmanager
def process_group(argv: Sequence[str], env: Mapping[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process group that ends with the block, or with this process even if that is killed."""
    try:
        with open(log, "wb") as file:
            process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=env, start_new_session=True
            )
    except OSError as error:
        raise Refusal(f"cannot start {argv[0]}: {error.strerror}") from error

    # The watcher kills the group as soon as our end of its pipe closes, which happens however we end.
    watcher = ["sh", "-c", 'read -r _; kill -s KILL -- "-$0"', str(process.pid)]
    with process, subprocess.Popen(watcher, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True):
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(GRACE_SECONDS)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        _host, port = probe.getsockname()
    return int(port)


def listens(session: int, port: int) -> bool:
    """Return whether a process of this session listens on a port. Another program could have taken it first."""
    sockets = _listening_sockets(port)
    if not sockets:
        return False

    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):  # the process may end meanwhile
            is_ours = os.getsid(int(os.path.basename(process))) == session
            if is_ours and any(os.readlink(link) in sockets for link in glob.glob(f"{process}/fd/*")):
                return True
    return False


def _listening_sockets(port: int) -> set[str]:
    """Return the sockets that listen on a port, as the links in /proc/PID/fd name them."""
    sockets = set()
    _heading, *rows = Path("/proc/net/tcp").read_text().splitlines()
    for row in rows:
        columns = row.split()
        address, state, inode = columns[1], columns[3], columns[9]
        if address.endswith(f":{port:04X}") and state == TCP_LISTEN:
            sockets.add(f"socket:[{inode}]")
    return sockets
