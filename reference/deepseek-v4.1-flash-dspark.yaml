format: 1
model: deepseek-v4.1-flash
aliases: [dsv41flash]
method: dspark
sampler: probabilistic
verifier: block
thinking_on: {1: 1.81, 2: 2.43, 3: 2.90, 4: 3.26, 5: 3.51}
thinking_off: {1: 1.88, 2: 2.62, 3: 3.27, 4: 3.73, 5: 4.07}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/34493175056
  workload: SPEED-Bench coding
  checkpoint: deepseek-v4.1-flash
  engine: vllm
