format: 1
model: kimi-k3
aliases: [kimik3]
method: dspark
head: Inferact/Kimi-K3-DSpark
sampler: greedy
verifier: standard
thinking_on: {1: 1.84, 2: 2.45, 3: 2.87, 4: 3.22, 5: 3.44, 6: 3.54, 7: 3.78, 8: 3.88}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/30304797750
  workload: SPEED-Bench coding
  checkpoint: kimi-k3
  engine: vllm
