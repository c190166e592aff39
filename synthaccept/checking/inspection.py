"""Tells files apart, and shows each part of them to the rules."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Iterator
from typing import Any

from synthaccept import files
from synthaccept.checking import cannot_tell, search, subjects
from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.findings import Hit
from synthaccept.checking.rule import Rule, apply_rules
from synthaccept.checking.rules import invalid_config, invalid_yaml, placeholder, unread_switch
from synthaccept.checking.subjects import (
    CheckedCell,
    CheckedDocument,
    CheckedKey,
    CheckedScript,
    CheckedVariant,
    ForcedWorker,
)
from synthaccept.curves import loading
from synthaccept.engine_api import registry
from synthaccept.errors import Place, Refusal
from synthaccept.formats import accounting, mentions, textfiles
from synthaccept.formats.document import Document
from synthaccept.formats.inferencex import changelog, master, scripts
from synthaccept.formats.inferencex.master import EVAL_RECIPE, RECIPE, Cell
from synthaccept.formats.scripts import screening
from synthaccept.formats.scripts.script import Script
from synthaccept.model import ARGUMENTS, IMAGE, Remark, Variant, Worker
from synthaccept.schemas import validation
from synthaccept.text.data import get, mapping_at
from synthaccept.text.yamltree import Tree
from synthaccept.workspace.repository import Repository

PLAN_AXES = ("acceptance_lengths", "draft_lengths")


class Inspection:
    """One pass over some files. It gathers every hit, before the settings and ignore comments have their say."""

    def __init__(self, repository: Repository, paths: list[str], named: set[str]) -> None:
        """`named` holds the paths that the user gave, as opposed to those that were found in a folder."""
        self.hits: list[tuple[Rule, Hit]] = []
        self.cannot_tell: list[CannotTell] = []
        self._repository = repository
        self._named = named
        self._real_paths = {repository.real_path(path) for path in paths}
        self._inspected_recipes: set[str] = set()
        self._screen = screening.Screen()
        self._scripts: list[Script] = []

        for tree in self._parse(paths):
            with self._refusal_as_hit(tree.file):
                self._inspect_file(tree)
        self._account_for_scripts()

        # pre-commit passes only the changed files, but a changed recipe or script can make a master cell wrong.
        if self._inspected_recipes:
            for tree in repository.unread_masters_near(paths):
                self._inspect_cells_of_inspected_recipes(tree)

    def _parse(self, paths: list[str]) -> list[Tree]:
        """Return the files that are YAML. Scripts are inspected at once, and any other file is only searched."""
        trees = []
        for path in paths:
            self._repository.settings(path)  # a fault in these stops the run, since every finding depends on them
            is_stray_json = textfiles.is_json(path) and path not in self._named
            if textfiles.is_script(path) and self._is_worth_following(path):
                with self._refusal_as_hit(path):
                    self._inspect_script(self._repository.script(path))
                continue
            if textfiles.is_script(path):
                self.cannot_tell += [CannotTell(gap.place, gap.text) for gap in self._screen.signs(path).doubts]
            if textfiles.is_searched_as_text(path) or (is_stray_json and not self._may_hold_a_switch(path)):
                self._search_text(path)
                continue

            try:
                trees.append(self._repository.tree(path))
            except Refusal as refusal:
                self._inspect_unparsed(path, refusal, is_stray_json)
        return trees

    def _inspect_unparsed(self, path: str, refusal: Refusal, is_stray_json: bool) -> None:
        text = ""
        with contextlib.suppress(Refusal):  # that it cannot be read may be the very refusal
            text = files.read(path)

        if textfiles.is_template(text):
            self.cannot_tell.append(cannot_tell.TEMPLATE.at(Place(path, 1, 1), cannot_tell.TEMPLATE.text))
        elif not is_stray_json:  # other tools' JSON may have comments
            self.hits.append((invalid_yaml.RULE, Hit.from_refusal(refusal, Place(path))))
        self._add_unread(accounting.of_text(text, path).unread)

    def _is_worth_following(self, path: str) -> bool:
        signs = self._screen.signs(path)
        if signs.may_force:
            return True
        return signs.drafting and screening.is_agentic(path, self._repository.text_file(path).text)

    def _inspect_script(self, script: Script) -> None:
        self._scripts.append(script)
        self._inspect_document(script)
        self._apply_rules(CheckedScript(script, script.variants, None))

    def _account_for_scripts(self) -> None:
        """Report the switches that no script reads. One in a library is read if any script that sources it does so."""
        verdicts_by_file: dict[str, list[dict[int, Remark]]] = {}  # each script's unread switches there, by line
        for script in self._scripts:
            unread = script.account().unread
            for file in [script.text_file, *script.sourced_files()]:
                by_line = {switch.place.line: switch for switch in unread if switch.place.file == file.file}
                verdicts_by_file.setdefault(self._repository.real_path(file.file), []).append(by_line)

        for first, *others in verdicts_by_file.values():
            self._add_unread([first[line] for line in sorted(set(first).intersection(*others))])

    def _may_hold_a_switch(self, path: str) -> bool:
        try:
            return mentions.may_be_in(files.read(path), registry.every())
        except Refusal:  # searching it will say why
            return False

    def _search_text(self, path: str) -> None:
        try:
            self._add_unread(accounting.of_files([path]).unread)
        except Refusal as refusal:
            self.cannot_tell.append(CannotTell(refusal.place or Place(path), refusal.cause))

    def _add_unread(self, unread: list[Remark]) -> None:
        for switch in unread:
            self.hits.append((unread_switch.RULE, Hit(switch.place, f"{switch.text}, so it is not checked")))
            self.cannot_tell.append(cannot_tell.UNREAD_SWITCH.at(switch.place, switch.text))

    def _inspect_file(self, tree: Tree) -> None:
        try:
            document = self._repository.document(tree.file)
        except Refusal:
            self._add_unread(accounting.of_tree(tree, registry.every()).unread)
            raise
        if document:
            for switch in document.account().unread:
                # A file that it takes in, and that is checked by itself, is better judged there.
                is_own = switch.place.file == document.file
                if is_own or self._repository.real_path(switch.place.file) not in self._real_paths:
                    self._add_unread([switch])
            self._inspect_document(document)
            return

        is_result = textfiles.is_json(tree.file) and search.is_result(tree.file)
        if not is_result and not changelog.is_changelog(tree.data):
            self._add_unread(accounting.of_tree(tree, registry.every()).unread)

        if master.is_master(tree.data):
            self._inspect_master(tree)
        elif tree.is_stream and any(master.is_master(content) for content in tree.data):
            raise tree.not_one_document()
        elif loading.is_curve_file(tree.data):
            loading.read(tree)  # which refuses a faulty curve
        elif _is_plan(tree.data):
            for problem in validation.problems("plan", tree):
                self._add_invalid(problem, tree.file)

    def _inspect_document(self, document: Document) -> None:
        self._inspected_recipes.add(self._repository.real_path(document.file))
        for fault in document.faults:
            self._add_invalid(fault, document.file)
        self.cannot_tell += [CannotTell(doubt.place, doubt.text) for doubt in document.doubts]

        for variant in document.variants:
            with self._refusal_as_hit(document.file):
                self._inspect_variant(document, variant)
        with contextlib.suppress(Refusal):  # the variant that causes one has had its hit
            self._apply_rules(CheckedDocument(document, self._repository))

    def _inspect_variant(self, document: Document, variant: Variant) -> None:
        for doubt in variant.doubts:
            self.cannot_tell.append(CannotTell(doubt.place, doubt.text))
        for worker in variant.workers:
            if not self._can_read(variant, worker):
                return

        workers = subjects.checked_workers(document, variant)
        self._apply_rules(CheckedVariant(variant, workers))
        for checked in workers:
            self._apply_rules(checked)
        for forced in subjects.forced_by_switch(workers, self._repository.settings(document.file)):
            self._inspect_forced(forced)

    def _can_read(self, variant: Variant, worker: Worker) -> bool:
        """Return whether an injector can read the worker. If not, note why, or refuse if the file is surely wrong."""
        try:
            injector = registry.find(worker.engine)
        except Refusal as refusal:
            self.cannot_tell.append(cannot_tell.UNKNOWN_ENGINE.at(worker.locate(ARGUMENTS), refusal.cause))
            return False

        try:
            injector.speculation(worker)
        except Refusal as refusal:
            # A value that is filled in later, or that lies outside the file, may be all that is wrong.
            unfilled = placeholder.unfilled_values(worker)
            if not unfilled and not variant.doubts:
                raise
            self.hits += [(placeholder.RULE, hit) for hit in unfilled]
            self.cannot_tell.append(CannotTell(refusal.place or worker.locate(ARGUMENTS), refusal.cause))
            return False
        return True

    def _inspect_forced(self, forced: ForcedWorker) -> None:
        for limit in forced.limits():
            # A script runs in whatever image its caller has chosen. A cell says which that is.
            has_no_image = limit.key == IMAGE and not forced.checked.worker.image
            if limit.effect == "unknown" and not (has_no_image and isinstance(forced.checked.document, Script)):
                cause = cannot_tell.UNKNOWN_RELEASE if limit.key == IMAGE else cannot_tell.UNRESOLVED
                self.cannot_tell.append(cause.at(forced.checked.worker.locate(limit.key), limit.message))
        self._apply_rules(forced)

    def _inspect_master(self, tree: Tree) -> None:
        for key_node in set(tree.duplicates).intersection(tree.root.children):
            hit = Hit(tree.place(key_node.start), f"a later {key_node.value} replaces this one; keep one")
            self.hits.append((invalid_config.RULE, hit))

        for key in _keys(tree):
            cells = master.cells(tree, key)
            with self._refusal_as_hit(tree.file):
                self._apply_rules(CheckedKey(tree, key, cells, self._repository))
            for cell in cells:
                self._inspect_cell(cell)

    def _inspect_cells_of_inspected_recipes(self, tree: Tree) -> None:
        for key in _keys(tree):
            for cell in master.cells(tree, key):
                if any(self._repository.real_path(file) in self._inspected_recipes for file in self._files_of(cell)):
                    self._inspect_cell(cell)

    def _files_of(self, cell: Cell) -> list[str]:
        """Return a cell's recipes, or else its script."""
        targets = [self._repository.recipe_target(cell, kind) for kind in (RECIPE, EVAL_RECIPE)]
        script = None if cell.recipe_name(RECIPE) or not self._scripts else scripts.find(cell)
        return [script] if script else [target.file for target in targets if target]

    def _inspect_cell(self, cell: Cell) -> None:
        try:
            launched = self._repository.cell_recipe(cell, RECIPE)
            evaluation = self._repository.cell_recipe(cell, EVAL_RECIPE)
            subject = CheckedCell(cell, launched, evaluation, self._repository.launcher_forces(cell, launched))
            self._apply_rules(subject)
            if launched is None and cell.speculative:
                self._inspect_cell_without_recipe(cell)
            for forced in subjects.forced_in_cell(subject, self._repository.settings(cell.tree.file)):
                self._inspect_forced(forced)
        except Refusal as refusal:
            if not refusal.place or refusal.place.file == cell.tree.file:
                self._add_invalid(refusal.at(cell.place()), cell.tree.file)
            elif cell.speculative or cell.opted_in:  # the recipe gets the finding, when it is checked
                reason = f"the cell's recipe cannot be read: {refusal.cause}"
                self.cannot_tell.append(cannot_tell.RECIPE_UNREADABLE.at(cell.place(), reason))

    def _inspect_cell_without_recipe(self, cell: Cell) -> None:
        path = None if cell.recipe_name(RECIPE) else scripts.find(cell)
        if path is None:
            self.cannot_tell.append(_without_recipe(cell))
            return
        if not cell.agentic and self._screen.signs(path).surely_runs_real:
            return

        for script, variants in self._repository.cell_scripts(cell, path):
            if not variants or script.doubts or any(variant.doubts for variant in variants):
                reason = f"{path} cannot be followed all the way to its server"
                self.cannot_tell.append(cannot_tell.SCRIPT_NOT_FOLLOWED.at(cell.place(), reason))
            for variant in variants:
                self._inspect_variant(script, variant)
            self._apply_rules(CheckedScript(script, variants, cell))

    def _apply_rules(self, subject: object) -> None:
        for rule, result in apply_rules(subject):
            if isinstance(result, Hit):
                self.hits.append((rule, result))
            else:
                self.cannot_tell.append(result)

    @contextlib.contextmanager
    def _refusal_as_hit(self, file: str) -> Iterator[None]:
        """Turn a refusal into a hit, so that one part which cannot be resolved does not hide the others."""
        try:
            yield
        except Refusal as refusal:
            self._add_invalid(refusal, file)

    def _add_invalid(self, refusal: Refusal, file: str) -> None:
        self.hits.append((invalid_config.RULE, Hit.from_refusal(refusal, Place(file))))


def _without_recipe(cell: Cell) -> CannotTell:
    if cell.recipe_name(RECIPE):
        return cannot_tell.RECIPE_NOT_FOUND.at(cell.place(RECIPE), "the cell's recipe is not checked in")
    cause = cannot_tell.AGENTIC_SCRIPT if cell.agentic else cannot_tell.FIXED_LENGTH_SCRIPT
    return cause.at(cell.place(), "the cell has no recipe, and its script is not found")


def _keys(master_config: Tree) -> list[str]:
    return [key for key in master_config.data if isinstance(key, str)]


def _is_plan(content: Any) -> bool:
    """Return whether data names what to launch, and has a key that other tools' files lack, even if misspelt."""
    names_a_source = get(content, "recipes", 0) or get(content, "master") or get(content, "server", "command")
    if not names_a_source:
        return False
    if isinstance(get(content, "format"), int):
        return True
    return any(difflib.get_close_matches(str(key), PLAN_AXES, cutoff=0.8) for key in mapping_at(content))
