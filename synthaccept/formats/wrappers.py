"""The programs that start another one without passing their environment on, unless an option tells them to."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from synthaccept.formats import docker

ALWAYS = ""
NEVER = "(?!)"


class Wrapper(NamedTuple):
    """Both patterns are searched for in the words after the program, up to the next wrapper or the server."""

    programs: tuple[str, ...]
    drops: str = ALWAYS
    """Matches the words with which it drops the variable NAME."""
    passes: str = NEVER
    """Matches the words with which it passes NAME on all the same."""


OWN_OPTIONS = r"^(-\S+ (\w+ )??)*"
"""Matches a wrapper's first options, such as `-u bench -n `, so that those of the program after it do not count."""
SUDO_PRESERVES = OWN_OPTIONS + r"(-[AbHkn]*E\w*|--preserve-env|--preserve-env=(\S+,)?NAME(,\S+)?) "
"""Matches `-E`, alone or among other letters, and `--preserve-env`, bare or with a list that holds NAME."""
ENV_CLEARS = OWN_OPTIONS + r"(-i?|--ignore-environment|(-u ?|--unset[ =])NAME) "
"""Matches `-i`, `-` and `-u NAME`, or their long forms."""
SRUN_EXPORTS = r"--export[ =](\S+,)?((?i:ALL)|NAME)[, ](?!.*--export[ =])"
"""Matches a last `--export` whose list holds ALL or NAME."""
SRUN_EXPORT_VARIABLES = ("SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV")
"""They stand for `srun --export`, and the second wins. `sbatch --export=NONE` sets the first for its whole job."""
NAMED_WITH_E = r"(^| )(-e|--env)[ =]NAME "
REMOTE_SHELLS = ("ssh", "pdsh", "clush")
"""They hand their words to a shell on another host. What ssh sends with SendEnv, that host may not accept."""

WRAPPERS = (
    Wrapper(("sudo",), passes=SUDO_PRESERVES),
    Wrapper(("doas", "tmux", "ctr", *REMOTE_SHELLS)),
    Wrapper(("su", "runuser"), drops=r"(^| )(-l?|--login) "),
    Wrapper(("kubectl", "oc"), drops=r"(^| )(exec|run|rsh|debug) "),
    Wrapper(("ray",), drops=r"^job submit "),
    Wrapper((*docker.PROGRAMS, "docker-compose", "enroot"), passes=NAMED_WITH_E),
    Wrapper(("apptainer", "singularity"), drops=r"(^| )(-[ceCfpw]*[eC][ceCfpw]*|--cleanenv|--containall|--compat) "),
    Wrapper(("env",), drops=ENV_CLEARS),
    Wrapper(("srun",), drops=r"--export[ =]", passes=SRUN_EXPORTS),
    # Open MPI's ranks on other hosts get only the variables that -x names.
    Wrapper(("mpirun", "mpiexec"), drops=r"(^| )(-H|--?host|--?hostfile|--?machinefile)[ =]", passes=r"(^| )-x NAME "),
    Wrapper(("systemd-run",), passes=r"(^| )(--scope|(-E|--setenv)[ =]NAME) "),
)
CHANGE_OF_FOLDER = r"(^| )(--chdir|--container-workdir|--pwd|--wdir|env -C|srun( .*)? -D)[ =]"


def has_wrapper(words: Sequence[str]) -> bool:
    names = {os.path.basename(word) for word in words}
    return any(names.intersection(wrapper.programs) for wrapper in WRAPPERS)


def dropping(words: Sequence[str], variables: Sequence[str], env: Mapping[str, Any]) -> str | None:
    """Return the first program among the words before a server that would keep one of some variables from it."""
    wrappers_by_index = {}
    for index, word in enumerate(words):
        name = os.path.basename(word)
        for wrapper in WRAPPERS:
            if name in wrapper.programs:
                wrappers_by_index[index] = wrapper

    ends = [*list(wrappers_by_index)[1:], len(words)]
    for (index, wrapper), end in zip(wrappers_by_index.items(), ends, strict=False):
        program = os.path.basename(words[index])
        its_words = list(words[index + 1 : end])
        if program == "srun":
            its_words[:0] = [f"--export={env[name]}" for name in SRUN_EXPORT_VARIABLES if env.get(name)]

        text = "".join(f"{word} " for word in its_words)
        if any(_drops(wrapper, text, name) for name in variables):
            return program
    return None


def remote_shell(words: Sequence[str]) -> str | None:
    """Return the program among the words before a server that has a shell split the server's words again."""
    for word in words:
        if os.path.basename(word) in REMOTE_SHELLS:
            return os.path.basename(word)
    return None


def changes_folder(words: Sequence[str]) -> bool:
    return re.search(CHANGE_OF_FOLDER, " ".join(words)) is not None


def _drops(wrapper: Wrapper, its_words: str, variable: str) -> bool:
    def matches(pattern: str) -> bool:
        return re.search(pattern.replace("NAME", re.escape(variable)), its_words) is not None

    return matches(wrapper.drops) and not matches(wrapper.passes)
