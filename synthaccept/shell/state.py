"""What a shell holds at one point of a script, and how two such states become one where branches meet."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from synthaccept.shell.questions import Follow, Question, Status, Undecided
from synthaccept.shell.values import EMPTY, Origin, Text, Unknown, either, either_list, hint_of

# A state keeps these among its variables, under names that no script can use.
ARGUMENTS = "@"
FILE_PREFIX = ">"
OPTION_PREFIX = "set -o "
HIDDEN_PREFIX = "local "

NOT_FOLLOWED = "is set in a way that cannot be followed"


class Variable(NamedTuple):
    items: tuple[Text, ...]
    """A string is one item, and an unset variable has none."""
    is_array: bool = False
    is_exported: bool = False
    origin: Origin | None = None
    """The assignment that gave it its value."""
    is_keyed: bool = False
    """Each of its items is kept as a variable of its own, with a name such as `NAME[key]`."""
    is_associative: bool = False
    export_doubt: Unknown | None = None
    """It is given if the variable may not be exported after all. It then stands for what a program gets."""

    @property
    def value(self) -> Text:
        return self.items[0] if self.items else EMPTY


UNSET = Variable(())
NOT_SET_HERE = Variable((Text([Unknown("$VARIABLE", NOT_FOLLOWED, hint=hint_of(EMPTY))]),))


@dataclass
class State:
    variables: dict[str, Variable] = field(default_factory=dict)
    """A name that is not here is an input."""
    status: Status = True
    output: Text | None = None
    """What has been printed, if that goes to a file or a substitution."""
    has_failed: bool = False
    """The command that was chosen to fail has been run."""

    def copy(self) -> State:
        return State(self.variables.copy(), self.status, self.output, self.has_failed)


def merged(first: State, second: State, question: Question | None) -> State:
    """Return what is known if the shell is in one of two states. An answer to the question tells which."""
    if first.has_failed != second.has_failed:  # only what follows the failure is of interest then
        return first if first.has_failed else second

    state = first.copy()
    for name in differing(first, second):
        state.variables[name] = _either_variable(name, first.variables.get(name), second.variables.get(name), question)
    if first.status != second.status:
        state.status = Undecided(question)
    if first.output is not None and second.output is not None:
        state.output = either(first.output, second.output, Unknown("$OUTPUT", NOT_FOLLOWED, question=question))
    elif first.output is not second.output:  # one has jumped out of a redirection
        state.output = Text([Unknown("$OUTPUT", NOT_FOLLOWED, question=question)])
    return state


def differing(first: State, second: State) -> set[str]:
    """Return the names of the variables in which two states differ."""
    others = second.variables
    names = {name for name, variable in first.variables.items() if others.get(name) is not variable}
    return names | (others.keys() - first.variables.keys())


def _either_variable(name: str, first: Variable | None, second: Variable | None, question: Question | None) -> Variable:
    if first is not None and first == second:
        return first
    only = first or second
    if only and not (first and second) and name.startswith(HIDDEN_PREFIX):  # only one branch made it local
        return Variable(
            (Text([Unknown(f"${name.split()[-1]}", NOT_FOLLOWED, only.origin, question)]),), False, only.is_exported
        )
    if only and not (first and second) and only.value.unknowns and isinstance(only.value.question, Follow):
        return only  # it is unknown as it is, and following it comes before any fork

    # A variable that only one branch sets is hardly meant to be given by the caller, so it hints at nothing.
    shown = "$FILE" if name.startswith(FILE_PREFIX) else f"${name.partition('[')[0]}"
    one, other = first or NOT_SET_HERE, second or NOT_SET_HERE
    origin = one.origin or other.origin
    unknown = Unknown(shown, NOT_FOLLOWED, origin, question)
    is_exported = one.is_exported or other.is_exported
    export_doubt = unknown if one.is_exported != other.is_exported else one.export_doubt or other.export_doubt

    if one.is_keyed and other.is_keyed and one.is_associative == other.is_associative:
        return one
    if one.is_array or other.is_array:
        items = one.items if one.items == other.items else either_list(one.items, other.items, unknown)
        return Variable(items, True, is_exported, origin)

    if first and second and one.items and other.items:
        items = (either(one.value, other.value, unknown),)
    elif not one.items and not other.items:
        items = ()
    else:  # whether it is set is open
        items = (Text([unknown._replace(hint=hint_of(one.value, other.value))]),)
    return Variable(items, False, is_exported, origin, export_doubt=export_doubt)
