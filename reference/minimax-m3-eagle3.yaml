format: 1
model: minimax-m3
aliases: [minimaxm3]
method: eagle3
head: Inferact/MiniMax-M3-EAGLE3
verifier: standard
thinking_on: {1: 1.78, 2: 2.38, 3: 2.83, 4: 3.11, 5: 3.35, 6: 3.45, 7: 3.53, 8: 3.74}
thinking_off: {1: 1.84, 2: 2.52, 3: 2.93, 4: 3.41, 5: 3.59, 6: 3.57, 7: 3.85, 8: 4.06}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28061204145
  workload: SPEED-Bench coding
  checkpoint: minimax-m3
  engine: vllm
