# An agentic key at its reference value: a job for each concurrency, each beside its baseline. It needs srtctl 2.
# yaml-language-server: $schema=../../synthaccept/schemas/plan.json
format: 1
master: ../agentic/master.yaml:dsv4-fp4-gb200-dynamo-vllm-agentic-mtp
# The benchmark lies in an InferenceX checkout. Name that here, or export the variable before `sweep run`:
# env:
#   INFMAX_WORKSPACE: /shared/InferenceX/inferencex-e2e
