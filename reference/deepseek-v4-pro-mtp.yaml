format: 1
model: deepseek-v4-pro
aliases: [dsv4, dsv4-pro]
method: mtp
verifier: standard
thinking_on: {1: 1.79, 2: 2.27, 3: 2.49, 4: 2.54, 5: 2.55, 6: 2.55, 7: 2.54, 8: 2.58}
thinking_off: {1: 1.92, 2: 2.61, 3: 2.97, 4: 3.00, 5: 3.10, 6: 3.16, 7: 3.00, 8: 3.11}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/27180633016
  workload: SPEED-Bench coding
  checkpoint: deepseek-v4-pro
  engine: vllm
