"""The programs that start another one without passing their environment on, unless an option tells them to."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

ALWAYS = ""
NEVER = "(?!)"


class Wrapper(NamedTuple):
    """Both patterns are searched for in the words after the program, up to the next wrapper or the server."""

    programs: tuple[str, ...]
    drops: str = ALWAYS
    """Matches the words with which it drops the variable NAME."""
    passes: str = NEVER
    """Matches the words with which it passes NAME on all the same."""


WRAPPERS = (
    Wrapper(("sudo",), passes=r"^(-\S+ (\w+ )??)*(-[AbHkn]*E\w*|--preserve-env|--preserve-env=(\S+,)?NAME(,\S+)?) "),
    Wrapper(("doas", "ssh")),  # what ssh sends with SendEnv, the other side may not accept
    Wrapper(("su", "runuser"), drops=r"(^| )(-l?|--login) "),
    Wrapper(("kubectl", "oc"), drops=r"(^| )(exec|run|rsh|debug) "),
    Wrapper(("docker", "podman", "nerdctl", "docker-compose"), passes=r"(^| )(-e|--env)[ =]NAME "),
    Wrapper(("apptainer", "singularity"), drops=r"(^| )(-[ceCfpw]*[eC][ceCfpw]*|--cleanenv|--containall|--compat) "),
    Wrapper(("enroot",), passes=r"(^| )(-e|--env)[ =]NAME "),
    Wrapper(("env",), drops=r"^(-\S+ (\w+ )??)*(-i?|--ignore-environment|(-u ?|--unset[ =])NAME) "),
    Wrapper(("srun",), drops=r"--export[ =]", passes=r"--export[ =](\S+,)?((?i:ALL)|NAME)[, ]"),
    # Open MPI's ranks on other hosts get only the variables that -x names.
    Wrapper(("mpirun", "mpiexec"), drops=r"(^| )(-H|--?host|--?hostfile|--?machinefile)[ =]", passes=r"(^| )-x NAME "),
    Wrapper(("systemd-run",), passes=r"(^| )(--scope|(-E|--setenv)[ =]NAME) "),
)


def dropping(words: Sequence[str], variables: Sequence[str]) -> str | None:
    """Return the first program among the words before a server that would keep one of some variables from it."""
    wrappers_by_index = {}
    for index, word in enumerate(words):
        for wrapper in WRAPPERS:
            if os.path.basename(word) in wrapper.programs:
                wrappers_by_index[index] = wrapper

    ends = [*list(wrappers_by_index)[1:], len(words)]
    for (index, wrapper), end in zip(wrappers_by_index.items(), ends, strict=False):
        its_words = "".join(f"{word} " for word in words[index + 1 : end])
        if any(_drops(wrapper, its_words, name) for name in variables):
            return os.path.basename(words[index])
    return None


def _drops(wrapper: Wrapper, its_words: str, variable: str) -> bool:
    def matches(pattern: str) -> bool:
        return re.search(pattern.replace("NAME", re.escape(variable)), its_words) is not None

    return matches(wrapper.drops) and not matches(wrapper.passes)
