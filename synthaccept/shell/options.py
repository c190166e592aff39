"""A loop that reads the script's options. What it may set becomes an input, whose default is the value before the loop.

K=3
while getopts k: option; do K=$OPTARG; done     # from here on, $K is like ${K_OPTION:-3}
"""

from __future__ import annotations

import re

from synthaccept.shell.machine import Machine
from synthaccept.shell.questions import IS_SET, InputTest
from synthaccept.shell.state import UNSET, State, differing
from synthaccept.shell.syntax import Statement
from synthaccept.shell.values import Text, Unknown

TESTS_THE_ARGUMENTS = r"\bgetopts\b|\$\{?[#1]\b|\$#"
FROM_AN_OPTION = "may be given by an option"


def are_read_by(condition: Statement) -> bool:
    """Return whether the condition of a `while` is that options are left."""
    return re.search(TESTS_THE_ARGUMENTS, condition.span.text.partition("\n")[0].partition("; do")[0]) is not None


def make_inputs(machine: Machine, before: State) -> None:
    """Turn the strings that the loop has left unknown into inputs."""
    for name in differing(before, machine.state):
        variable = machine.state.variables.get(name, UNSET)
        if not name.isidentifier() or variable.is_array or not variable.value.unknowns:
            continue

        old = before.variables.get(name, UNSET)
        unknown = Unknown(f"${name}", FROM_AN_OPTION, variable.origin, input=f"{name}\noption")
        if machine.skipper.matters(variable.value.hint):  # an option may choose among texts that matter
            value = Text([unknown._replace(input="", hint=variable.value.hint)])
        elif machine.answers.status(InputTest(unknown.input, IS_SET)) is False:
            value = old.value
        elif old.value.shown:
            value = machine.input_or_default(unknown, old.value)
        else:
            value = machine.input(unknown)
        machine.state.variables[name] = variable._replace(items=(value,))
