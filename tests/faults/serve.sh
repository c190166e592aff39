#!/bin/sh
export SGLANG_SIMULATE_ACC_LEN=2.5
checkpoint=${1:?give the checkpoint}
exec python3 -m sglang.launch_server --speculative-algorithm EAGLE --speculative-num-steps 2 --model-path "$checkpoint"
