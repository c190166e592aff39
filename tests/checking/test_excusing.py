"""`check --add-ignores`."""

import subprocess
from pathlib import Path

import pytest
import yaml
from support import CASES, SGLANG_LENGTH, job, load, master, opted, save, sglang, vllm

from synthaccept import check, inject, strip
from synthaccept.checking import comment_places

SET = f"{SGLANG_LENGTH}=2"
UNREAD = "# synthaccept: ignore[unread-switch:check-only]"
WRONG = job(args=vllm(al=2.49))

# In these texts, ABOVE and AFTER stand where the comment is to be written.
ABOVE = "<above>"
AFTER = "<after>"
EXCUSED = {
    "a plain value": ("a.yaml", f"a: {SET}{AFTER}\nb: 1\n"),
    "no final newline": ("a.yaml", f"a: {SET}{AFTER}"),
    "a byte order mark": ("a.yaml", f"\ufeffa: {SET}{AFTER}\n"),
    "a list item": ("a.yaml", f"- a\n- '{SET}'{AFTER}\n"),
    "a comment that is there": ("a.yaml", f"a: {SET}  # it's needed{AFTER}\n"),
    "a flow mapping": ("a.yaml", f"a: {{b: 1,\n  c: {SET},{AFTER}\n  d: .nan}}\n"),
    "an anchor": ("a.yaml", f"a: &x\n  b: {SET}{AFTER}\nc: *x\nd:\n  <<: *x\n"),
    "two documents": ("a.yaml", f"a: {SET}{AFTER}\n---\na: {SET}{AFTER}\n"),
    "a block scalar": ("a.yaml", f"a: |+{AFTER}\n  x\n\n  {SET}\n  {SET}\n\nb: 1\n"),
    "a block scalar that ends the file": ("a.yaml", f"- a: &x >{AFTER}\n    {SET}"),
    "a quoted string": ("a.yaml", f"a:\n  b: |\n    x\n  {ABOVE}c: '{{\"x\": 1,\n    {SET}\n    }}'\n"),
    "a quoted string below its key": ("a.yaml", f'a:\n  "x\n  {SET}"{AFTER}\n'),
    "a long plain value": ("a.yaml", f"{ABOVE}a: env\n  {SET}\n  serve\n"),
    "Windows line ends": ("a.yaml", f"a: {SET}{AFTER}\r\n{ABOVE}b: 'x\r\n  {SET} y\r\n  z'\r\n"),
    "a script": ("a.sh", f"#!/bin/sh\nif true; then\n\t{ABOVE}export {SET}\nfi"),
    "a continued command": ("a.sh", f"{ABOVE}env \\\n  {SET} \\\n  {SET} serve\n"),
    "an array": ("a.sh", f"A=(\n  x\n  {ABOVE}{SET}\n)\n"),
    "the line after a here-document": ("a.sh", f"cat <<-'E'\n\tit's\n\tE\n{ABOVE}{SET}\n"),
    "a directive of Slurm": ("a.sbatch", f"#!/bin/sh\n{ABOVE}#SBATCH --export={SET}\nserve\n"),
    "a Dockerfile": ("Dockerfile", f"# syntax=docker/dockerfile:1\nFROM x\n{ABOVE}ENV A=1 \\\n  {SET}\n"),
    "an environment file": (".env", f"A=1\r\n{ABOVE}{SET}"),
    "TOML": ("a.toml", f'a = """\nsay "\n"""\n[env]\n{ABOVE}{SET}\n'),
}
LEFT = {
    "JSON": ("a.json", f'{{"a": "{SET}"}}\n'),
    "invalid YAML": ("a.yaml", "a: 1\n b: 2\n"),
    "a file that is not UTF-8": ("a.yaml", b"a: \xff\n"),
    "a Helm template": ("a.yaml", f"{{{{- if .Values.a -}}}}\na: {SET}\n{{{{- end }}}}\n"),
    "a template by its name": ("a.sh.j2", f"x {{%- if a -%}}\n{SET}\n"),
    "a here-document": ("a.sh", f"cat <<E\n  E\n{SET}\nE\n"),
    "a here-document in a Dockerfile": ("Dockerfile", f"FROM x\nCOPY <<E /a\n{SET}\nE\n"),
    "a long string": ("a.sh", f"A='x\n{SET}\n'\n"),
    "a long string within a string": ("a.sh", f'A="$(echo "x\n{SET}\n")"\n'),
    "a quote that never closes": ("a.sh", f"echo it's\n{SET}\n"),
    "the first line after a byte order mark": ("a.sh", f"\ufeffexport {SET}\n"),
    "a long string of TOML": ("a.toml", f"a = '''it's\n{SET}\n'''\n"),
    "a long value in an environment file": (".env", f'A="x\n{SET}\n"\n'),
    "backticks that continue a Dockerfile": ("Dockerfile", f"# escape=`\nENV A=1 `\n  B=1 `\n  {SET}\n"),
}


def with_comments(text):
    line_break = "\r\n" if "\r" in text else "\n"
    lines = []
    for line in text.split(line_break):
        indent, is_marked, rest = line.partition(ABOVE)
        if is_marked:
            lines.append(indent + UNREAD)
        lines.append(indent + rest)
    return line_break.join(lines).replace(AFTER, f"  {UNREAD}")


@pytest.mark.parametrize("name", EXCUSED)
def test_the_comment_is_written_once_where_it_is_safe(name):
    file, text = EXCUSED[name]
    path = save(text.replace(ABOVE, "").replace(AFTER, ""), file)

    assert check(path, add_ignores=True).findings == []
    assert path.read_bytes().decode() == with_comments(text)

    assert check(path, add_ignores=True).findings == []
    assert path.read_bytes().decode() == with_comments(text)


