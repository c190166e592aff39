"""`check`: finds the files, turns the rules' hits into findings, and mends what has one right answer."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable

from synthaccept import files
from synthaccept.checking import search
from synthaccept.checking.findings import Finding, Hit
from synthaccept.checking.fixes import Fix, mended_text
from synthaccept.checking.inspection import Inspection
from synthaccept.checking.output import Findings
from synthaccept.checking.rule import Rule
from synthaccept.checking.rules import unread_switch
from synthaccept.curves.loading import References
from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.files import Target
from synthaccept.text import ignores
from synthaccept.workspace.repository import Repository


def check(paths: Target | Iterable[Target], *, reference: References | None = None, fix: bool = False) -> Findings:
    """Check files and folders. With `fix`, mend what has one right answer, and return the findings that remain."""
    registry.every()  # a plug-in that fails to load stops the run, and is not taken for a fault in a file
    named = files.listed(paths)
    config_files = list(search.files_to_check(named))

    checker = _Checker(config_files, named, reference)
    fixed = checker.write_fixes() if fix else []
    if fixed:
        checker = _Checker(config_files, named, reference)
    return checker.result(fixed)


def _without_repetitions(findings: list[Finding]) -> list[Finding]:
    """Leave out each unread switch on whose line an error says more."""
    explained = set()
    for finding in findings:
        if finding.severity == "error" and finding.rule != unread_switch.RULE.name:
            explained.add((finding.file, finding.line))

    kept = []
    for finding in findings:
        if finding.rule != unread_switch.RULE.name or (finding.file, finding.line) not in explained:
            kept.append(finding)
    return kept


class _SourceFile:
    """The lines of a file that has a hit, and what its comments excuse."""

    def __init__(self, path: str) -> None:
        self._lines = []
        with contextlib.suppress(Refusal):  # that it cannot be read may be the very finding
            self._lines = re.split(r"\r\n?|\n", files.read(path).removeprefix("\ufeff"))
        self._excused = ignores.excused_rules(self._lines)

    def line(self, number: int) -> str:
        if number > len(self._lines):
            return ""
        return self._lines[number - 1]

    def excuses(self, rule: Rule, line_number: int) -> bool:
        return rule.name in self._excused.get(line_number, ())


class _Checker:
    """One reading of the files, with the findings and the fixes that it gives."""

    def __init__(self, paths: list[str], named: list[str], reference: References | None) -> None:
        self._repository = Repository(reference)
        self._sources: dict[str, _SourceFile] = {}
        self._fixes_by_finding: dict[Finding, list[Fix]] = {}

        by_real_path = {self._repository.real_path(path): path for path in paths}  # a file may be named twice
        self._file_count = len(by_real_path)
        inspection = Inspection(self._repository, list(by_real_path.values()), set(named))
        self._cannot_tell = list(dict.fromkeys(inspection.cannot_tell))
        for rule, hit in inspection.hits:
            self._add_finding(rule, hit)

    def result(self, fixed: list[str]) -> Findings:
        findings = _without_repetitions(list(self._fixes_by_finding))
        findings.sort(key=lambda finding: (finding.file, finding.line, finding.column, finding.rule))
        source_lines = {finding: self._source(finding.file).line(finding.line) for finding in findings}
        return Findings(findings, self._cannot_tell, self._file_count, source_lines, fixed)

    def write_fixes(self) -> list[str]:
        """Make the findings' fixes, and return the files that were written."""
        fixes_by_file: dict[str, list[Fix]] = {}
        for finding, fixes in self._fixes_by_finding.items():
            if fixes:
                fixes_by_file.setdefault(finding.file, []).extend(fixes)

        texts = {}
        for file, fixes in fixes_by_file.items():
            with contextlib.suppress(Refusal):  # the finding then stays, for a person to mend
                texts[file] = mended_text(self._repository, file, fixes)

        originals = {file: self._repository.tree(file).source for file in texts}
        files.write(texts, originals)
        return list(texts)

    def _add_finding(self, rule: Rule, hit: Hit) -> None:
        """Keep a hit, unless the settings turn its rule off or a comment excuses it."""
        file, line, column = hit.place
        default_severity = rule.severity
        if hit.mild and rule.severity == "error":
            default_severity = "warning"
        severity = self._repository.settings(file).severity.get(rule.name, default_severity)
        if severity == "off" or self._source(file).excuses(rule, line):
            return

        # Variants that share a line give the same finding, each with the fixes for its own workers.
        finding = Finding(rule.name, severity, file, line or 1, column or 1, hit.message)
        self._fixes_by_finding.setdefault(finding, []).extend(hit.fixes)

    def _source(self, file: str) -> _SourceFile:
        if file not in self._sources:
            self._sources[file] = _SourceFile(file)
        return self._sources[file]
