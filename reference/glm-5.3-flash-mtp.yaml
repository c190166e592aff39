format: 1
model: glm-5.3-flash
aliases: [glm5.3flash]
method: mtp
verifier: standard
thinking_on: {1: 1.86, 2: 2.52, 3: 3.00, 4: 3.35, 5: 3.60, 6: 3.79, 7: 3.93, 8: 3.99}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41288481245
  workload: SPEED-Bench coding
  checkpoint: glm-5.3-flash
  engine: vllm
