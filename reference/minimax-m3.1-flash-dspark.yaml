format: 1
model: minimax-m3.1-flash
aliases: [minimaxm31flash]
method: dspark
sampler: probabilistic
verifier: block
thinking_on: {1: 1.82, 2: 2.44, 3: 2.88, 4: 3.19, 5: 3.46, 6: 3.81, 7: 4.04}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/39895397914
  workload: SPEED-Bench coding
  checkpoint: minimax-m3.1-flash
  engine: vllm
