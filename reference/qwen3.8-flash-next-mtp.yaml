format: 1
model: qwen3.8-flash-next
aliases: [qwen3.8next]
method: mtp
verifier: standard
thinking_on: {1: 1.65, 2: 2.06, 3: 2.32, 4: 2.47, 5: 2.59, 6: 2.66}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/33034290269
  workload: SPEED-Bench coding
  checkpoint: qwen3.8-flash-next-fp8
  engine: vllm
