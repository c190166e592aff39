# One prefill worker and four tensor-parallel decode workers: 8 + 32 GPUs.
# An example of the layout: it has not been tuned, or run on a GB200.
name: dsv4-disagg-gb200-low-latency-mtp2
model:
  path: deepseek-v4-pro
  container: vllm/vllm-openai:v0.27.1
  precision: fp4
resources:
  gpu_type: gb200
  gpus_per_node: 4
  prefill_nodes: 2
  prefill_workers: 1
  decode_nodes: 8
  decode_workers: 4
infra:
  etcd_nats_dedicated_node: true
frontend:
  type: dynamo
backend:
  type: vllm
  vllm_config:
    prefill:
      served-model-name: deepseek-ai/DeepSeek-V4-Pro
      data-parallel-size: 8
      enable-expert-parallel: true
      max-model-len: 9472
      max-num-seqs: 16
      kv-cache-dtype: fp8
      speculative-config: '{"method":"mtp","num_speculative_tokens":2}'
    decode:
      served-model-name: deepseek-ai/DeepSeek-V4-Pro
      tensor-parallel-size: 8
      max-model-len: 9472
      max-num-seqs: 32
      kv-cache-dtype: fp8
      speculative-config: '{"method":"mtp","num_speculative_tokens":2}'
benchmark:
  type: sa-bench
  isl: 8192
  osl: 1024
  concurrencies: "16x32x64"
