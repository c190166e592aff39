"""A launch script. Each distinct start of a server is a variant, named after the conditions that lead to it."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence

from synthaccept.engine_api import registry
from synthaccept.engine_api.injector import Injector
from synthaccept.errors import Place, Refusal
from synthaccept.formats import accounting, mentions, record
from synthaccept.formats.accounting import Accounting
from synthaccept.formats.document import Changes, Document, Records
from synthaccept.formats.record import InjectionRecord
from synthaccept.formats.scripts import (
    claims,
    edits,
    injector_calls,
    rewriting,
    statements,
    surroundings,
    variants,
    vocabulary,
)
from synthaccept.formats.scripts.paths import Reading, Start
from synthaccept.formats.scripts.rewriting import NotExact
from synthaccept.model import Remark, SettingKey, Variant, Worker
from synthaccept.shell.limits import NotFollowed
from synthaccept.shell.state import Variable
from synthaccept.shell.values import Origin, Text
from synthaccept.text import splice
from synthaccept.text.textfile import TextFile
from synthaccept.values import number

MODEL_IN_FILE_NAME = r"[a-z]+[\d.]*\d[a-z]*(?=[_-]|\.\w+$)"
"""Matches the start of a name such as `glm5.2_fp4_b200.sh`."""
BY_HAND = "the script"
"""The source in the record of a switch that was typed in."""


class Script(Document):
    def __init__(self, file: TextFile, framework: str | None = None, inputs: Mapping[str, str] | None = None) -> None:
        """`inputs` are the variables that the script's caller is known to give it."""
        self._reading = None
        try:
            statements = surroundings.parsed(file.source, file.file)
            variables = {name: Variable((Text.of(value),), is_exported=True) for name, value in (inputs or {}).items()}
            self._reading = Reading(statements, variables, surroundings.Checkout(file.file), framework)
            self.doubts = tuple(self._reading.doubts)
        except NotFollowed as refusal:
            self.doubts = (Remark(refusal.cause, refusal.place or Place(file.file, 1, 1)),)

        super().__init__(file, framework)
        self.has_inputs = bool(inputs)
        self.variants, self._starts = variants.of_starts(self._reading.starts if self._reading else [])
        self.variants = [self._with_model_of_file_name(variant) for variant in self.variants]
        if self._reading and self._reading.unknown_calls:
            self.unknown_commands = self.doubts

    def to_force(self, selector: str | None) -> list[Variant]:
        """Leave out the evaluation paths that run real, since they are to stay so."""
        selected = self.select(selector)
        kept = [each for each in selected if not each.accuracy or any(map(registry.switch_of, each.workers))]
        return kept or selected

    def can_mend(self, place: Place) -> bool:
        """A sourced file may serve other scripts too, and a cell's variables hide the script's other paths."""
        return place.file == self.file and not self.has_inputs

    def place_of_setting(self, variant: Variant, worker: Worker, key: SettingKey) -> Place:
        return self._starts[variant.label(worker)][0].server.place_of_setting(key)

    def is_forced_at_launch(self, variant: Variant) -> bool:
        return any(start.server.is_forced_at_launch for start in self._starts_of(variant))

    def launched_with(self, inputs: Mapping[str, str]) -> list[Variant] | None:
        """Return the variants that run with some inputs, or None if the script must be followed with them to know."""
        if self.doubts or any(variant.doubts for variant in self.variants):
            return None

        launched = []
        for variant in self.variants:
            fits = [start.answers.fit(inputs) for start in self._starts_of(variant)]
            if None in fits:
                return None
            if any(fits):
                launched.append(variant)
        return launched

    def ignored_exits(self) -> list[Place]:
        """Return where an injector is called whose failure would not stop the script."""
        try:
            return injector_calls.with_ignored_failure(self._reading) if self._reading else []
        except NotFollowed:
            return []

    def stranded_values(self) -> dict[Origin, str]:
        """Return the variables that hold a switch or a length, although the servers speculate and none is forced.

        Each is given by its assignment.
        """
        if self._reading is None or self.doubts or not self.runs_real(self.variants):
            return {}

        stranded = {}
        for trace in self._reading.traces:
            for name, variable in trace.assigned:
                text = " ".join(item.hint for item in variable.items)
                is_a_switch = any(each.may_force for each in mentions.in_text(f"{name}={text}", registry.every()))
                is_a_length = re.search(vocabulary.NAMES_A_LENGTH, name) and (number(text) or 0) > 1
                if (is_a_switch or is_a_length) and variable.origin and variable.origin.place.file == self.file:
                    stranded[variable.origin] = name
        return stranded

    def runs_real(self, some_variants: Sequence[Variant]) -> bool:
        """Return whether the throughput jobs among some variants speculate, and are surely not forced."""
        speculates = False
        for variant in some_variants:
            if variant.doubts or self.is_forced_at_launch(variant) or any(map(registry.switch_of, variant.workers)):
                return False
            if registry.verifying_workers(variant) and not variant.accuracy:
                speculates = True
        return speculates

    @functools.cached_property
    def records(self) -> Records:
        """A switch that was typed in has no record, but the evaluation path shows the real settings that it replaced."""
        return {**self._inferred_records, **super().records}

    def account(self, injectors: Sequence[Injector] | None = None) -> Accounting:
        read = list(claims.of_reading(self._reading, registry.every())) if self._reading else []
        total = Accounting([], [])
        for file in self._files():
            own = [claim for claim in read if claim.origin.place.file == file.file]
            spans = [
                accounting.Claim((), each.setting, splice.Span(each.origin.start, each.origin.end)) for each in own
            ]
            total = total.plus(accounting.of_text(file.source, file.file, spans))
        return total

    def sourced_files(self) -> list[str]:
        return [file.file for file in self._files()[1:]]

    def edited(self, changes: Changes, records: Records) -> Script:
        if self._reading is None:
            raise Refusal(self.doubts[0].text, self.doubts[0].place, "start the server through `synthaccept exec`")

        servers = {label: [start.server for start in starts] for label, starts in self._starts.items()}
        splices = edits.of_script(self.text_file, servers, changes, self._evaluation_flags())
        written = {label: each for label, each in records.items() if self._needs_record(label, each)}
        text = record.write(splice.apply(self.text_file.text, splices), written, marks={})

        edited = self._with_text(text)
        edits.refuse_unless_exact(self, edited, servers, changes)
        return edited if self.runs_real(self.variants) else edited._without_unused_lengths()

    def _with_text(self, text: str) -> Script:
        return Script(TextFile(self.text_file.bom + text, self.file), self.framework)

    def _without_unused_lengths(self) -> Script:
        """Remove the lengths that nothing reads any more, now that the switch is stripped."""
        text = self.text_file.text
        unused = []
        for origin, name in self.stranded_values().items():
            if len(re.findall(rf"\b{name}\b", text)) == len(re.findall(rf"\b{name}=[\d.\"']+(?!\S)", text)):
                unused.append(origin)
        if not unused:
            return self

        try:
            splices = rewriting.splices_in(self.text_file, statements.without_variables(unused))
        except NotExact:
            return self
        return self._with_text(splice.apply(text, splices))

    def _starts_of(self, variant: Variant) -> list[Start]:
        return [start for worker in variant.workers for start in self._starts[variant.label(worker)]]

    def _files(self) -> list[TextFile]:
        """Return the script's own file, and those that it sources."""
        files = {self.file: self.text_file}
        for trace in self._reading.traces if self._reading else []:
            for script in trace.sourced:
                if script.span.code.file:
                    files.setdefault(script.span.code.file.file, script.span.code.file)
        return list(files.values())

    def _evaluation_flags(self) -> list[str]:
        """Return the settings, such as `EVAL_ONLY=true`, that make the script an evaluation."""
        if self._reading is None or not any(start.is_evaluation_path for start in self._reading.starts):
            return []
        return self._reading.evaluation_flags

    @functools.cached_property
    def _inferred_records(self) -> dict[str, InjectionRecord]:
        real_settings: dict[object, dict[str, object]] = {}
        forced = {}
        for label, (start, *_) in self._starts.items():
            server = start.server
            try:
                switch = server.injector.switch(server.worker)
                if start.accuracy and not switch:
                    real_settings[variants.drafting_of(server)] = server.injector.overwritten(server.worker)
                elif switch and switch.length:
                    forced[label] = (float(switch.length), variants.drafting_of(server))
            except Refusal:  # a worker that cannot be read is reported as such
                continue

        records = {}
        for label, (length, drafting) in forced.items():
            if drafting in real_settings:
                records[label] = InjectionRecord(length, BY_HAND, real_settings[drafting])
        return records

    def _needs_record(self, label: str, injection: InjectionRecord) -> bool:
        """A new number in a switch that was typed in needs no comment, since nothing else has to be put back."""
        if label in self._written_records or injection.curve:
            return True
        starts = self._starts.get(label)
        return not starts or not registry.switch_of(starts[0].server.worker)

    def _with_model_of_file_name(self, variant: Variant) -> Variant:
        """Name the model after the file, as InferenceX does, unless the script has a name with a version in it."""
        prefix = re.match(MODEL_IN_FILE_NAME, os.path.basename(self.file).lower())
        if not prefix or any(re.search(r"\d[^/]*/*$", name) for name in variant.models):
            return variant
        return variant.also_called([prefix[0]])
