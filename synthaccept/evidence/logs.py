"""Reads a server's log in chunks, so that a log of any size takes little memory, and divides it into launches.

A launch ends where its server starts again. Lines of different pods or processes belong to different launches.
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from synthaccept.engine_api import registry
from synthaccept.engine_api.counts import Counts, ServerSetup
from synthaccept.engine_api.injector import Injector
from synthaccept.evidence.launches import LaunchParser
from synthaccept.evidence.reading import LOG, Reading

COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*m")
"""A terminal's escape sequence for a colour, which can stand in the middle of a line of statistics."""

COLLECTOR_PREFIX = (
    rb"\[[A-Za-z][\w.]{0,80}[/\d-][^\]\s]{0,200}\] ?"  # kubectl logs --prefix
    rb"|[a-z][a-z0-9]{0,80}-[a-z0-9.-]{1,200} [a-z][a-z0-9-]{0,80} "  # stern
    rb"|[A-Za-z][\w.-]{0,200} +\| "  # docker compose logs
    rb"| {0,8}\d{1,6}: "  # srun --label
    rb"|[A-Za-z./][\w./-]{0,200}\.(?:log|out):"  # grep, on several files
)
PROCESS_PREFIX = rb"\([\w.:-]{1,80} pid=\d[^)\n]{0,80}\)"  # vLLM and Ray
COLLECTOR_TIME = rb"\d{4}-\d\d-\d\dT[\d:.+Z-]{8,30} "

PREFIXED_LINE = re.compile(rb"\n(?!\[\d)(?:%s|(?:%s)?%s)" % (COLLECTOR_PREFIX, COLLECTOR_TIME, PROCESS_PREFIX))
WRITER = re.compile(rb"(%s|)(?:%s)?(%s|)" % (COLLECTOR_PREFIX, COLLECTOR_TIME, PROCESS_PREFIX))
"""Matches the start of any line, and captures the pod and the process that it names, which may be empty."""

PREFILL_POD = re.compile(rb"(?!.*(?:decode|agg)).*(?<!chunked.)(?<!chunked)prefill", re.IGNORECASE)
"""The name of a prefill worker's pod. A prefill worker may stay real in a forced job."""

MOST_LAUNCHES = 100
"""Beyond this many launches of one writer, those that look alike are added up, so that memory stays flat."""

Writer = tuple[bytes, ...]
"""The pod and the process that a line names."""

NO_WRITER: Writer = (b"", b"")


class _LoggedLaunch:
    """What one server has logged since it started."""

    def __init__(self, injector: Injector, writer: Writer) -> None:
        self.injector = injector
        self.writer = writer
        self.counts_by_rank: dict[str, Counts] = {}
        self.memory: dict[str, Any] = {}
        """What the injector carries from one chunk to the next."""

    @property
    def has_drafts(self) -> bool:
        return any(counts.drafts for counts in self.counts_by_rank.values())

    @property
    def says_anything(self) -> bool:
        return self.has_drafts or bool(_switches(self.counts_by_rank))

    @property
    def likeness(self) -> Hashable:
        """What ended launches that are added up have in common: their switch, and roughly their counts."""
        figures = set()
        for counts in self.counts_by_rank.values():
            if counts.drafts:
                figures.add((round(counts.mean, 1), *(round(count / counts.drafts, 1) for count in counts.positions)))
        return frozenset(_switches(self.counts_by_rank)), frozenset(figures)

    def add(self, counts_by_rank: Mapping[str, Counts]) -> None:
        for rank, counts in counts_by_rank.items():
            self.counts_by_rank[rank] = self.counts_by_rank.get(rank, Counts()).plus(counts)


def _switches(counts_by_rank: Mapping[str, Counts]) -> set[tuple[bool | None, float | None]]:
    """Return what some counts say about the switch."""
    return {(counts.forced, counts.asked) for counts in counts_by_rank.values() if counts.forced is not None}


class _History:
    """The launches of one writer, of which the last still runs."""

    def __init__(self, injector: Injector, writer: Writer) -> None:
        self.launches = [_LoggedLaunch(injector, writer)]
        self._first_by_likeness: dict[Hashable, _LoggedLaunch] = {}

    @property
    def current(self) -> _LoggedLaunch:
        return self.launches[-1]

    def start_again(self) -> None:
        ended = self.current
        alike = self._first_by_likeness.setdefault(ended.likeness, ended)
        if alike is not ended and len(self.launches) > MOST_LAUNCHES:
            alike.add(self.launches.pop().counts_by_rank)
        self.launches.append(_LoggedLaunch(ended.injector, ended.writer))


