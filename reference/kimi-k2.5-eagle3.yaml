format: 1
model: kimi-k2.5
aliases: [kimik2.5]
method: eagle3
head: lightseekorg/kimi-k2.5-eagle3-mla
verifier: standard
thinking_on: {1: 1.83, 2: 2.43, 3: 2.88, 4: 3.24, 5: 3.46, 6: 3.62, 7: 3.71, 8: 3.77}
thinking_off: {1: 1.80, 2: 2.33, 3: 2.75, 4: 3.06, 5: 3.25, 6: 3.43, 7: 3.46, 8: 3.51}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/28122195822
  workload: SPEED-Bench coding
  checkpoint: kimi-k2.5-nvfp4
  engine: vllm
