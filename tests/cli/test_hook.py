"""All that `hook` prints and writes."""

import pytest

AGENTIC = "IS_AGENTIC=1 SPEC_DECODING=mtp EVAL_ONLY=false MODEL_PREFIX=dsv4 THINKING_MODE=thinking_on"
COMMANDS = [
    "hook vllm.yaml",
    "hook vllm.yaml --json",
    "SYNTHETIC_ACCEPTANCE_LENGTH=2 hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook vllm.yaml dynamo-vllm",
    "SYNTHETIC_ACCEPTANCE=true SYNTHETIC_ACCEPTANCE_LENGTH=2.5 hook vllm.yaml --json",
    "SYNTHETIC_ACCEPTANCE=true MODEL_PREFIX=dsv4 THINKING_MODE=thinking_off hook unknown-model.yaml --diff",
    "SYNTHETIC_ACCEPTANCE=true NUM_SPEC_TOKENS=3 hook unknown-k.yaml",
    "EVAL_ONLY=true SYNTHETIC_ACCEPTANCE=what hook forced.yaml",
    "SYNTHETIC_ACCEPTANCE=2.27 hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true RUN_EVAL=true hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true NUM_SPEC_TOKENS=3 hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true NUM_SPEC_TOKENS=two hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true THINKING_MODE=deep hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true FRAMEWORK=trt hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true SYNTHETIC_ACCEPTANCE_LENGTH=3.5 hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true SYNTHETIC_ACCEPTANCE_LENGTH=many hook vllm.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook unknown-model.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook unknown-k.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook k-9.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook tie.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook swept-k.yaml",
    "SYNTHETIC_ACCEPTANCE=true hook accuracy.yaml",
    "hook vllm.yaml --print-overrides --json",
    "hook vllm.yaml --print-overrides --diff",
    "IS_AGENTIC= hook vllm.yaml --policy agentic",
    f"{AGENTIC} hook vllm.yaml --policy agentic --print-overrides",
    f"{AGENTIC} RUN_EVAL=true SYNTHETIC_ACCEPTANCE_LENGTH=2 hook vllm.yaml --policy agentic",
    f"{AGENTIC} IS_AGENTIC=0 hook forced.yaml --policy agentic",
    f"{AGENTIC} IS_AGENTIC=maybe hook forced.yaml --policy agentic",
    f"{AGENTIC} hook forced-adaptive.yaml --policy agentic",
    f"{AGENTIC} hook no-speculation.yaml --policy agentic",
    f"{AGENTIC} hook k-9.yaml --policy agentic",
    f"{AGENTIC} hook accuracy.yaml --policy agentic",
]


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_output(command, transcript, snapshot):
    assert transcript(command) == snapshot
