format: 1
model: mimo-v2.6-flash-rl
aliases: [mimov2.6flash]
method: dflash
verifier: standard
thinking_on: {1: 1.84, 2: 2.51, 3: 2.97, 4: 3.35, 5: 3.76, 6: 3.86, 7: 4.08}
thinking_off: {1: 1.83, 2: 2.52, 3: 2.95, 4: 3.30, 5: 3.74, 6: 3.89, 7: 4.00}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41346734342
  workload: SPEED-Bench coding
  checkpoint: mimo-v2.6-flash-rl
  engine: vllm
