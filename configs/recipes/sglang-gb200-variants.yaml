# Schema 2 (srt-slurm 2.x), with variants. Each gets the reference value of its own draft length.
# An example of the layout: it has not been tuned, or run on a GB200.
schema: 2
base:
  name: dsv4-sglang-gb200
  model:
    path: deepseek-v4-pro
    container: lmsysorg/sglang:v0.5.18
    precision: fp4
  resources:
    gpu_type: gb200
    gpus_per_node: 4
  engine: sglang
  roles:
    agg:
      nodes: 2
      workers: 1
      gpus: 8
      args:
        tp-size: 8
        speculative-algorithm: EAGLE
        speculative-num-steps: 2
        speculative-eagle-topk: 1
        speculative-num-draft-tokens: 3
  benchmark:
    type: sa-bench
    isl: 8192
    osl: 1024
    concurrencies: "4x16"
override_busy:
  benchmark:
    concurrencies: "64x128"
zip_override_drafts:
  roles:
    agg:
      args:
        speculative-num-steps: [1, 3]
        speculative-num-draft-tokens: [2, 4]
