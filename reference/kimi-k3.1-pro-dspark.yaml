format: 1
model: kimi-k3.1-pro
aliases: [kimik3.1]
method: dspark
head: Inferact/Kimi-K3.1-Pro-DSpark
sampler: probabilistic
verifier: block
thinking_on: {1: 1.86, 2: 2.56, 3: 3.08, 4: 3.46, 5: 3.81, 6: 4.00, 7: 4.16}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/43908757976
  workload: SPEED-Bench coding
  checkpoint: kimi-k3.1-pro
  engine: vllm
