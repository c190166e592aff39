"""What `check` found, and the formats that it is shown in."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from synthaccept.checking.catalogue import RULES
from synthaccept.errors import Place
from synthaccept.values import counted

SHOWN = 3
"""Warnings of one rule that the short text shows."""


class Finding(NamedTuple):
    rule: str
    severity: str
    file: str
    line: int
    column: int
    message: str


class Findings(NamedTuple):
    findings: list[Finding]
    cannot_tell: list[tuple[Place, str]]
    files: int
    source_lines: Mapping[Finding, str]
    fixed: list[str]

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def summary(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        kinds = [counted(counts[kind], kind) for kind in ("error", "warning", "note") if counts[kind] or kind != "note"]
        return f"{counted(self.files, 'file')} checked: {', '.join(kinds)}, cannot tell {len(self.cannot_tell)}"

    def as_text(self, verbose: bool) -> Iterator[str]:
        seen: Counter[tuple[str, str]] = Counter()
        for finding in sorted(self.findings, key=lambda finding: finding.severity == "error"):
            rule, severity, file, line, column, message = finding
            seen[severity, rule] += 1
            if verbose or severity == "error" or seen[severity, rule] <= SHOWN:
                source, left = self.source_lines.get(finding, ""), max(0, column - 60)
                yield _printable(f"{file}:{line}:{column}: {severity}[{rule}]: {message}")
                yield _printable(f"  {line:>5} | {source[left : left + 120]}")
                yield f"        | {' ' * (column - 1 - left)}^"
        for (severity, rule), count in seen.items():
            if count > SHOWN and severity != "error" and not verbose:
                yield f"{severity}[{rule}]: {count - SHOWN} more; --verbose shows all"
        first = {reason: place for place, reason in reversed(self.cannot_tell)}
        if verbose:
            yield from (_printable(f"{place}: cannot tell: {reason}") for place, reason in self.cannot_tell)
        for reason, count in Counter(reason for _, reason in self.cannot_tell).most_common(0 if verbose else None):
            yield _printable(f"cannot tell ({count}): {reason}; first at {first[reason]}")
        yield self.summary()

    def as_json(self) -> dict[str, Any]:
        return {
            "findings": [finding._asdict() for finding in self.findings],
            "cannot_tell": [place._asdict() | {"reason": reason} for place, reason in self.cannot_tell],
            "files": self.files,
            "fixed": self.fixed,
        }

    def as_github(self) -> Iterator[str]:
        for rule, severity, file, line, column, message in self.findings:
            path = _escaped(_relative(file)).replace(":", "%3A").replace(",", "%2C")
            level = "notice" if severity == "note" else severity
            yield f"::{level} file={path},line={line},col={column},title={rule}::{_escaped(message)}"
        if self.cannot_tell:
            yield f"::notice title=cannot tell::{self.summary()}"

    def as_sarif(self) -> dict[str, Any]:
        def located(file: str, line: int, column: int) -> list[dict[str, Any]]:
            region = {"startLine": line or 1, "startColumn": column or 1}
            uri = quote(os.fsencode(_relative(file)))
            return [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}]

        rules = [{"id": name, "shortDescription": {"text": summary}} for name, (_, summary) in RULES.items()]
        results = [
            {"ruleId": rule, "level": severity, "message": {"text": message}, "locations": located(file, line, column)}
            for rule, severity, file, line, column, message in self.findings
        ]
        unknown = [
            {"level": "note", "message": {"text": f"cannot tell: {reason}"}, "locations": located(*place)}
            for place, reason in self.cannot_tell
        ]
        run = {
            "tool": {"driver": {"name": "synthaccept", "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": unknown}],
            "results": results,
        }
        return {"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "runs": [run]}


def _relative(file: str) -> str:
    return file if os.path.relpath(file).startswith("..") else os.path.relpath(file)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)
