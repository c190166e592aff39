"""Inspects the scripts among some files, and the master cells that are launched by a script."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from synthaccept.checking import cannot_tell
from synthaccept.checking.cannot_tell import CannotTell
from synthaccept.checking.inspector import Inspector
from synthaccept.checking.subjects import (
    CheckedScript,
)
from synthaccept.errors import Refusal
from synthaccept.formats import textfiles
from synthaccept.formats.inferencex import master, scripts
from synthaccept.formats.inferencex.master import RECIPE, Cell
from synthaccept.formats.scripts import screening
from synthaccept.formats.scripts.script import Script
from synthaccept.model import Remark
from synthaccept.text.yamltree import Tree
from synthaccept.workspace.repository import Repository


class ScriptInspection(Inspector):
    expects_an_image = False  # a script runs in whatever image its caller has chosen

    def __init__(self, repository: Repository, paths: list[str]) -> None:
        super().__init__(repository)
        self._screen = screening.Screen()
        self._scripts: list[Script] = []
        self._launched: set[Hashable] = set()

        script_paths = [path for path in paths if textfiles.is_script(path)]
        for path in script_paths:
            with self._refusal_as_hit(path):
                self._inspect_file(path)
        self._account_for_scripts()

        for tree in repository.masters_among(set(paths).difference(script_paths)):
            for cell in _cells_without_recipes(tree):
                self._inspect_cell(cell)

        # pre-commit passes only the changed files, but a changed script can make a master cell wrong.
        for tree in repository.unread_masters_near(script.file for script in self._scripts):
            for cell in _cells_without_recipes(tree):
                if repository.real_path(scripts.find(cell) or "") in self._inspected:
                    self._inspect_cell(cell)

    def _inspect_file(self, path: str) -> None:
        if not self._is_worth_following(path):
            self.cannot_tell += [CannotTell(gap.place, gap.text) for gap in self._screen.signs(path).doubts]
            self._search_text(path)
            return

        script = self._repository.script(path)
        self._scripts.append(script)
        self._inspect_document(script)
        self._apply_rules(CheckedScript(script, script.variants, None))

    def _is_worth_following(self, path: str) -> bool:
        signs = self._screen.signs(path)
        if signs.may_force:
            return True
        return signs.drafting and screening.is_agentic(path, self._repository.text_file(path).text)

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

    def _inspect_cell(self, cell: Cell) -> None:
        path = scripts.find(cell)
        if path is None:
            cause = cannot_tell.AGENTIC_SCRIPT if cell.agentic else cannot_tell.FIXED_LENGTH_SCRIPT
            self.cannot_tell.append(cause.at(cell.place(), "the cell has no recipe, and its script is not found"))
        elif cell.agentic or not self._screen.signs(path).surely_runs_real:
            try:
                self._inspect_jobs(cell, path)
            except Refusal as refusal:
                reason = f"{path} cannot be followed for this cell: {refusal.cause}"
                self.cannot_tell.append(cannot_tell.SCRIPT_NOT_FOLLOWED.at(cell.place(), reason))

    def _inspect_jobs(self, cell: Cell, path: str) -> None:
        for script, variants in self._repository.cell_scripts(cell, path):
            if not variants or script.doubts or any(variant.doubts for variant in variants):
                reason = f"{path} cannot be followed all the way to its server"
                self.cannot_tell.append(cannot_tell.SCRIPT_NOT_FOLLOWED.at(cell.place(), reason))
            for variant in variants:
                launched = (script, variant.name, variant.models, variant.workers[0].image)
                if launched not in self._launched:  # most cells of a key differ in nothing that the rules look at
                    self._launched.add(launched)
                    self._inspect_variant(script, variant)
            self._apply_rules(CheckedScript(script, variants, cell))


def _cells_without_recipes(tree: Tree) -> Iterator[Cell]:
    for key in master.keys(tree):
        for cell in master.cells(tree, key):
            if cell.speculative and not cell.recipe_name(RECIPE):
                yield cell
