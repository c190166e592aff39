"""Reads the `NAME=value` lines of an environment file, as Docker and Compose take them."""

from __future__ import annotations

import re

ASSIGNMENT_LINE = r"(?m)^\ufeff?[ \t]*(?:export[ \t]+)?(?P<name>[A-Za-z_]\w*)[ \t]*=(?P<value>[^\r\n]*)"
QUOTED = r"""(?P<quote>["'])(?P<content>.*)(?P=quote)\s*(#.*)?"""


def verbatim(text: str) -> dict[str, str]:
    """Return the variables as `docker run --env-file` reads them, for which quotes are part of a value."""
    return {line["name"]: line["value"] for line in re.finditer(ASSIGNMENT_LINE, text)}


def unquoted(text: str) -> dict[str, str]:
    """Return the variables as Compose reads them, without their quotes and comments."""
    variables = {}
    for name, value in verbatim(text).items():
        quoted = re.fullmatch(QUOTED, value.strip())
        if quoted:
            variables[name] = quoted["content"]
        else:
            variables[name] = value.partition(" #")[0].strip()
    return variables