@pytest.mark.parametrize("name", LEFT)
def test_a_finding_without_a_safe_place_stays(run, name):
    file, text = LEFT[name]
    path = save(text, file)
    before = path.read_bytes()

    checked = run("check", path, "--add-ignores", status=None)

    assert path.read_bytes() == before
    assert f"{file}: no comment can be written safely for 1 finding" in checked.stderr
    assert "`exclude`" in checked.stderr


@pytest.mark.parametrize(
    "script",
    [
        "echo $# ${#1} a#b \"${1#'x'}\" # it's\necho b",
        "echo $'it\\'s\n' \"a\\\"\n\" `echo '\n'`\necho b",
        "echo $((1 << 2\n+ (3)))\n((a = 1 << 2))\ncat <<< x\necho b",
        "cat <<A <<\\B-1\nB-1\nA\nit's\nB-1\necho b",
        "cat <<A\nx\\\nA\ny\nA\necho b",
        'echo "$(cat <<A\n")\nA\n)\n"\necho b',
        "case x in\nx) echo '\n' ;;\nesac\necho ${a:-x\ny} |\ncat\necho b",
    ],
)
def test_bash_runs_a_script_the_same_with_a_comment_at_every_place(script):
    lines = script.split("\n")
    syntax = comment_places.syntax_of(script, "a.sh")
    numbers = {syntax.places_for(number)[0].line for number in range(1, len(lines) + 1)}
    for number in sorted(numbers, reverse=True):
        lines.insert(number - 1, UNREAD)

    before = subprocess.run(["bash", "-c", script], capture_output=True, check=True)
    after = subprocess.run(["bash", "-c", "\n".join(lines)], capture_output=True, check=True)

    assert after.stdout == before.stdout
    assert lines[-2:] == [UNREAD, "echo b"]


def test_an_edit_that_would_change_the_data_is_not_written(monkeypatch):
    monkeypatch.setattr(comment_places._Yaml, "_note_if_long", lambda *_: None)
    text = f"a: |\n  {SET}\n"
    path = save(text)

    assert len(check(path, add_ignores=True).findings) == 1
    assert path.read_text() == text


def test_several_rules_join_the_comment_that_is_there():
    save({"severity": {"baked-in": "warning"}}, ".synthaccept.yaml")
    text = save(WRONG).read_text()
    path = save(text.replace("}'", "}'  # synthaccept: ignore[placeholder] as agreed"))

    check(path, add_ignores=True)

    comment = "# synthaccept: ignore[placeholder, al-not-reference, baked-in] as agreed"
    assert path.read_text() == text.replace("}'", f"}}'  {comment}")


def test_a_new_fault_beside_an_excused_one_is_found():
    path = save(f"- name: {SET}\n  value: x\n")
    check(path, add_ignores=True)
    save(path.read_text().replace("value: x", f"value: {SET}"))

    assert [finding.line for finding in check(path).findings] == [2]


def test_an_unread_switch_that_an_error_hides_is_excused_too():
    save(job(args=vllm(), env={f"{SGLANG_LENGTH}": "2", "A": SET}))
    save(yaml.safe_dump(load(), default_flow_style=None, width=999))
    assert [finding.rule for finding in check(".").findings] == ["incomplete-switch"]

    assert check(".", add_ignores=True).findings == []


def test_other_commands_still_refuse_an_excused_unread_switch(run):
    path = save(job(note=f"export {SET}"))

    checked = run("check", path, "--add-ignores")

    assert "0 warnings, cannot tell 1" in checked.stdout
    assert "ignored by check alone" in checked.stderr
    assert "is not read as a worker's switch" in run("strip", path, status=1).stderr
    assert "is not read as a worker's switch" in run("inject", path, status=1).stderr


def test_excusing_a_config_that_cannot_be_resolved_is_warned_of(run):
    path = save(master(opted(2.27, save("a: 1", "other.yaml"))), "master.yaml")

    checked = run("check", path, "--add-ignores")

    assert "the ignored invalid-config may keep the config there from being checked" in checked.stderr


def test_fixes_come_first(run):
    save(job())
    path = save(master(opted(2.49)), "master.yaml")

    checked = run("check", ".", "--fix", "--add-ignores")

    assert checked.stderr == "fixed master.yaml\nignored 1 finding in master.yaml\n"
    assert "LENGTH=2.27\n" in path.read_text()
    assert "ignore[missing-baseline]" in path.read_text()


def test_strip_takes_the_comment_away_with_the_switch():
    original = save(job("sglang", sglang())).read_text()
    inject("recipe.yaml", al=2)
    check(".", add_ignores=True)
    assert "ignore[al-not-reference]" in Path("recipe.yaml").read_text()

    strip("recipe.yaml")

    assert Path("recipe.yaml").read_text() == original


@pytest.mark.parametrize("case", sorted(CASES.glob("*.yaml")), ids=lambda case: case.stem)
def test_strip_restores_the_same_data_with_the_comments_as_without(case):
    save({"severity": {"baked-in": "warning"}}, ".synthaccept.yaml")
    inject(save(case.read_bytes(), "plain.yaml"), al=1.5)
    inject(save(case.read_bytes(), "excused.yaml"), al=1.5)

    assert check("excused.yaml", add_ignores=True).findings == []
    strip(["plain.yaml", "excused.yaml"])

    assert load("excused.yaml") == load("plain.yaml")
    assert "synthaccept: forced" not in Path("excused.yaml").read_text()
