"""JSON before and after an edit of its members."""

import pytest

from synthaccept.text import jsontext


@pytest.mark.parametrize(
    ("before", "updates", "after"),
    [
        pytest.param("{}", {"k": 1}, '{"k":1}', id="an empty object"),
        pytest.param(
            '{ "k": 1, "x": {"k": [2, "},"]} }',
            {"k": None},
            '{ "x": {"k": [2, "},"]} }',
            id="a nested member of the same name stays",
        ),
        pytest.param('{"a":1,"k":2,"k":3}', {"k": 4}, '{"a":1,"k":4,"k":4}', id="each duplicate is set"),
        pytest.param('{"a": 1}', {"a": None, "k": "v"}, '{"k": "v"}', id="the only member gives way to a new one"),
    ],
)
def test_members_are_edited_in_the_layout_of_their_object(before, updates, after):
    assert jsontext.update(before, updates) == after
