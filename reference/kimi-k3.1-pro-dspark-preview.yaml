format: 1
model: kimi-k3.1-pro
aliases: [kimik3.1]
method: dspark
head: Inferact/Kimi-K3.1-Pro-DSpark-preview
sampler: probabilistic
verifier: block
thinking_on: {1: 1.82, 2: 2.44, 3: 2.88, 4: 3.19, 5: 3.41, 6: 3.57, 7: 3.69, 8: 3.68}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/42120504891
  workload: SPEED-Bench coding
  checkpoint: kimi-k3.1-pro
  engine: vllm
