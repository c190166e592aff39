# SGLang with three MTP tokens, aggregated on 8 GPUs.
# An example of the layout: it has not been tuned, or run on a GB200.
name: dsv4-sglang-agg-gb200-mtp3
model:
  path: deepseek-v4-pro
  container: lmsysorg/sglang:v0.5.18
  precision: fp4
resources:
  gpu_type: gb200
  gpus_per_node: 4
  agg_nodes: 2
  agg_workers: 1
frontend:
  type: dynamo
backend:
  type: sglang
  sglang_config:
    aggregated:
      served-model-name: deepseek-ai/DeepSeek-V4-Pro
      tp-size: 8
      speculative-algorithm: EAGLE
      speculative-num-steps: 3
      speculative-eagle-topk: 1
      speculative-num-draft-tokens: 4
benchmark:
  type: sa-bench
  isl: 8192
  osl: 1024
  concurrencies: "4x16x32"
