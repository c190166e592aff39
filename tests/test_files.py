"""Writing a user's files loses nothing, whatever goes wrong."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, job, lengths, save

from synthaccept import Refusal, inject


def test_a_write_goes_through_a_symlink_and_keeps_the_mode(run):
    real = save(job(), "é folder/real.yaml")
    real.chmod(0o640)
    link = Path("link.yaml")
    link.symlink_to(real)

    run("inject", link)

    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert lengths(real) == {"decode": 2.27}
    assert os.listdir(real.parent) == ["real.yaml"]


def test_a_writer_who_cannot_give_the_file_away_keeps_its_group(run, monkeypatch):
    groups = []

    def change_only_the_group(_descriptor, user, group):
        if user != -1:
            raise PermissionError
        groups.append(group)

    monkeypatch.setattr(os, "fchown", change_only_the_group)

    run("inject", save(job()))

    assert groups == [os.getegid()]


def test_a_folder_that_cannot_be_listed_is_named(run, monkeypatch):
    real_scan = os.scandir

    def scan_unless_closed(path):
        if str(path).endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real_scan(path)

    save(job(), "all/closed/recipe.yaml")
    monkeypatch.setattr(os, "scandir", scan_unless_closed)

    assert "all/closed:1:1: error" in run("check", "all", status=1).stdout
    assert "all/closed: " in run("report", "--arm=a=all", status=1).stderr


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_if_the_second_file_cannot_be_written_neither_is(run, monkeypatch, code):
    synced = []

    def fail_the_second_time(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(code, os.strerror(code))

    save(job(), "a.yaml")
    save(job(), "b.yaml")
    monkeypatch.setattr(os, "fsync", fail_the_second_time)

    refused = run("inject", "a.yaml", "b.yaml", status=1)

    assert os.strerror(code) in refused.stderr
    assert lengths("a.yaml") == {"decode": None}
    assert lengths("b.yaml") == {"decode": None}
    assert sorted(os.listdir()) == [".git", "a.yaml", "b.yaml"]


def test_a_device_is_not_replaced(run):
    os.mkfifo("pipe")

    refused = run("inject", save(job()), "-o", "pipe", status=1)

    assert "not a regular file" in refused.stderr


@pytest.mark.parametrize("fatal_call", ["fsync", "replace"])
def test_a_kill_during_the_write_leaves_the_old_file(fatal_call):
    path = save(job())
    before = path.read_bytes()
    program = [
        "import os, signal, synthaccept",
        f"os.{fatal_call} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)",
        "synthaccept.inject('recipe.yaml')",
    ]

    done = subprocess.run([sys.executable, "-c", "\n".join(program)])

    assert done.returncode == -signal.SIGKILL
    assert path.read_bytes() == before


def test_an_edit_made_meanwhile_is_not_overwritten():
    unwritten = inject(save(job()), al=2, write=False)
    inject("recipe.yaml", al=3)

    with pytest.raises(Refusal, match="changed while it was being edited"):
        unwritten.write()

    assert lengths() == {"decode": 3}


def test_injections_at_once_leave_one_that_succeeded():
    save(job())

    processes = {}
    for al in (1.5, 2, 2.5, 3):
        processes[al] = subprocess.Popen([PROGRAM, "inject", "recipe.yaml", "--al", str(al)])
    length_meanwhile = lengths()["decode"]
    succeeded = [al for al, process in processes.items() if process.wait(60) == 0]

    assert length_meanwhile in (None, *processes)
    assert lengths()["decode"] in succeeded
