format: 1
model: glm-5.3
aliases: [glm5.3]
method: mtp
verifier: standard
thinking_on: {1: 1.84, 2: 2.49, 3: 2.94, 4: 3.28, 5: 3.48, 6: 3.70, 7: 3.74, 8: 3.87}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41127067850
  workload: SPEED-Bench coding
  checkpoint: glm-5.3-nvfp4
  engine: sglang
