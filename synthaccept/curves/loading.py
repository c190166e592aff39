"""Reads curves: this project's files, InferenceX's two folder layouts, and bare tables."""

from __future__ import annotations

import functools
import importlib
import os
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import yaml

from synthaccept import files
from synthaccept.curves.selection import Curve, bare_name
from synthaccept.errors import Place, Refusal
from synthaccept.model import Drafting
from synthaccept.text.data import DataPath, get, list_at, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.values import number, thinking_mode, whole

MODES = ("thinking_on", "thinking_off")
METHODS = r"(?<![a-z\d])(mtp|eagle3|dspark|dflash)(?![a-z\d])"


def load(reference: str | os.PathLike[str] | None = None) -> tuple[Curve, ...]:
    """The curves in a file or folder, or else the bundled ones."""
    if reference is None:
        return bundled()
    path = os.fspath(reference)
    with files.refusing("read", path):
        paths = _listing(path) if os.path.isdir(path) else [path]
    identities = os.path.join(os.path.dirname(paths[0]) if paths else path, "identities.yaml")
    selects = Tree(files.read(identities), identities).data if os.path.exists(identities) else {}
    found = [curve for file in paths if file != identities for curve in read(Tree(files.read(file), file), selects)]
    if not found:
        raise Refusal("there is no curve here", Place(path), "see docs/curves.md for the shapes that are read")
    return tuple(found)


@functools.cache
def bundled() -> tuple[Curve, ...]:
    """The tests hold these against the schema, whose library is slow to import."""
    (folder, *_) = importlib.import_module("synthaccept.reference").__path__
    return tuple(_own(_stem(file), yaml.load(files.read(file), yaml.CBaseLoader)) for file in _listing(folder))


def is_own(content: Any) -> bool:
    """Also one with a slip in its keys, which the schema then names."""
    rows = (row for key, row in mapping_at(content).items() if re.fullmatch(r"(?i)thinking.o(n|ff)", str(key)))
    return any(isinstance(row, dict) for row in rows) and ("format" in content or "model" in content)


def is_table(content: Any) -> bool:
    return isinstance(content, dict) and any(get(table, mode) for table in content.values() for mode in MODES)


def read(tree: Tree, selects: Any = None) -> Iterator[Curve]:
    name = _stem(tree.file)
    for key in tree.duplicates:
        raise Refusal(f"the curve has {key.value} twice", tree.place(key.start), "remove one")
    if is_own(tree.data):
        from synthaccept.schemas import validation as schemas

        schemas.require("curve", tree)
        _cells(tree, ())
        yield _own(name, tree.data)
    elif isinstance(tree.data, dict):
        tables = [model for model, table in tree.data.items() if isinstance(table, dict | list)]
        tables = [model for model in tables if model != "collection"]
        for model in tables:
            aliases, drafting = _identity(name, str(model), get(selects, name))
            label = name if len(tables) == 1 else str(model)
            aliases = aliases if len(tables) == 1 else _known_aliases(str(model))  # the file's name fits only one
            yield Curve(label, bare_name(str(model)), aliases, drafting, _cells(tree, (model,)))


def _listing(folder: str) -> list[str]:
    names = (name for name in os.listdir(folder) if name.lower().endswith((".yaml", ".yml")) and name[0] != ".")
    return [os.path.join(folder, name) for name in sorted(names)]


def _stem(file: str) -> str:
    return os.path.splitext(os.path.basename(file))[0]


def _own(name: str, content: dict[str, Any]) -> Curve:
    drafting = Drafting(content["method"].lower(), *(content.get(trait) for trait in Drafting._fields[1:]))
    rows = {thinking_mode(mode): content[mode] for mode in MODES if mode in content}
    cells = {mode: {int(k): Decimal(str(length)) for k, length in row.items()} for mode, row in rows.items()}
    return Curve(name, content["model"], tuple(content.get("aliases", ())), drafting, cells)


def _cells(tree: Tree, path: DataPath) -> dict[str, dict[int, Decimal]]:
    """A table without thinking modes serves both. A cell or a row may be left empty."""
    table = get(tree.data, *path)
    modes = [key for key in mapping_at(table) if str(key).lower() in (*MODES, "on", "off", "true", "false")]
    rows = {thinking_mode(mode): (*path, mode) for mode in modes} or {"on": path, "off": path}
    cells: dict[str, dict[int, Decimal]] = {mode: {} for mode in rows}
    for mode, row in rows.items():
        for part in [(*row, at) for at in range(len(list_at(tree.data, *row)))] or [row]:
            entries = get(tree.data, *part)
            for key, value in entries.items() if isinstance(entries, dict) else [(None, entries)]:
                k, length = whole(key), number(value)
                if value is None:
                    continue
                if k in cells[mode]:
                    raise Refusal(f"the curve has {k} twice", tree.locate((*part, key)), "remove one")
                if not k or length is None or not 1 <= length <= k + 1:
                    cause = f"the cell {key}: {str(value)[:40]} is not a draft length k with a length from 1 to k + 1"
                    raise Refusal(cause, tree.locate((*part, key)), "mend or remove it")
                cells[mode][k] = length
    return {mode: row for mode, row in cells.items() if row}


def _known_aliases(model: str) -> tuple[str, ...]:
    return tuple(alias for curve in bundled() if bare_name(model) == curve.model for alias in curve.aliases)


def _identity(name: str, model: str, identity: Any) -> tuple[tuple[str, ...], Drafting]:
    """InferenceX says how a curve drafts in its file's name."""
    name = name.lower()
    aliases = [*_known_aliases(model), *map(str, list_at(identity, "select", "model_prefixes"))]
    if newer := re.fullmatch(r".+__(.+)__(.+)__(\w+)-(\w+)", name):
        method, head, sampler, verifier = newer.groups()
    elif older := re.search(METHODS, name):
        method, traits = older[1], name[older.end() :]
        head = f"{bare_name(model)}-{method}{'-gqa' * ('gqa' in traits)}" if method == "eagle3" else "native"
        sampler, verifier = (word if word in traits else "default" for word in ("probabilistic", "block"))
        aliases.append(name[: older.start()].strip("_-") or model)
    else:
        return tuple(aliases), Drafting()
    return tuple(aliases), Drafting(
        method,
        None if head == "native" else head,
        "greedy" if sampler == "default" else sampler,
        "standard" if verifier == "default" else verifier,
    )
