"""The manual's `sh` and `python` blocks are run; `bash` blocks need a cluster or the real engine."""

import os
import re
import shutil
import subprocess
import sys

import click
import pytest
from support import PROGRAM, ROOT, put_on_path

from synthaccept.cli import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [
    pytest.param(language, code, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, (language, code) in enumerate(re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S))
]


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_the_examples_run(monkeypatch, language, code):
    put_on_path(monkeypatch)
    for folder in ("configs", "docs", "runners", "tests"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    done = subprocess.run(
        ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.M)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_command_has_an_example(run):
    context = click.Context(main)
    commands = [[name] for name in main.list_commands(context)]
    commands += [["sweep", name] for name in main.get_command(context, "sweep").commands]
    for words in commands:
        assert f"synthaccept {' '.join(words)}" in run(*words, "--help").stdout.partition("Example")[2]
    run("unknown", status=2)


def test_the_version_and_completion():
    assert re.fullmatch(
        r"synthaccept, version \d+\.\d+\.\d+\n", subprocess.check_output([PROGRAM, "--version"], text=True)
    )
    script = f'eval "$(_SYNTHACCEPT_COMPLETE=bash_source {PROGRAM})"; COMP_WORDS=(synthaccept sweep pl); COMP_CWORD=2'
    script += f'; _synthaccept_completion {PROGRAM}; echo "${{COMPREPLY[@]}}"'
    assert subprocess.check_output(["bash", "-c", script], text=True, env=os.environ) == "plan\n"
