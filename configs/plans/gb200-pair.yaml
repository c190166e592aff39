# The four GB200 topologies at the key's own acceptance length, each beside its baseline: eight jobs.
# yaml-language-server: $schema=../../synthaccept/schemas/plan.json
format: 1
master: ../nvidia-master.yaml:dsv4-fp4-gb200-dynamo-vllm-mtp2
