# Real acceptance on the sweep's own prompts. It holds for workloads like that one.
format: 1
model: deepseek-v4-pro
method: mtp
verifier: block
thinking_on:
  2: 2.0
source:
  run: run
  date: '2026-12-25'
  engine: vllm
  isl: 1024
  osl: 256
  drafts:
    2: 10000
  jobs:
  - stored-k2-nosynthetic-00a3820c6a
