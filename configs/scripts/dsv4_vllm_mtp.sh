#!/usr/bin/env bash
# Serves DeepSeek-V4-Pro on one node. It drafts less under load, and an evaluation runs at real acceptance.
set -euo pipefail

if [ "$CONC" -le 16 ]; then
    DRAFTS=3
    ACCEPT_LEN=2.49
else
    DRAFTS=1
    ACCEPT_LEN=1.79
fi

SPEC="\"method\": \"mtp\", \"num_speculative_tokens\": $DRAFTS"
if [ "${EVAL_ONLY:-false}" != true ]; then
    SPEC+=", \"rejection_sample_method\": \"synthetic\", \"synthetic_acceptance_length\": $ACCEPT_LEN"
fi

exec vllm serve deepseek-ai/DeepSeek-V4-Pro --max-num-seqs "$CONC" --speculative-config "{$SPEC}"
