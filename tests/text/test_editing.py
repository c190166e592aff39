"""Before and after, for the forms that the generated recipes do not reach; and a seeded fuzz of the editor."""

import contextlib
import os
import random
import subprocess

import pytest
import yaml
from support import CASES, ROOT, save

from synthaccept import Refusal, check, inject, strip
from synthaccept.text import data, jsontext, shelltext, splice, yamledit
from synthaccept.text.yamltree import Tree


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a:\nb: 1\n", "a.k", "v", "a: {k: v}\nb: 1\n"),
        ("a: ~ # none\n", "a.k", "v", "a: {k: v} # none\n"),
        ("a: {x: 1, }\n", "a.k", "2", 'a: {x: 1, k: "2", }\n'),
        ("a:\n  x: '1'\n", "a.k", "2", "a:\n  x: '1'\n  k: '2'\n"),
        ("a:\n  x: |+\n    t\n\n", "a.k", "v", "a:\n  k: v\n  x: |+\n    t\n\n"),
        ("a:\r  x: 1\r", "a.k", "on", 'a:\r  x: 1\r  k: "on"\r'),
        ("a: &e\n  x: 1\nb: *e\n", "a.k", "v", "a:\n <<: &e\n  x: 1\n k: v\nb: *e\n"),
        ("a: &e {x: 1}\nb: *e\n", "a.k", "v", "a: {<<: &e {x: 1}, k: v}\nb: *e\n"),
        (
            "a: &e {x: 1}\nb: {<<: [*e, {y: 2}]}\n",
            "b.k",
            "é\n",
            'a: &e {x: 1}\nb: {<<: [*e, {y: 2}], k: "\\u00e9\\n"}\n',
        ),
    ],
)
def test_adding_and_taking_back(before, path, value, after):
    marks, wanted = {}, data.copied(yaml.safe_load(before))
    data.put(wanted, tuple(path.split(".")), value)
    tree = yamledit.rewrite(Tree(before, "f"), wanted, marks)
    assert tree.text == after
    data.drop(wanted, tuple(path.split(".")))
    assert yamledit.rewrite(tree, wanted, marks).text == before


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ("a:\n  k: 1\n  x: 2\n  k: 3\n", {"a": {"x": 2}}, "a:\n  x: 2\n"),
        ("a: # why\n  k: 1\n", {"a": {}}, "a: # why\n   {}\n"),
        ("a: {k: 1,}\n", {"a": {}}, "a: {}\n"),
        ("- k: 1\n  x: 2\n", [{"x": 2}], "- x: 2\n"),
        ("a: &e {k: 1}\nb: *e\n", {"a": {"k": 1}, "b": {}}, "a: {<<: &e {}, k: 1}\nb: *e\n"),
        ("a: &e [1]\nb: *e\n", {"a": [1, 2], "b": [1]}, "a: &e [1, 2]\nb: [1]\n"),
        ("a: [2]\n", {"a": [1, 2]}, "a: [1, 2]\n"),
        ("a: !!str 1\n", {"a": "2"}, 'a: !!str "2"\n'),
    ],
)
def test_other_edits(before, wanted, after):
    assert yamledit.rewrite(Tree(before, "f"), wanted, {}).text == after


def test_an_anchor_with_no_room_to_merge_is_refused():
    with pytest.raises(Refusal, match="write that part out without anchors"):
        yamledit.rewrite(Tree("a: &e\n x: 1\nb: *e\n", "f"), {"a": {"x": 2}, "b": {"x": 1}}, {})


@pytest.mark.parametrize(
    ("before", "updates", "after"),
    [
        ("{}", {"k": 1}, '{"k":1}'),
        ('{ "k": 1, "x": {"k": [2, "},"]} }', {"k": None}, '{ "x": {"k": [2, "},"]} }'),
        ('{"a":1,"k":2,"k":3}', {"k": 4}, '{"a":1,"k":4,"k":4}'),
        ('{"a": 1}', {"a": None, "k": "v"}, '{"k": "v"}'),
    ],
)
def test_json_members(before, updates, after):
    assert jsontext.update(before, updates) == after


@pytest.mark.parametrize("word", ["""'{"a": 1}'""", r'"{\"a\": 1}"', r"{\"a\":1}", """'{"a": '1'}'"""])
def test_an_edit_inside_a_shell_word(word):
    script = f"x=1 run --j \\\n {word} 2>&1 | tee log # it's done"
    first, second = shelltext.commands(script)
    assert [each.text for each in second] == ["tee", "log"]
    edited = splice.apply(script, first[-1].splices(jsontext.update(first[-1].text, {"k": "it's $5"})))
    printed = subprocess.check_output(["bash", "-c", f'run() {{ printf %s "$2"; }}; {edited}'])
    assert yaml.safe_load(printed) == {"a": 1, "k": "it's $5"}


SAMPLES = [
    path.read_bytes().decode()
    for path in sorted(
        [*CASES.iterdir(), *ROOT.glob("configs/**/*.yaml"), ROOT / "tests/formats/kubernetes/manifest.yaml"]
    )
]
PIECES = [
    *"{}[]:,'\"#\n\t\\-&*|>!?$ ",
    "null",
    "[]",
    "{}",
    ": 1",
    "&a ",
    "*a",
    "<<: *a",
    "-1",
    "1e999",
    "\r",
    "\u2028",
    "---\n",
    "true",
]


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        if rng.random() < 0.5 and (colon := text.find(": ", at)) > 0:  # a value of another type
            value = rng.choice(
                ["null", "[]", "{}", "[1]", "{a: b}", "0", "-1", "true", "x", "[{}]", "[[1], 2]", ".nan", "2026-01-01"]
            )
            text = text[: colon + 2] + value + text[min(text.find(stop, colon) % len(text) for stop in ",}\n") :]
        else:
            text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 5]) :]
    return text


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "300"))))
def test_a_damaged_file_is_handled_or_refused_untouched(seed):
    rng = random.Random(seed)
    path = save(rng.choice(SAMPLES))
    if rng.random() < 0.5:
        with contextlib.suppress(Refusal):
            inject(path)
    before = save(mutated(rng, path.read_bytes().decode())).read_bytes()
    assert check(path).files == 1
    try:
        outcome = inject(path, al=1.5) if seed % 2 else strip(path)
    except Refusal:
        assert path.read_bytes() == before
    else:
        if seed % 2 and any("is not followed" in line for line in outcome.messages):
            with pytest.raises(Refusal, match="is not followed"):
                strip(path)
            return
        assert {change.acceptance_length for change in strip(path).changes} == ({None} if seed % 2 else set())
