format: 1
model: muse-spark-open-816b-a42b
aliases: [musespark]
method: dflash
head: RadixArk/Muse-Spark-Open-DFlash2
verifier: standard
thinking_on: {1: 1.85, 2: 2.54, 3: 3.06, 4: 3.44, 5: 3.70, 6: 3.93, 7: 4.05}
source:
  credit: SemiAnalysis InferenceX, Apache-2.0
  run: https://github.com/SemiAnalysisAI/InferenceX/actions/runs/38808046215
  workload: SPEED-Bench coding
  checkpoint: muse-spark-open-816b-a42b-nvfp4
  engine: sglang
