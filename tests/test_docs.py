"""The manual's `sh` and `python` blocks are run; `bash` blocks need a cluster or the real engine."""

import re
import shutil
import subprocess
import sys

import click
import pytest
from support import PROGRAM, ROOT, put_on_path

from synthaccept.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
INTERPRETERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}

CODE_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)#]*)#?([^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def examples():
    for page in PAGES:
        for index, (language, code) in enumerate(CODE_BLOCK.findall(page.read_text())):
            yield pytest.param(language, code, id=f"{page.stem}-{index}")


def commands():
    context = click.Context(main)
    subcommands = [f"sweep {name}" for name in main.get_command(context, "sweep").commands]
    return main.list_commands(context) + subcommands


@pytest.mark.parametrize(("language", "code"), list(examples()))
def test_the_examples_run(monkeypatch, language, code):
    put_on_path(monkeypatch)
    for folder in ("configs", "docs", "runners", "tests"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))

    done = subprocess.run([*INTERPRETERS[language], code], capture_output=True)

    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text()):
        target = page.parent / (path or page.name)
        anchors = [heading.lower().replace(" ", "-") for heading in HEADING.findall(target.read_text())]
        if anchor:
            assert anchor in anchors


@pytest.mark.parametrize("command", commands())
def test_every_command_has_an_example(run, command):
    help_text = run(*command.split(), "--help").stdout

    _, _, from_examples = help_text.partition("Example")
    assert f"synthaccept {command}" in from_examples


def test_an_unknown_command_is_wrong_usage(run):
    assert "No such command" in run("unknown", status=2).stderr


def test_the_version():
    printed = subprocess.check_output([PROGRAM, "--version"], text=True)

    assert re.fullmatch(r"synthaccept, version \d+\.\d+\.\d+\n", printed)


def test_bash_completes_a_subcommand():
    script = f"""
        eval "$(_SYNTHACCEPT_COMPLETE=bash_source {PROGRAM})"
        COMP_WORDS=(synthaccept sweep pl)
        COMP_CWORD=2
        _synthaccept_completion {PROGRAM}
        echo "${{COMPREPLY[@]}}"
    """

    assert subprocess.check_output(["bash", "-c", script], text=True) == "plan\n"
