"""`inject`, `strip` and `lookup`: read, decide, splice, read again, and write all files or none."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from synthaccept import files, values
from synthaccept.curves import loading as curvefiles
from synthaccept.curves import selection as curves
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import speculation
from synthaccept.errors import Place, Refusal
from synthaccept.files import Target, listed
from synthaccept.forcing.decision import Decision, EditedWorker, Request
from synthaccept.formats import detection as formats
from synthaccept.formats.document import Document
from synthaccept.model import Drafting, Variant
from synthaccept.text.yamltree import Tree
from synthaccept.values import Number


class Outcome(NamedTuple):
    """What a command did, or with `write=False` would do."""

    changes: list[EditedWorker]
    messages: list[str]
    """Lines that start with `warning:` or `note:`."""
    before: Mapping[str, str]
    after: Mapping[str, str]
    """Each file's text, by path."""

    def diff(self) -> str:
        import difflib

        lines = (
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for path, text in self.after.items()
            for line in difflib.unified_diff(self.before[path].splitlines(True), text.splitlines(True), path, path)
        )
        return "".join(lines)

    def as_json(self, diff: bool = False) -> dict[str, object]:
        return {"changes": [change._asdict() for change in self.changes], **({"diff": self.diff()} if diff else {})}

    def write(self) -> None:
        files.write({path: text for path, text in self.after.items() if text != self.before[path]}, self.before)


def inject(
    targets: Target | Iterable[Target],
    *,
    al: Number | None = None,
    framework: str | None = None,
    model: str | None = None,
    thinking: str = "on",
    reference: Target | None = None,
    force: bool = False,
    draft_length: int | None = None,
    write: bool = True,
) -> Outcome:
    """Force every speculating worker of each `FILE[:SELECTOR]`, to `al` or to its reference value."""
    wish = request(al, framework, model, thinking, reference, force)
    if draft_length is not None:
        wish = wish._replace(draft_length=values.draft_length(draft_length))
    return _edit(targets, wish, write)


def strip(targets: Target | Iterable[Target], *, write: bool = True) -> Outcome:
    """Remove every switch from each `FILE[:SELECTOR]`, and put back what `inject` overwrote."""
    return _edit(targets, None, write)


def lookup(
    model: str,
    draft_length: int,
    *,
    method: str | None = None,
    head: str | None = None,
    sampler: str | None = None,
    verifier: str | None = None,
    thinking: str = "on",
    reference: Target | None = None,
) -> float:
    """The reference acceptance length."""
    drafting = Drafting(method and method.lower(), head, sampler, verifier)
    k, mode = values.draft_length(draft_length), values.thinking_mode(thinking)
    found = curves.cells(curvefiles.load(reference), [model], drafting, k, mode)
    return float(curves.choose(found).length)


def request(
    al: Number | None, framework: str | None, model: str | None, thinking: str, reference: Target | None, force: bool
) -> Request:
    if framework:
        registry.find(framework)
    length = None if al is None else values.acceptance_length(al)
    return Request(curvefiles.load(reference), length, model, values.thinking_mode(thinking), framework, force)


def split(target: Target) -> tuple[str, str | None]:
    """A path and its selector, cut at the last colon as srtctl cuts them."""
    text = os.fspath(target)
    path, colon, selector = text.rpartition(":")
    return (path, selector) if colon and path and not os.path.exists(text) else (text, None)


def parse(text: str, path: str, framework: str | None = None) -> Document:
    document = formats.recognise(Tree(text, path), framework)
    if document is None:
        way_out = "for a server's command line, use `synthaccept exec`"
        raise Refusal("this is neither an srt-slurm recipe nor a Kubernetes manifest", Place(path, 1, 1), way_out)
    return document


def _edit(targets: Target | Iterable[Target], wish: Request | None, write: bool) -> Outcome:
    """Without a wish, it strips."""
    framework = wish.framework if wish else None
    settings: list[EditedWorker] = []
    messages: list[str] = []
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    first_names: dict[str, str] = {}
    for target in listed(targets):
        path, selector = split(target)
        path = first_names.setdefault(os.path.realpath(path), path)  # one file, named twice
        if path not in before:
            before[path] = after[path] = files.read(path)
        document = parse(after[path], path, framework)
        decision = _force(document, selector, wish) if wish else _strip(document, selector)
        after[path] = document.edited(decision.changes, decision.forced)
        edited = parse(after[path], path, framework)
        decision.confirm(document.variants, edited.variants)
        for cause, place in () if wish else edited.strays:
            raise Refusal(cause, place, "remove it by hand, and start the server through `synthaccept exec`")
        settings += decision.settings
        messages += decision.messages
    if not before:
        raise Refusal("no file was given")
    outcome = Outcome(settings, list(dict.fromkeys(messages)), before, after)
    if write:
        outcome.write()
    return outcome


def _force(document: Document, selector: str | None, wish: Request) -> Decision:
    if document.tree.file.lower().endswith(".json"):
        cause = "JSON cannot hold the comment that records an injection"
        raise Refusal(cause, Place(document.tree.file, 1, 1), "rename the file to end in .yaml, as JSON is YAML too")
    decision = Decision(document.records)
    for fault in document.faults:
        decision.object(fault, wish)
    decision.messages += [f"warning: {place}: {doubt}" for doubt, place in document.strays]
    selected = document.select(selector)
    for variant in selected:
        if wish.length is None and wish.draft_length is None and selector is None and _lacks_draft_length(variant):
            decision.messages.append(f"note: {document.tree.file}: skipped base, whose overrides set the draft length")
        elif not decision.force(variant, wish):
            decision.messages.append(f"note: {document.tree.file}: skipped {variant.name}, which does not speculate")
    if not decision.settings:
        workers = [worker for variant in selected for worker in variant.workers]
        doubts = "".join(f"{place}: {doubt}\n  " for variant in selected for doubt, place in variant.doubts)
        raise Refusal(
            "no worker speculates, so there is nothing to force",
            workers[-1].locate(("args",)) if workers else Place(document.tree.file, 1, 1),
            f"{doubts}turn speculative decoding on, or run this file without injection",
        )
    return decision


def _lacks_draft_length(variant: Variant) -> bool:
    found = (speculation(worker) for worker in variant.workers if worker.generates)
    return variant.partial and any(each and each.draft_length is None for each in found)


def _strip(document: Document, selector: str | None) -> Decision:
    decision = Decision(document.records)
    for variant in document.select(selector):
        decision.strip(variant)
        decision.messages += [f"warning: {place}: {doubt}" for doubt, place in variant.doubts]
    return decision
