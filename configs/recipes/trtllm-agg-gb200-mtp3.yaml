# TensorRT-LLM with three MTP tokens, aggregated on 8 GPUs.
# An example of the layout: it has not been tuned, or run on a GB200.
name: dsv4-trtllm-agg-gb200-mtp3
model:
  path: deepseek-v4-pro
  container: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc24
  precision: fp4
resources:
  gpu_type: gb200
  gpus_per_node: 4
  agg_nodes: 2
  agg_workers: 1
frontend:
  type: dynamo
backend:
  type: trtllm
  aggregated_environment:
    TLLM_LOG_LEVEL: INFO
  trtllm_config:
    aggregated:
      tensor_parallel_size: 8
      max_batch_size: 32
      speculative_config:
        decoding_type: MTP
        max_draft_len: 3
benchmark:
  type: sa-bench
  isl: 8192
  osl: 1024
  concurrencies: "4x16x32"
