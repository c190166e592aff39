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
    Path("link.yaml").symlink_to(real)
    run("inject", "link.yaml")
    assert Path("link.yaml").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert lengths(real) == {"decode": 2.27} and os.listdir(real.parent) == ["real.yaml"]


def test_a_writer_who_cannot_give_the_file_away_keeps_its_group(run, monkeypatch):
    kept = []

    def change_owner(_, user, group):
        if user != -1:
            raise PermissionError
        kept.append(group)

    monkeypatch.setattr(os, "fchown", change_owner)
    run("inject", save(job()))
    assert kept == [os.getegid()]


def test_a_folder_that_cannot_be_listed_is_named(run, monkeypatch):
    def scan(path):
        if str(path).endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return listing(path)

    save(job(), "all/closed/recipe.yaml")
    listing = os.scandir
    monkeypatch.setattr(os, "scandir", scan)
    assert "all/closed:1:1: error" in run("check", "all", status=1).stdout
    assert "all/closed: " in run("report", "--arm=a=all", status=1).stderr


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_if_the_second_file_cannot_be_written_neither_is(run, monkeypatch, code):
    calls = []

    def sync(_):
        calls.append(1)
        if len(calls) == 2:
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", sync)
    assert os.strerror(code) in run("inject", save(job(), "a.yaml"), save(job(), "b.yaml"), status=1).stderr
    assert lengths("a.yaml") == lengths("b.yaml") == {"decode": None}
    assert sorted(os.listdir()) == [".git", "a.yaml", "b.yaml"]


def test_a_device_is_not_replaced(run):
    os.mkfifo("pipe")
    assert "not a regular file" in run("inject", save(job()), "-o", "pipe", status=1).stderr


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_kill_during_the_write_leaves_the_old_file(call):
    before = save(job()).read_bytes()
    code = f"import os, synthaccept; os.{call} = lambda *_: os.kill(os.getpid(), 9); synthaccept.inject('recipe.yaml')"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert Path("recipe.yaml").read_bytes() == before


def test_an_edit_made_meanwhile_is_not_overwritten():
    outcome = inject(save(job()), al=2, write=False)
    inject("recipe.yaml", al=3)
    with pytest.raises(Refusal, match="changed while it was being edited"):
        outcome.write()
    assert lengths() == {"decode": 3}


def test_injections_at_once_leave_one_that_succeeded():
    save(job())
    runs = {al: subprocess.Popen([PROGRAM, "inject", "recipe.yaml", "--al", str(al)]) for al in (1.5, 2, 2.5, 3)}
    assert lengths()["decode"] in (None, *runs)
    succeeded = [al for al, process in runs.items() if process.wait(60) == 0]
    assert lengths()["decode"] in succeeded


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
LIMITS = {
    "limit of 8 MB": b"#" * (8 * 2**20 + 1),
    "limit of nesting 64 deep": b"[" * 200_000,
    "nesting 64": "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 70)),
    "limit of 1,000,000 nodes after aliases": BOMB,
    "1,000,000 nodes": "[" + "a," * 1_000_001 + "]",
    "makes a cycle": "a: &a {b: *a}",
    "has no anchor": "a: *b",
    "limit of 10,000 variants": job(sweep={name: list(range(30)) for name in "abc"}),
    "10,000 variants": {"base": job(), "zip_override_a": {"name": ["x"] * 10_001}},
    "above the limit of 1,000,000": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]",
    "expands above the limit": job(name="{a0}", sweep={f"a{n}": [f"{{a{n + 1}}}" * 10] for n in range(9)}),
    "limit of 128 MB": {"base": job(name="x" * 20_000), "zip_override_a": {"name": ["x"] * 9999}},
    "above the limit of 10,000": "{apiVersion: v1, kind: Pod, spec: {}}\n---\n" * 10_001,
    "the character NUL": 'a: "\\0"',
    "not UTF-8": "a: 1".encode("utf-16"),
    "control characters": "a: é\0",
    "not a value of the type": "a: 2026-13-45",
    "a key is itself": "a: {{ template }}",
    "a no-break space": "a: 1\nb:\xa02\nc: 3\n",
    "a tab": "a:\n\tb: 1\n",
    "can only merge mappings": "a: {<<: 1}",
}


@pytest.mark.parametrize("message", LIMITS)
def test_limits_and_unreadable_files(run, message):
    content = LIMITS[message]
    Path("recipe.yaml").write_bytes(content) if isinstance(content, bytes) else save(content)
    assert message in run("inject", "recipe.yaml", status=1).stderr
