"""`check`: tells files apart, runs the rules over what they hold, and mends what has one right answer."""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from collections.abc import Iterable, Iterator

from synthaccept import files
from synthaccept.checking import catalogue as rules
from synthaccept.checking import subjects
from synthaccept.checking.findings import Finding, Findings
from synthaccept.checking.subjects import Hit, ItemFix, MasterCell, MasterKey, Unknown, WorkerFix
from synthaccept.curves import loading as curvefiles
from synthaccept.engine_api import registry
from synthaccept.engine_api.registry import injector_of
from synthaccept.errors import Place, Refusal
from synthaccept.files import Target, listed
from synthaccept.forcing import edit as injection
from synthaccept.forcing.decision import Decision
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import master
from synthaccept.model import Variant
from synthaccept.schemas import validation as schemas
from synthaccept.text import data, yamledit
from synthaccept.text.yamltree import Tree
from synthaccept.workspace.repository import Repository

Result = tuple[str, Hit | Unknown]


def check(paths: Target | Iterable[Target], *, reference: Target | None = None, fix: bool = False) -> Findings:
    """Check files and folders. With `fix`, the findings are those that remain."""
    names = list(_yaml_files(listed(paths)))
    run = _Run(names, reference)
    mended = run.mended() if fix else {}
    files.write(mended, {path: run.repository.tree(path).source for path in mended})
    return (_Run(names, reference) if mended else run).findings(list(mended))


def _yaml_files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        closed: list[OSError] = []
        for folder, inner, names in os.walk(path, onerror=closed.append):
            inner[:] = sorted(name for name in inner if name == ".github" or not name.startswith((".", "node_modules")))
            found = (name for name in sorted(names) if name.lower().endswith((".yaml", ".yml")))
            yield from (os.path.normpath(os.path.join(folder, name)) for name in found)
        yield from (error.filename for error in closed)  # reading it gives the finding


def _invalid(refusal: Refusal, path: str, rule: str = "invalid-config") -> Result:
    return rule, Hit(refusal.place or Place(path), "; ".join(filter(None, (refusal.cause, refusal.way_out))))


