format: 1
model: qwen3.5-397b-a17b
aliases: [qwen3.5]
method: mtp
verifier: standard
thinking_on: {1: 1.93, 2: 2.73, 3: 3.39, 4: 3.97, 5: 4.41, 6: 4.80, 7: 5.04, 8: 5.21}
thinking_off: {1: 1.92, 2: 2.70, 3: 3.33, 4: 3.83, 5: 4.20, 6: 4.48, 7: 4.73, 8: 4.71}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/27317114007
  workload: SPEED-Bench coding
  checkpoint: qwen3.5-397b-a17b-nvfp4
  engine: vllm
