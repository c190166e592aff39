format: 1
model: minimax-m3
aliases: [minimaxm3]
method: eagle3
head: Inferact/MiniMax-M3-EAGLE3-GQA
verifier: standard
fallback_for: [verifier]
thinking_on: {1: 1.79, 2: 2.39, 3: 2.78, 4: 3.02, 5: 3.21, 6: 3.30, 7: 3.52, 8: 3.51}
thinking_off: {1: 1.83, 2: 2.46, 3: 2.97, 4: 3.29, 5: 3.72, 6: 3.76, 7: 3.75, 8: 3.93}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/29784780049
  workload: SPEED-Bench coding
  checkpoint: minimax-m3
  engine: vllm
