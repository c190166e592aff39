format: 1
model: glm-5.2
aliases: [glm5.2]
method: mtp
verifier: standard
thinking_on: {1: 1.84, 2: 2.50, 3: 2.99, 4: 3.33, 5: 3.61, 6: 3.78, 7: 3.91, 8: 4.06}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28058352479
  workload: SPEED-Bench coding
  checkpoint: glm-5.2-fp8
  engine: vllm
