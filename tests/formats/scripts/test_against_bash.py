"""The reader either agrees with real bash about what a server gets, or says that it cannot tell."""

import contextlib
import random
import time
from collections import Counter

import pytest
from formats.scripts.made_up_scripts import environments, mutated, script_and_library
from formats.scripts.real_bash import Bench, agrees, starts_with

import synthaccept
from synthaccept.errors import Refusal

SERVER = "sglang serve --model-path m --speculative-algorithm EAGLE --speculative-num-steps"
CONFIG = "speculative_config:\n  decoding_type: MTP\n  max_draft_len: {}\n"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def assert_agreement(starts, launches, case):
    for launch in launches:
        assert any(agrees(start, launch) for start in starts), case

    for start in starts:
        if not any("$(ask)" in condition for condition in start.conditions):  # it could have answered otherwise
            assert any(agrees(start, launch) for launch in launches), case


def test_made_up_scripts_are_read_as_bash_runs_them(bench):
    resolved = Counter()
    jobs = 0
    for seed in range(40):
        bench.write(*script_and_library(seed))
        alone = bench.read()
        for inputs in environments(seed):
            launches = bench.run(inputs)
            assert launches
            jobs += 1

            for way, script in {"alone": alone, "with inputs": bench.read(inputs)}.items():
                starts = starts_with(script, inputs)
                if starts is not None:
                    assert_agreement(starts, launches, (seed, way, inputs))
                    resolved[way] += 1

    assert resolved["alone"] > 0.75 * jobs
    assert resolved["with inputs"] > 0.85 * jobs


@pytest.mark.parametrize(
    "text",
    [
        f'start() {{ "$@"; }}\nstart {SERVER} 2',
        f"((CONC > 8)) && export SGLANG_SIMULATE_ACC_LEN\nSGLANG_SIMULATE_ACC_LEN=2\n{SERVER} 2",
        f"A=$(mktemp)\nB=$(mktemp)\necho '{CONFIG.format(2)}' > $A\necho '{CONFIG.format(3)}' > $B\n"
        "trtllm-serve m --extra_llm_api_options $A",
        f"F=options\necho 'max_batch_size: 1' > $F\necho '{CONFIG.format(2)}' >> $F\n"
        "trtllm-serve m --extra_llm_api_options $F",
    ],
)
def test_a_script_is_resolved(bench, text):
    inputs = {"CONC": "4"}
    bench.write(text)

    starts = starts_with(bench.read(), inputs)

    assert starts
    assert_agreement(starts, bench.run(inputs), text)


@pytest.mark.parametrize("statement", ["MORE=`ask`", "MORE=; read -r MORE", 'MORE="--seed 1\n$(ask)"'])
def test_flags_from_another_program_give_a_doubt(bench, statement):
    bench.write(f"{statement}\n{SERVER} 2 $MORE")

    assert starts_with(bench.read(), {}) is None


def test_a_test_of_eval_only_may_lie_in_a_library(bench):
    inputs = {"EVAL_ONLY": "true"}
    text = f'. "$(dirname "$0")/lib.sh"\nis_eval && export SGLANG_SIMULATE_ACC_LEN=2\n{SERVER} 2'
    bench.write(text, 'is_eval() { [ "$EVAL_ONLY" = true ]; }')

    assert_agreement(starts_with(bench.read(), inputs), bench.run(inputs), text)


def test_a_word_that_is_not_understood_gives_a_doubt_each_time(bench):
    bench.write(f'unset "${{!SGLANG_*}}"\n{SERVER} 2')

    assert bench.read().doubts
    assert bench.read().doubts


def test_a_caller_who_replaces_a_default_is_followed_anew(bench):
    bench.write(f'if [ -z "$K" ]; then K=3; fi\n{SERVER} $K')

    assert bench.read().launched_with({"K": "2"}) is None


def test_damaged_scripts_give_no_traceback_and_no_hang(bench):
    for seed in range(25):
        text, library = script_and_library(seed)
        bench.write(mutated(text, random.Random(seed)), library)
        start = time.process_time()

        with contextlib.suppress(Refusal):
            synthaccept.check(bench.script)
        with contextlib.suppress(Refusal):
            synthaccept.inject(bench.script, al=1.5, write=False)

        assert time.process_time() - start < 10, seed
