format: 1
model: minimax-m3
aliases: [minimaxm3]
method: eagle3
head: Inferact/MiniMax-M3-EAGLE3-GQA
verifier: block
thinking_on: {1: 1.79, 2: 2.37, 3: 2.76, 4: 3.01, 5: 3.20, 6: 3.36, 7: 3.52, 8: 3.51}
thinking_off: {1: 1.83, 2: 2.44, 3: 2.93, 4: 3.25, 5: 3.55, 6: 3.66, 7: 3.78, 8: 3.89}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41121037354
  workload: SPEED-Bench coding
  checkpoint: minimax-m3
  engine: vllm
