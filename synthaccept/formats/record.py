"""The comment at the top of an injected file: what was forced, from which source, and what `strip` must put back.

    # synthaccept: forced {"workers": ["prefill", "decode"], "al": 2.5, "source": "--al"}
    # synthaccept: added {"path": ["backend", "decode_environment"]}

A `forced` line holds the record of some workers. Each other line holds a mark, which names a place where the edit had
to change the form of the YAML. In both kinds of line, `was` holds what the edit overwrote.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from synthaccept.errors import Refusal
from synthaccept.text import splice
from synthaccept.text.splice import Splice
from synthaccept.text.textfile import TextFile
from synthaccept.text.yamlmarks import Marks
from synthaccept.text.yamlstyle import Layout

PREFIX = "# synthaccept: "
FORCED = "forced"

LINE_START = r"(?:^|(?<=\r))"
"""Matches at the start of a line. YAML also ends a line with a lone carriage return, which `^` does not know."""
COMMENT_LINE = (
    rf"{LINE_START}(?P<indent>[ \t]*){PREFIX}"
    r"(?P<kind>forced|added|wrapped|replaced|zipped) (?P<fields>[^\r\n]*)(?:\r\n?|\n|\Z)"
)
"""Matches one line of the comment, with its line break."""
CONTENT_LINE = rf"{LINE_START}[ \t]*[^#\s]"
"""Matches the start of a line that is neither blank nor a comment."""


class InjectionRecord(NamedTuple):
    """The record of one forced worker."""

    length: float
    source: str
    """Where the acceptance length came from."""
    overwritten: dict[str, Any] | None
    """The real settings that the switch replaced. They are unknown, and so None, if it was first forced by hand."""
    curve: str | None = None
    """The curve that the user named, if any."""


def read(file: TextFile) -> tuple[dict[str, InjectionRecord], Marks]:
    """Return what a file's comment holds: the record of each worker by its label, and the marks."""
    records: dict[str, InjectionRecord] = {}
    marks: Marks = {}
    for line in _comment_lines(file.text):
        try:
            fields = json.loads(line["fields"])
            if line["kind"] == FORCED:
                records |= dict.fromkeys(fields["workers"], _as_record(fields))
            else:
                marks[line["kind"], tuple(fields["path"])] = str(fields.get("was", ""))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            way_out = "restore the line, or delete it and put back by hand any setting that it recorded"
            raise Refusal("synthaccept's comment is damaged", file.place(line.start()), way_out) from error
    return records, marks


def write(text: str, records: dict[str, InjectionRecord], marks: Marks) -> str:
    """Return the text with a new comment in place of any earlier one. It follows the file's own opening comments."""
    lines = _record_lines(records)
    if records:  # a file with no forced worker has nothing left to undo
        lines += _mark_lines(marks)
    newline = Layout(text).newline
    comment = "".join(line + newline for line in lines)

    removals = [Splice(line.start(), line.end()) for line in _comment_lines(text)]
    text = splice.apply(text, removals)
    start = _content_start(text)
    return text[:start] + comment + text[start:]


def _content_start(text: str) -> int:
    """Return the offset at which the file's opening comments end."""
    content = re.search(CONTENT_LINE, text, re.MULTILINE)
    if content is None:
        return len(text)
    return content.start()


def _comment_lines(text: str) -> list[re.Match[str]]:
    if PREFIX not in text:
        return []

    content_start = _content_start(text)
    lines = []
    for line in re.finditer(COMMENT_LINE, text, re.MULTILINE):
        # Below the opening comments, an indented line may be part of a string.
        if line.start() < content_start or not line["indent"]:
            lines.append(line)
    return lines


def _as_record(fields: Any) -> InjectionRecord:
    overwritten = fields.get("was", {})
    if overwritten is not None:
        overwritten = dict(overwritten)
    return InjectionRecord(
        float(fields["al"]), str(fields["source"]), overwritten, str(fields.get("curve", "")) or None
    )


def _record_lines(records: dict[str, InjectionRecord]) -> list[str]:
    """Return the `forced` lines. Workers whose records are the same share a line."""
    labels_by_json: dict[str, list[str]] = {}
    for label, record in records.items():
        fields: dict[str, Any] = {"al": record.length, "source": record.source}
        if record.curve:
            fields["curve"] = record.curve
        if record.overwritten != {}:
            fields["was"] = record.overwritten
        labels_by_json.setdefault(json.dumps(fields, default=str), []).append(label)

    lines = []
    for fields_json, labels in labels_by_json.items():
        lines.append(_line(FORCED, {"workers": labels, **json.loads(fields_json)}))
    return lines


def _mark_lines(marks: Marks) -> list[str]:
    lines = []
    for (kind, path), old_text in marks.items():
        fields: dict[str, Any] = {"path": path}
        if old_text:
            fields["was"] = old_text
        lines.append(_line(kind, fields))
    return lines


def _line(kind: str, fields: dict[str, Any]) -> str:
    return f"{PREFIX}{kind} {json.dumps(fields, default=str)}"
