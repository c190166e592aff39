format: 1
model: kimi-k3
aliases: [kimik3]
method: dspark
head: Inferact/Kimi-K3-DSpark
sampler: probabilistic
verifier: standard
thinking_on: {1: 1.86, 2: 2.48, 3: 2.96, 4: 3.24, 5: 3.53, 6: 3.69, 7: 3.84, 8: 3.98}
thinking_off: {1: 1.89, 2: 2.62, 3: 3.10, 4: 3.41, 5: 3.92, 6: 4.07, 7: 4.22, 8: 4.62}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41121033716
  workload: SPEED-Bench coding
  checkpoint: kimi-k3
  engine: vllm