class LogReader:
    """Takes a log's lines as they come, and can give its readings at any time."""

    def __init__(self, name: str, setup: ServerSetup) -> None:
        self._name = name
        self._setup = setup
        self._launch_parser = LaunchParser(name, setup)
        self._launch_lines: list[Reading] = []
        self._histories: dict[tuple[Injector, Writer], _History] = {}

    def feed(self, lines: bytes) -> None:
        """Read some more whole lines."""
        if b"\x1b" in lines:  # this test is much faster than the pattern
            lines = COLOUR_CODE.sub(b"", lines)

        for injector in registry.every():
            markers = [marker for marker in injector.log_markers if _holds(lines, marker)]
            if not markers:
                continue

            start_markers = [marker for marker in markers if marker in injector.start_markers]
            lines_by_writer = {NO_WRITER: lines}
            if injector.start_markers:  # any other injector may need all lines, whoever wrote them
                lines_by_writer = _by_writer(lines, markers)
            for writer, own_lines in lines_by_writer.items():
                self._read(injector, writer, own_lines, start_markers)
        self._launch_lines += self._launch_parser.feed(lines)

    def _read(self, injector: Injector, writer: Writer, lines: bytes, start_markers: Sequence[bytes]) -> None:
        history = self._histories.setdefault((injector, writer), _History(injector, writer))
        starts = {start for start, _end in _marked_lines(lines, start_markers)}

        for begin, end in itertools.pairwise([*sorted({0, *starts}), len(lines)]):
            piece = lines[begin:end]
            if begin not in starts and not any(marker in piece for marker in injector.log_markers):
                continue
            if begin in starts and history.current.has_drafts:
                history.start_again()

            memory = history.current.memory
            counts_by_rank = injector.read_log_by_rank(piece, self._setup, memory)
            if len(_switches(counts_by_rank) | _switches(history.current.counts_by_rank)) > 1:
                history.start_again()  # the last launch ended before it verified a draft
                history.current.memory = memory
            history.current.add(counts_by_rank)

    def readings(self) -> list[Reading]:
        """Return a reading for each of srtctl's launch lines, and then one for each rank of each launch."""
        readings = list(self._launch_lines)
        launches_by_writer = []
        for (injector, (pod, _process)), history in self._histories.items():
            telling = [launch for launch in history.launches if launch.says_anything]
            if telling and PREFILL_POD.match(pod):
                name = f"{self._name} ({_writer_name(telling[0])})"
                readings.append(Reading(name, LOG, injector, Counts(), note="it was left out, as a prefill worker"))
            elif telling:
                launches_by_writer.append(telling)

        for launches in launches_by_writer:
            for number, launch in enumerate(launches, start=1):
                details = []
                if len(launches_by_writer) > 1:
                    details.append(_writer_name(launch))
                if len(launches) > 1:
                    details.append(f"launch {number}")
                readings += self._readings_of(launch, details)

        if not launches_by_writer:  # the verdict names the log all the same, and has advice for its engine
            for injector in dict.fromkeys(injector for injector, _writer in self._histories):
                readings.append(Reading(self._name, LOG, injector, Counts()))
        return readings

    def _readings_of(self, launch: _LoggedLaunch, details: Sequence[str]) -> Iterator[Reading]:
        name = self._name
        if details:
            name += f" ({', '.join(details)})"

        for rank, counts in launch.counts_by_rank.items():
            rank_name = name
            if len(launch.counts_by_rank) > 1:
                rank_name += f" {{{rank}}}"
            yield Reading(rank_name, LOG, launch.injector, counts, launch=name, rank=rank)


def _holds(lines: bytes, marker: bytes) -> bool:
    """Return whether a marker is among the lines. Most often they lack one of its bytes, which is quick to see."""
    return all(byte in lines for byte in marker) and marker in lines


def _writer_name(launch: _LoggedLaunch) -> str:
    words = [part.decode(errors="replace").strip("[]()|: ") for part in launch.writer if part]
    return " ".join(words) or launch.injector.title


def _by_writer(lines: bytes, markers: Sequence[bytes]) -> dict[Writer, bytes]:
    """Return the lines of each pod or process that wrote one of the markers. A sole writer gets all the lines.

    The first two ways are shortcuts, which are much faster than a look at the prefix of each line.
    """
    prefix = _prefix(lines, 0)
    if _starts_every_line(prefix, lines):
        return {prefix.groups(): lines}
    if prefix[1] and b" pid=" not in lines and (by_pod := _by_first_word(lines)):
        return by_pod

    marked_lines: dict[Writer, list[bytes]] = collections.defaultdict(list)
    for start, end in _marked_lines(lines, markers):
        marked_lines[_prefix(lines, start).groups()].append(lines[start:end])
    if len(marked_lines) == 1:
        return dict.fromkeys(marked_lines, lines)
    return {writer: b"".join(own_lines) for writer, own_lines in marked_lines.items()}


def _starts_every_line(prefix: re.Match[bytes], lines: bytes) -> bool:
    """Return whether all lines have the prefix of the first, which may be empty, and no more."""
    pod, process = prefix.groups()
    if not pod and not process:
        return not PREFIXED_LINE.search(lines)
    if not lines.startswith(prefix[0], lines.find(b"\n") + 1) or (not process and b" pid=" in lines):
        return False
    return lines.count(b"\n" + prefix[0]) == lines.count(b"\n", 0, -1)


def _by_first_word(lines: bytes) -> dict[Writer, bytes] | None:
    """Return the lines of each pod, or None unless every line ends and has the name of its pod as its first word."""
    *whole_lines, unfinished_line = lines.split(b"\n")
    by_first_word: dict[bytes, list[bytes]] = collections.defaultdict(list)
    for line in whole_lines:
        by_first_word[line.partition(b" ")[0]].append(line)

    by_pod = {}
    for first_word, own_lines in by_first_word.items():
        prefix = _prefix(own_lines[0], 0)
        if unfinished_line or not first_word or prefix[1].strip(b" |") != first_word:
            return None
        by_pod[prefix.groups()] = b"\n".join([*own_lines, b""])
    return by_pod


def _prefix(lines: bytes, start: int) -> re.Match[bytes]:
    return WRITER.match(lines, start)  # type: ignore[return-value]  # it matches an empty prefix too


def _marked_lines(lines: bytes, markers: Sequence[bytes]) -> list[tuple[int, int]]:
    """Return where each line that holds one of the markers starts and ends, in their order."""
    spans = []
    for marker in markers:
        end = 0
        while (found := lines.find(marker, end)) >= 0:
            end = lines.find(b"\n", found) + 1 or len(lines)
            spans.append((lines.rfind(b"\n", 0, found) + 1, end))
    return sorted(dict.fromkeys(spans))
