"""Reading the words of a command, and editing inside one of them."""

import subprocess

import pytest
import yaml

from synthaccept.text import jsontext, shelltext, splice

JSON_WORDS = [
    pytest.param("""'{"a": 1}'""", id="single quotes"),
    pytest.param(r'"{\"a\": 1}"', id="double quotes"),
    pytest.param(r"{\"a\":1}", id="no quotes"),
    pytest.param("""'{"a": '1'}'""", id="partly quoted"),
]


def argument_seen_by_bash(script):
    """Return the second argument that the script gives to `run`."""
    return subprocess.check_output(["bash", "-c", f'run() {{ printf %s "$2"; }}; {script}'])


def test_an_operator_ends_the_command():
    assert [word.text for word in shelltext.split("run 'a b' | tee log")] == ["run", "a b"]


@pytest.mark.parametrize("word", JSON_WORDS)
def test_an_edit_inside_a_word_reaches_the_program_as_it_was_meant(word):
    script = f"run --j {word}"
    json_word = shelltext.split(script)[-1]
    edited_json = jsontext.update(json_word.text, {"k": "it's $5"})

    edited_script = splice.apply(script, json_word.splices(edited_json))

    argument = argument_seen_by_bash(edited_script)
    assert yaml.safe_load(argument) == {"a": 1, "k": "it's $5"}
