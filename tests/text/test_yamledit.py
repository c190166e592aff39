"""YAML before and after an edit, for the forms that the generated recipes do not reach."""

import pytest
import yaml

from synthaccept import Refusal
from synthaccept.text import data, yamledit
from synthaccept.text.yamltree import Tree

ADDITIONS = [
    pytest.param("a:\nb: 1\n", ("a", "k"), "v", "a: {k: v}\nb: 1\n", id="to an empty value"),
    pytest.param("a: ~ # none\n", ("a", "k"), "v", "a: {k: v} # none\n", id="to a null with a comment"),
    pytest.param("a: {x: 1, }\n", ("a", "k"), "2", 'a: {x: 1, k: "2", }\n', id="before a trailing comma"),
    pytest.param("a:\n  x: '1'\n", ("a", "k"), "2", "a:\n  x: '1'\n  k: '2'\n", id="in the quotes of its neighbour"),
    pytest.param(
        "a:\n  x: |+\n    t\n\n",
        ("a", "k"),
        "v",
        "a:\n  k: v\n  x: |+\n    t\n\n",
        id="before a block scalar",
    ),
    pytest.param("a:\r  x: 1\r", ("a", "k"), "on", 'a:\r  x: 1\r  k: "on"\r', id="with carriage returns as line ends"),
    pytest.param(
        "a: &e\n  x: 1\nb: *e\n",
        ("a", "k"),
        "v",
        "a:\n <<: &e\n  x: 1\n k: v\nb: *e\n",
        id="to a shared block mapping",
    ),
    pytest.param(
        "a: &e {x: 1}\nb: *e\n",
        ("a", "k"),
        "v",
        "a: {<<: &e {x: 1}, k: v}\nb: *e\n",
        id="to a shared flow mapping",
    ),
    pytest.param(
        "a: &e {x: 1}\nb: {<<: [*e, {y: 2}]}\n",
        ("b", "k"),
        "é\n",
        'a: &e {x: 1}\nb: {<<: [*e, {y: 2}], k: "\\u00e9\\n"}\n',
        id="with escapes, beside a list of merges",
    ),
]


@pytest.mark.parametrize(("before", "path", "value", "after"), ADDITIONS)
def test_an_entry_is_added_in_the_style_around_it(before, path, value, after):
    wanted = data.copied(yaml.safe_load(before))
    data.put(wanted, path, value)

    edited = yamledit.rewrite(Tree(before, "f"), wanted, marks={})

    assert edited.text == after


@pytest.mark.parametrize(("before", "path", "value", "after"), ADDITIONS)
def test_removing_an_added_entry_gives_back_the_original_text(before, path, value, after):
    marks = {}
    wanted = data.copied(yaml.safe_load(before))
    data.put(wanted, path, value)
    edited = yamledit.rewrite(Tree(before, "f"), wanted, marks)
    data.drop(wanted, path)

    restored = yamledit.rewrite(edited, wanted, marks)

    assert restored.text == before


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        pytest.param("a:\n  k: 1\n  x: 2\n  k: 3\n", {"a": {"x": 2}}, "a:\n  x: 2\n", id="a duplicate key"),
        pytest.param("a: # why\n  k: 1\n", {"a": {}}, "a: # why\n   {}\n", id="the only entry, under a comment"),
        pytest.param("a: {k: 1,}\n", {"a": {}}, "a: {}\n", id="the only entry, with a trailing comma"),
        pytest.param("- k: 1\n  x: 2\n", [{"x": 2}], "- x: 2\n", id="the entry after a dash"),
        pytest.param(
            "a: &e {k: 1}\nb: *e\n",
            {"a": {"k": 1}, "b": {}},
            "a: {<<: &e {}, k: 1}\nb: *e\n",
            id="from an alias but not from its anchor",
        ),
    ],
)
def test_an_entry_is_removed(before, wanted, after):
    edited = yamledit.rewrite(Tree(before, "f"), wanted, marks={})

    assert edited.text == after


def test_an_alias_of_a_changed_list_keeps_the_old_items():
    tree = Tree("a: &e [1]\nb: *e\n", "f")

    edited = yamledit.rewrite(tree, {"a": [1, 2], "b": [1]}, marks={})

    assert edited.text == "a: &e [1, 2]\nb: [1]\n"


def test_an_item_is_inserted_at_the_front_of_a_list():
    tree = Tree("a: [2]\n", "f")

    edited = yamledit.rewrite(tree, {"a": [1, 2]}, marks={})

    assert edited.text == "a: [1, 2]\n"


def test_a_replaced_value_keeps_its_tag():
    tree = Tree("a: !!str 1\n", "f")

    edited = yamledit.rewrite(tree, {"a": "2"}, marks={})

    assert edited.text == 'a: !!str "2"\n'


def test_an_anchor_with_no_room_to_merge_is_refused():
    indented_by_one = Tree("a: &e\n x: 1\nb: *e\n", "f")

    with pytest.raises(Refusal, match="write that part out without anchors"):
        yamledit.rewrite(indented_by_one, {"a": {"x": 2}, "b": {"x": 1}}, marks={})
