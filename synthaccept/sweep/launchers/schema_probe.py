"""Asks the installed srtctl whether it loads the schemas of the planned recipes.

srtctl 1 loads only schema 1, early releases of srtctl 2 load both, and later ones only schema 2. The release that
stopped is not known, so `srtctl dry-run` is tried on one recipe of each schema. Any other failure of it is passed over.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from synthaccept import files
from synthaccept.errors import Place, Refusal

PROBE_SECONDS = 60

SCHEMA_LINE = re.compile(r"^schema: *(\S+)", re.MULTILINE)
"""A planned recipe is written in block style, so this finds its schema without the cost of loading it."""
LEFT_OUT = ("identity", "sweep")
"""The keys with which a dry run asks the model hub, and writes into the working directory."""

ERROR_START = re.compile(r"error:", re.IGNORECASE)
UNKNOWN_SCHEMA_KEY = re.compile(r"""[{ ]'schema': \['Unknown field""")
"""What srtctl v1.0.68 says of a recipe with a `schema` key."""
MIGRATE = "srtctl migrate"
"""srtctl 2 names this command when it refuses schema 1."""


def refuse_unless_loadable(recipes: Sequence[Path], env: Mapping[str, str]) -> None:
    """Refuse if srtctl says that it does not load the schema of one of these recipes."""
    examples: dict[str | None, Path] = {}
    for recipe in recipes:
        stated = SCHEMA_LINE.search(files.read(str(recipe)))
        examples.setdefault(stated[1] if stated else None, recipe)

    # Without a temporary folder, or an answer in time, nothing is known against the recipes.
    try:
        with tempfile.TemporaryDirectory() as scratch:
            errors = _dry_run_errors(examples, Path(scratch), env)
    except (OSError, subprocess.TimeoutExpired):
        return

    for schema, error in errors.items():
        _refuse_if_about_schema(error, schema, Place(str(examples[schema])))


def _refuse_if_about_schema(error: str, schema: str | None, place: Place) -> None:
    is_schema_1 = schema in (None, "1")
    if is_schema_1 and MIGRATE in error:
        way_out = f"run `{MIGRATE} -f FILE --in-place` on the source recipe, and plan again"
        raise Refusal("the installed srtctl no longer loads recipes of schema 1", place, way_out)

    if schema is None or not UNKNOWN_SCHEMA_KEY.search(error):
        return
    if is_schema_1:
        way_out = f"remove it from the source recipe and plan again, or install srtctl 2 and run `{MIGRATE}`"
        raise Refusal("the installed srtctl does not know the key `schema`", place, way_out)
    way_out = f"install srtctl 2; `{MIGRATE}` only converts forwards, from schema 1 to 2"
    raise Refusal(f"the installed srtctl loads only schema 1, and this recipe has schema {schema}", place, way_out)


def _dry_run_errors(
    examples: Mapping[str | None, Path], scratch: Path, env: Mapping[str, str]
) -> dict[str | None, str]:
    """Return the error of each example whose dry run fails, by its schema."""
    probe_env = _without_sbatch(env, scratch)
    if "dry-run" not in _srtctl(["dry-run", "--help"], probe_env).stdout:  # it may take any command for `apply`
        return {}

    errors = {}
    for schema, recipe in examples.items():
        copy = scratch / recipe.name
        copy.write_text(_harmless_text(recipe), encoding="utf-8")
        dry_run = _srtctl(["dry-run", "-f", str(copy)], probe_env)
        if dry_run.returncode:
            errors[schema] = _error(dry_run.stdout)
    return errors


def _without_sbatch(env: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """Return variables under which `sbatch` only fails, in case a wrapper around srtctl submits whatever it gets."""
    sbatch = scratch / "sbatch"
    sbatch.write_text("#!/bin/sh\nexit 1\n", encoding="utf-8")
    sbatch.chmod(0o700)
    return {**env, "PATH": f"{scratch}{os.pathsep}{env.get('PATH', os.defpath)}"}


def _harmless_text(recipe: Path) -> str:
    content = yaml.load(files.read(str(recipe)), Loader=yaml.CSafeLoader)
    kept = {key: value for key, value in content.items() if key not in LEFT_OUT}
    return yaml.safe_dump(kept, sort_keys=False)


def _srtctl(arguments: list[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """Run srtctl in this working directory, where it finds its settings. Its two outputs come as one."""
    return subprocess.run(
        ["srtctl", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**env, "COLUMNS": "10000"},  # or else srtctl wraps its lines
        timeout=PROBE_SECONDS,
        encoding="utf-8",
        errors="replace",
    )


def _error(output: str) -> str:
    """Return srtctl's error on one line, without the warnings before it, which may advise a migration too."""
    start = ERROR_START.search(output)
    if start is None:
        return ""
    return " ".join(output[start.end() :].split())
