"""`--print-overrides`: the arguments with which `srtctl apply` forces or strips a recipe that stays as it is."""

from __future__ import annotations

from typing import NamedTuple

from synthaccept import files
from synthaccept.errors import Place, Refusal, advising
from synthaccept.forcing.decision import Decision
from synthaccept.forcing.edit import Task, decide_to_strip, heed_faults
from synthaccept.forcing.outcome import EditedWorker
from synthaccept.formats import accounting, detection, textfiles
from synthaccept.formats.srtslurm.recipe import Recipe
from synthaccept.formats.srtslurm.submission import Submission
from synthaccept.messages import as_lines, warning
from synthaccept.text.yamltree import Tree


class SrtctlArguments(NamedTuple):
    words: list[str]
    changes: list[EditedWorker]
    messages: list[str]


def arguments_for(target: str, task: Task) -> SrtctlArguments:
    """Return the words that carry out a task, if they are added to `srtctl apply -f TARGET`."""
    path, selector = files.split_selector(target)
    with advising(task.wording):
        request = task.request_for(path)
        recipe = _read_recipe(path)
        submission = Submission(recipe, selector)

        decision = Decision(submission)
        if request is None:
            decide_to_strip(decision, recipe, submission.variants)
        else:
            heed_faults(decision, recipe, request)
            task.forcer(decision, recipe, submission.variants, request)
        words = decision.apply().words

    # The arguments reach only the workers' own switches, so any other mention of one remains as the file has it.
    unclaimed = recipe.account()
    accounting.refuse_unread(unclaimed.unread)
    if request is not None:
        decision.messages += [warning(remark.text, remark.place) for remark in unclaimed.turning_off]
    return SrtctlArguments(words, decision.workers, as_lines(decision.messages))


def _read_recipe(path: str) -> Recipe:
    text = files.read(path)
    if not textfiles.is_searched_as_text(path):
        document = detection.recognise(Tree(text, path))
        if isinstance(document, Recipe):
            return document

    cause = "this is not an srt-slurm recipe, so srtctl takes no arguments for it"
    raise Refusal(cause, Place(path, 1, 1), "leave --print-overrides out")
