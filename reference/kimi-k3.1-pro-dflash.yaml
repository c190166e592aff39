format: 1
model: kimi-k3.1-pro
aliases: [kimik3.1]
method: dflash
head: RadixArk/Kimi-K3.1-Dflash2-Preview
verifier: block
thinking_on: {1: 1.83, 2: 2.45, 3: 2.90, 4: 3.25, 5: 3.43, 6: 3.57, 7: 3.68, 8: 3.81}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/41913266143
  workload: SPEED-Bench coding
  checkpoint: kimi-k3.1-pro
  engine: sglang
