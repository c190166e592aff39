format: 1
model: deepseek-v4-pro-0813
aliases: [dsv4, dsv4dspark, dsv4dsparkprob, deepseek-v4-pro-dspark]
method: dspark
sampler: probabilistic
verifier: standard
thinking_on: {1: 1.84, 2: 2.51, 3: 3.01, 4: 3.36, 5: 3.61, 6: 3.77, 7: 3.73, 8: 3.47}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/31742838308
  workload: SPEED-Bench coding
  checkpoint: deepseek-v4-pro-0813
  engine: vllm
