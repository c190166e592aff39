"""`inject` and `strip`: edit each file in memory, and then write all of them or none."""

from __future__ import annotations

import os
from collections.abc import Iterable

from synthaccept import files
from synthaccept.engine_api.registry import verifying_workers
from synthaccept.errors import Place, Refusal, Remedy, Wording, advising
from synthaccept.files import Target
from synthaccept.forcing.decision import Decision
from synthaccept.forcing.outcome import EditedWorker, Outcome
from synthaccept.forcing.request import Request, make_request
from synthaccept.formats import detection
from synthaccept.formats.document import Document
from synthaccept.messages import Message, as_lines, note, warning
from synthaccept.model import ARGUMENTS, Variant
from synthaccept.text.yamltree import Tree
from synthaccept.values import DEFAULT_THINKING, Number

INJECT_WORDING: Wording = {
    Remedy.NAME_MODEL: "name the model with --model",
    Remedy.GIVE_CURVE: "give a curve with --reference",
    Remedy.GIVE_LENGTH: "give the value with --al",
    Remedy.GIVE_ONE_LENGTH: "give one value with --al",
    Remedy.LEAVE_LENGTH_OUT: "leave --al out to use it",
    Remedy.MEND_FRAMEWORK: "mend --framework, or leave it out",
    Remedy.FORCE: "pass --force",
}


@advising(INJECT_WORDING)
def inject(
    targets: Target | Iterable[Target],
    *,
    al: Number | None = None,
    framework: str | None = None,
    model: str | None = None,
    thinking: str = DEFAULT_THINKING,
    reference: Target | None = None,
    force: bool = False,
    draft_length: int | None = None,
    write: bool = True,
) -> Outcome:
    """Force every speculating worker of each `FILE[:SELECTOR]`, to `al` or to its reference value."""
    request = make_request(
        al=al,
        framework=framework,
        model=model,
        thinking=thinking,
        reference=reference,
        force=force,
        draft_length=draft_length,
    )
    outcome = edit_in_memory(targets, request)
    if write:
        outcome.write()
    return outcome


def strip(targets: Target | Iterable[Target], *, write: bool = True) -> Outcome:
    """Remove every switch from each `FILE[:SELECTOR]`, and put back what `inject` overwrote."""
    outcome = edit_in_memory(targets, request=None)
    if write:
        outcome.write()
    return outcome


def edit_in_memory(targets: Target | Iterable[Target], request: Request | None) -> Outcome:
    """Inject into each target, or strip it if there is no request. Nothing is written."""
    workers: list[EditedWorker] = []
    messages: list[Message] = []
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    first_names: dict[str, str] = {}

    for target in files.listed(targets):
        path, selector = files.split_selector(target)
        # One file may be named twice, with two selectors. The second edit then builds on the first.
        path = first_names.setdefault(os.path.realpath(path), path)
        if path not in before:
            before[path] = after[path] = files.read(path)

        if request is None:
            decision = _decide_to_strip(_parse(after[path], path), selector)
            edited = decision.apply()
            _refuse_unread_switches(edited)
        else:
            decision = _decide_to_force(_parse(after[path], path, request.framework), selector, request)
            edited = decision.apply()

        after[path] = edited.tree.source
        workers += decision.workers
        messages += decision.messages

    if not before:
        raise Refusal("no file was given")
    return Outcome(workers, as_lines(messages), before, after)


def _parse(text: str, path: str, framework: str | None = None) -> Document:
    document = detection.recognise(Tree(text, path), framework)
    if document is None:
        way_out = "for a server's command line, use `synthaccept exec`"
        raise Refusal("this is neither an srt-slurm recipe nor a Kubernetes manifest", Place(path, 1, 1), way_out)
    return document


def _decide_to_force(document: Document, selector: str | None, request: Request) -> Decision[Document]:
    file = document.tree.file
    if file.lower().endswith(".json"):
        cause = "JSON cannot hold the comment that records an injection"
        raise Refusal(cause, Place(file, 1, 1), "rename the file to end in .yaml, as JSON is YAML too")

    decision = Decision(document)
    for fault in document.faults:
        decision.refuse_unless_forced(fault, request)
    for switch in document.unread_switches:
        decision.messages.append(warning(switch.text, switch.place))

    selected = document.select(selector)
    needs_own_k = request.length is None and request.draft_length is None
    for variant in selected:
        if needs_own_k and selector is None and _is_base_without_k(variant):
            decision.messages.append(note("skipped base, whose overrides set the draft length", Place(file)))
            continue
        speculates = decision.force(variant, request)
        if not speculates:
            decision.messages.append(note(f"skipped {variant.name}, which does not speculate", Place(file)))

    if not decision.workers:
        raise _nothing_to_force(file, selected)
    return decision


def _is_base_without_k(variant: Variant) -> bool:
    if not variant.is_base:
        return False
    return any(speculating.draft_length is None for speculating in verifying_workers(variant))


def _nothing_to_force(file: str, variants: list[Variant]) -> Refusal:
    """Return the refusal. It points at the last worker, and lists what could not be resolved."""
    place = Place(file, 1, 1)
    lines = []
    for variant in variants:
        if variant.workers:
            place = variant.workers[-1].locate(ARGUMENTS)
        lines += [f"{doubt.place}: {doubt.text}" for doubt in variant.doubts]

    lines.append("turn speculative decoding on, or run this file without injection")
    return Refusal("no worker speculates, so there is nothing to force", place, "\n  ".join(lines))


def _decide_to_strip(document: Document, selector: str | None) -> Decision[Document]:
    decision = Decision(document)
    for variant in document.select(selector):
        decision.strip(variant)
        decision.messages += [warning(doubt.text, doubt.place) for doubt in variant.doubts]
    return decision


def _refuse_unread_switches(stripped: Document) -> None:
    if stripped.unread_switches:
        switch = stripped.unread_switches[0]
        raise Refusal(switch.text, switch.place, "remove it by hand, and start the server through `synthaccept exec`")
