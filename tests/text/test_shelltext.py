"""Reading the words of a shell script, and editing inside one of them."""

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


def script_with(word):
    """Return a pipeline whose first command, `run`, has the word as its second argument."""
    return f"x=1 run --j \\\n {word} 2>&1 | tee log # it's done"


def argument_seen_by_bash(script):
    """Return the second argument that the script gives to `run`."""
    return subprocess.check_output(["bash", "-c", f'run() {{ printf %s "$2"; }}; {script}'])


@pytest.mark.parametrize("word", JSON_WORDS)
def test_a_pipe_starts_a_command_and_a_comment_is_no_part_of_it(word):
    _, second_command = shelltext.commands(script_with(word))

    assert [parsed.text for parsed in second_command] == ["tee", "log"]


@pytest.mark.parametrize("word", JSON_WORDS)
def test_an_edit_inside_a_word_reaches_the_program_as_it_was_meant(word):
    script = script_with(word)
    first_command, _ = shelltext.commands(script)
    json_word = first_command[-1]
    edited_json = jsontext.update(json_word.text, {"k": "it's $5"})

    edited_script = splice.apply(script, json_word.splices(edited_json))

    argument = argument_seen_by_bash(edited_script)
    assert yaml.safe_load(argument) == {"a": 1, "k": "it's $5"}