class _Run:
    def __init__(self, paths: list[str], reference: Target | None) -> None:
        self.repository = Repository(reference)
        self.paths = {self.repository.real(path): path for path in paths}
        self.recipes: set[str] = set()
        results: list[Result] = []
        trees = []
        for path in self.paths.values():
            self.repository.settings(path)  # a fault in these stops the run, since every finding depends on them
            try:
                trees.append(self.repository.tree(path))
            except Refusal as refusal:
                results.append(_invalid(refusal, path, "invalid-yaml"))
        for tree in trees:
            results += self._guarded(self._file(tree), tree)
        # pre-commit passes only the changed files, but a changed recipe can make a master cell wrong.
        for tree in self.repository.masters_near(self.paths.values()) if self.recipes else ():
            results += self._master(tree, only_recipes=True) if master.is_master(tree.data) else ()
        self.hits: dict[Finding, Hit] = {}
        self.unknown: dict[Unknown, None] = {}
        self._lines: dict[str, tuple[list[str], set[tuple[int, str]]]] = {}
        for rule, result in results:
            self._keep(rule, result)

    def _guarded(self, results: Iterator[Result], tree: Tree) -> Iterator[Result]:
        try:
            yield from results
        except Refusal as refusal:
            yield _invalid(refusal, tree.file)

    def _file(self, tree: Tree) -> Iterator[Result]:
        if document := self.repository.document(tree.file):
            self.recipes.add(self.repository.real(tree.file))
            yield from (_invalid(fault, tree.file) for fault in document.faults)
            yield from (("", Unknown(place, doubt)) for doubt, place in document.strays)
            for variant in document.variants:
                yield from self._guarded(self._variant(document, variant), tree)
        elif master.is_master(tree.data):
            for key in set(tree.duplicates).intersection(tree.root.children):
                yield "invalid-config", Hit(tree.place(key.start), f"a later {key.value} replaces this one; keep one")
            yield from self._master(tree, only_recipes=False)
        elif tree.several and any(map(master.is_master, tree.data)):
            raise tree.not_one_document()
        elif curvefiles.is_own(tree.data) or curvefiles.is_table(tree.data):
            list(curvefiles.read(tree))
        elif _is_plan(tree.data):
            yield from (_invalid(problem, tree.file) for problem in schemas.problems("plan", tree))

    def _variant(self, document: Document, variant: Variant) -> Iterator[Result]:
        yield from (("", Unknown(place, doubt)) for doubt, place in variant.doubts)
        for worker in variant.workers:
            try:
                registry.find(worker.engine)
            except Refusal as refusal:
                yield "", Unknown(worker.locate(("args",)), refusal.cause)
                return
            try:
                injector_of(worker).speculation(worker)
            except Refusal as refusal:
                unfilled = [("placeholder", hit) for hit in rules.engines.placeholders(worker)]
                if not unfilled and not variant.doubts:
                    raise
                yield from (*unfilled, ("", Unknown(refusal.place or Place(document.tree.file), refusal.cause)))
                return
        for subject in subjects.of_variant(document, variant, self.repository.settings(document.tree.file)):
            yield from rules.run(subject)

    def _master(self, tree: Tree, only_recipes: bool) -> Iterator[Result]:
        for key in (key for key in tree.data if isinstance(key, str)):
            cells = master.cells(tree.data, key)
            if not only_recipes:
                yield from self._guarded(rules.run(MasterKey(tree, key, cells, self.repository)), tree)
            for cell in cells:
                if not only_recipes or self._uses_checked_recipe(tree, cell):
                    yield from self._guarded(self._cell(tree, cell), tree)

    def _uses_checked_recipe(self, tree: Tree, cell: master.Cell) -> bool:
        found = (self.repository.find(tree, cell.item(name)) for name in (master.RECIPE, master.EVAL_RECIPE))
        return any(self.repository.real(recipe[0]) in self.recipes for recipe in found if recipe)

    def _cell(self, tree: Tree, cell: master.Cell) -> Iterator[Result]:
        try:
            launches = [self.repository.launch(tree, cell.item(name)) for name in (master.RECIPE, master.EVAL_RECIPE)]
            for subject in subjects.of_cell(MasterCell(tree, cell, *launches), self.repository.settings(tree.file)):
                yield from rules.run(subject)
        except Refusal as refusal:
            if refusal.place and refusal.place.file != tree.file:  # that file has the finding, when it is checked
                yield "", Unknown(tree.locate(cell.path), f"the cell's recipe cannot be read: {refusal.cause}")
            else:
                raise refusal.at(tree.locate(cell.path)) from refusal

    def _keep(self, rule: str, result: Hit | Unknown) -> None:
        if isinstance(result, Unknown):
            self.unknown[result] = None
            return
        file, line, column = result.place
        default = "warning" if result.mild else rules.RULES[rule][0]
        severity = self.repository.settings(file).severity.get(rule, default)
        if severity != "off" and (line, rule) not in self._source(file)[1]:
            finding = Finding(rule, severity, file, line or 1, column or 1, result.message)
            earlier = self.hits.get(finding)
            self.hits[finding] = result._replace(fixes=earlier.fixes + result.fixes) if earlier else result

    def _source(self, file: str) -> tuple[list[str], set[tuple[int, str]]]:
        if file not in self._lines:
            lines = []
            with contextlib.suppress(Refusal):
                lines = re.split(r"\r\n?|\n", files.read(file).removeprefix("\ufeff"))
            self._lines[file] = lines, set(_excused(lines))
        return self._lines[file]

    def findings(self, fixed: list[str]) -> Findings:
        found = sorted(self.hits, key=lambda finding: (finding.file, finding.line, finding.column, finding.rule))
        lines = {finding: "".join(self._source(finding.file)[0][finding.line - 1 : finding.line]) for finding in found}
        return Findings(found, [(place, reason) for place, reason in self.unknown], len(self.paths), lines, fixed)

    def mended(self) -> dict[str, str]:
        fixes: dict[str, list[WorkerFix | ItemFix]] = {}
        for finding, hit in self.hits.items():
            fixes.setdefault(finding.file, []).extend(hit.fixes)
        texts = {}
        for file in (file for file in fixes if fixes[file]):
            with contextlib.suppress(Refusal):  # the finding stays, for a person to mend
                texts[file] = self._mend(file, fixes[file])
        return texts

    def _mend(self, file: str, fixes: list[WorkerFix | ItemFix]) -> str:
        tree, document = self.repository.tree(file), self.repository.document(file)
        if not document:
            wanted = data.copied(tree.data)
            for path, text in (fix for fix in fixes if isinstance(fix, ItemFix)):
                data.put(wanted, path, text)
            return yamledit.rewrite(tree, wanted, {}).source
        decision = Decision(document.records)
        # One fix a worker: a mended value comes first, and the next run takes what remains.
        for label, own, cell in sorted((f for f in fixes if isinstance(f, WorkerFix)), key=lambda f: bool(f.cell)):
            decision.changes[label] = own
            if cell:
                decision.intent[label] = cell.length
            if cell and (record := decision.forced.get(label)):
                decision.forced[label] = record._replace(length=float(cell.length), source=str(cell))
        text = document.edited(decision.changes, decision.forced)
        decision.confirm(document.variants, injection.parse(text, file).variants)
        return text


def _is_plan(content: object) -> bool:
    """It names what to launch, and has a key that other tools' files have not, even if misspelt."""
    if not any(data.get(content, *path) for path in (["recipes", 0], ["master"], ["server", "command"])):
        return False
    axes = ("acceptance_lengths", "draft_lengths")
    named = any(difflib.get_close_matches(str(key), axes, 1, 0.8) for key in data.mapping_at(content))
    return named or isinstance(data.get(content, "format"), int)


def _excused(lines: list[str]) -> Iterator[tuple[int, str]]:
    """An ignore comment covers its line, or standing alone the next setting, with the rest of its string."""
    pending: set[str] = set()
    for head, line in enumerate(lines):
        if "synthaccept:" in line and (found := re.search(r"#\s*synthaccept:\s*ignore\[([^\]]*)\]", line)):
            pending.update(rule.strip() for rule in found[1].split(","))
        if pending and line.lstrip()[:1] not in ("", "#"):
            end, depth = head, len(line) - len(line.lstrip())
            string = re.search(r"""[:-] +[|>'"]""", line)
            while string and end + 1 < len(lines) and not lines[end + 1][: depth + 1].strip():
                end += 1
            yield from ((at + 1, rule) for at in range(head, end + 1) for rule in pending)
            pending = set()
