"""Looking at a job's folder again and again while it runs."""

import io
import random
from pathlib import Path

import pytest
from engine_output import sglang_forced_lines, sglang_start, vllm_line, vllm_metrics
from support import save

from synthaccept import Counts, ServerSetup
from synthaccept.engine_api import registry
from synthaccept.evidence import verdicts
from synthaccept.evidence.claim import Claim
from synthaccept.evidence.reading import METRICS, Reading
from synthaccept.evidence.watching import FolderWatch

FORCED = [0, 7300, 2700, 0]
"""The steps that accepted 0, 1, 2 and 3 drafts, in a run that is forced to 2.27."""

LOG = Path("7/logs/n0_decode_w0.out")
RUNNING = Claim(2.27, running_requests=256)


@pytest.fixture
def watch():
    return FolderWatch(Path("7"), ServerSetup())


def drafts(watch):
    return sum(reading.counts.drafts for reading in watch.readings())


def append(text):
    LOG.parent.mkdir(parents=True, exist_ok=True)
    with LOG.open("a") as log:
        log.write(text)


def test_a_folder_that_does_not_exist_yet_has_no_readings(watch):
    assert watch.readings() == []


def test_a_line_counts_once_it_is_whole(watch):
    line = vllm_line(FORCED)

    append(line + line[:-70])
    assert drafts(watch) == 10_000
    append(line[-70:])
    assert drafts(watch) == 20_000


def test_each_byte_is_read_once_even_if_the_log_is_moved_aside(watch, monkeypatch):
    sizes = []

    class CountedFile(io.FileIO):
        def readinto(self, buffer):
            sizes.append(super().readinto(buffer))
            return sizes[-1]

    monkeypatch.setattr(io, "FileIO", CountedFile)
    text = vllm_line(FORCED) * 10
    for _ in range(5):
        append(text)
        drafts(watch)
    LOG.rename(f"{LOG}.1")
    append(text)

    assert drafts(watch) == 60 * 10_000
    assert sum(sizes) == 6 * len(text)


def test_a_log_that_is_written_anew_is_read_anew(watch):
    append(vllm_line(FORCED) * 3)
    drafts(watch)

    LOG.write_text(vllm_line(FORCED))

    assert drafts(watch) == 10_000


def test_a_scrape_that_is_replaced_is_read_again_and_a_half_written_result_is_left(watch):
    save(vllm_metrics([0, 73, 27]), "7/metrics-live.txt")
    save('{"spec_decode_num_dra', "7/result-c1.json")
    assert drafts(watch) == 100

    save(vllm_metrics(FORCED), "7/metrics-live.txt")

    assert drafts(watch) == 10_000


@pytest.mark.parametrize("steps", [[256, 0, 0, 0], [256, 374, 138, 0]], ids=["one step", "three steps"])
def test_the_placeholders_of_requests_that_have_just_begun_are_no_mismatch(watch, steps):
    append(vllm_line(steps))

    assert verdicts.judge(watch.readings(), RUNNING).verdict != "mismatch"


def test_an_honest_sglang_is_never_a_mismatch_at_any_line(watch):
    rng = random.Random(1)
    append(sglang_start())

    for _ in range(150):
        append(sglang_forced_lines(rng, 2.27, count=1, batch=rng.choice([1, 8, 64])))
        assert verdicts.judge(watch.readings(), RUNNING).verdict != "mismatch"


def is_ever_a_mismatch(rng, claim):
    """Look at one honest run each time that its steps have grown by a tenth, from 20 to about a million."""
    steps = 0
    long_steps = 0
    while steps < 1_000_000:
        more = max(steps // 10, 20)
        steps += more
        long_steps += round(rng.gauss(0.27 * more, (0.27 * 0.73 * more) ** 0.5))
        counts = Counts(steps, steps + long_steps, (steps, long_steps, 0), requests=1)
        if verdicts.judge([Reading("m", METRICS, registry.find("vllm"), counts)], claim).verdict == "mismatch":
            return True
    return False


def test_looking_again_and_again_stops_no_honest_run():
    rng = random.Random(1)

    assert not any(is_ever_a_mismatch(rng, RUNNING) for _ in range(300))
