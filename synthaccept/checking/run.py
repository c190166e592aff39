"""`check`: finds the files, turns the rules' hits into findings, and mends or excuses them if asked to."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from synthaccept import files
from synthaccept.checking import both_inspections, excusing, search
from synthaccept.checking.exclusion import ExcludingRepository
from synthaccept.checking.findings import Finding, Hit
from synthaccept.checking.fixes import Fix, mended_text
from synthaccept.checking.output import Findings
from synthaccept.checking.rule import Rule, all_rules
from synthaccept.checking.rules import unread_switch
from synthaccept.curves.loading import References
from synthaccept.engine_api import registry
from synthaccept.errors import Refusal
from synthaccept.files import Target
from synthaccept.text import ignores
from synthaccept.text.lines import LINE_BREAK
from synthaccept.text.textfile import BOM

FIX_ROUNDS_BEFORE_EXCUSING = 2
"""A worker takes one fix in a round, and it may need two: one for its length, and one for its spelling."""


class CheckOutcome(NamedTuple):
    """The findings that remain, and what else the command has to say."""

    result: Findings
    excluded: list[str]
    """The named paths of which the settings leave nothing to check."""
    excused: list[Finding]
    """The findings that `add_ignores` wrote a comment for."""


def check(
    paths: Target | Iterable[Target],
    *,
    reference: References | None = None,
    fix: bool = False,
    add_ignores: bool = False,
) -> Findings:
    """Check files and folders, other than those that the settings exclude, and return the findings that remain.

    `fix` mends what has one right answer. After that, `add_ignores` writes an ignore comment for each finding that can
    take one.
    """
    return run_check(paths, reference=reference, fix=fix, add_ignores=add_ignores).result


def run_check(
    paths: Target | Iterable[Target], *, reference: References | None, fix: bool, add_ignores: bool
) -> CheckOutcome:
    """Do what `check` does, and also return what was excluded and excused."""
    registry.every()  # a plug-in that fails to load stops the run, and is not taken for a fault in a file
    named = files.listed(paths)
    checker = _Checker(named, reference)

    fixed: list[str] = []
    if fix:
        for _ in range(FIX_ROUNDS_BEFORE_EXCUSING if add_ignores else 1):
            written = checker.write_fixes()
            if written:
                fixed += [file for file in written if file not in fixed]
                checker = _Checker(named, reference)

    excused = checker.write_ignores() if add_ignores else []
    if excused:
        checker = _Checker(named, reference)
    return CheckOutcome(checker.result(fixed), checker.excluded, excused)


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
        self.text = ""
        with contextlib.suppress(Refusal):  # that it cannot be read may be the very finding
            self.text = files.read(path)
        self._lines = re.split(LINE_BREAK, self.text.removeprefix(BOM))
        self._excused = ignores.excused_rules(self._lines)

    def line(self, number: int) -> str:
        if number > len(self._lines):
            return ""
        return self._lines[number - 1]

    def excuses(self, rule: Rule, line_number: int) -> bool:
        names = self._excused.get(line_number, ())
        return rule.name in names or excusing.name_for_check_alone(rule.name) in names


class _Checker:
    """One reading of the files, with the findings and the fixes that it gives."""

    def __init__(self, named: list[str], reference: References | None) -> None:
        self._repository = ExcludingRepository(reference)
        self._sources: dict[str, _SourceFile] = {}
        self._fixes_by_finding: dict[Finding, list[Fix]] = {}

        paths, self.excluded = search.files_to_check(named, self._repository.excludes)
        by_real_path = {self._repository.real_path(path): path for path in paths}  # a file may be named twice
        self._file_count = len(by_real_path)
        inspections = both_inspections.inspect(self._repository, list(by_real_path.values()), set(named), reference)

        # An excluded file is still read where a checked one names it.
        doubts = dict.fromkeys(doubt for inspected in inspections for doubt in inspected.cannot_tell)
        self._cannot_tell = [doubt for doubt in doubts if not self._repository.excludes(doubt.place.file)]
        rules = {rule.name: rule for rule in all_rules()}
        for inspected in inspections:
            for rule_name, hit in inspected.hits:
                if not self._repository.excludes(hit.place.file):
                    self._add_finding(rules[rule_name], hit)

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

        originals = {file: self._repository.text_file(file).source for file in texts}
        files.write(texts, originals)
        return list(texts)

    def write_ignores(self) -> list[Finding]:
        """Write a comment for each finding that can take one, and return those findings."""
        # The repetitions need their comments too, since they show once the error on their line is excused.
        findings_by_real_path: dict[str, list[Finding]] = {}
        for finding in self._fixes_by_finding:
            findings_by_real_path.setdefault(self._repository.real_path(finding.file), []).append(finding)

        texts = {}
        excused = []
        for findings in findings_by_real_path.values():
            file = findings[0].file
            edit = excusing.with_comments(self._source(file).text, file, findings)
            if edit.excused:
                texts[file] = edit.text
                excused += edit.excused

        files.write(texts, originals={file: self._source(file).text for file in texts})
        return _without_repetitions(excused)

    def _add_finding(self, rule: Rule, hit: Hit) -> None:
        """Keep a hit, unless the settings turn its rule off or a comment excuses it."""
        file, line, column = hit.place
        default_severity = "warning" if hit.mild else rule.severity
        severity = self._repository.settings(file).severity.get(rule.name, default_severity)
        if severity == "off" or self._source(file).excuses(rule, line or 1):
            return

        # Variants that share a line give the same finding, each with the fixes for its own workers.
        finding = Finding(rule.name, severity, file, line or 1, column or 1, hit.message)
        self._fixes_by_finding.setdefault(finding, []).extend(hit.fixes)

    def _source(self, file: str) -> _SourceFile:
        if file not in self._sources:
            self._sources[file] = _SourceFile(file)
        return self._sources[file]
