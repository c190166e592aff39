format: 1
model: kimi-k3
aliases: [kimik3]
method: dspark
head: Inferact/Kimi-K3-DSpark
sampler: probabilistic
verifier: block
fallback_for: [verifier]
thinking_on: {1: 1.85, 2: 2.51, 3: 3.00, 4: 3.36, 5: 3.62, 6: 3.75, 7: 3.84, 8: 4.00}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/30316471205
  workload: SPEED-Bench coding
  checkpoint: kimi-k3
  engine: vllm
