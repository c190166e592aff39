# ../agg-gb200-low-latency-mtp2.yaml, in the schema of srtctl 2.
# An example of the layout: it has not been tuned, or run on a GB200.
schema: 2
name: dsv4-agg-gb200-low-latency-mtp2
model:
  path: deepseek-v4-pro
  container: vllm/vllm-openai:v0.27.1
  precision: fp4
resources:
  gpu_type: gb200
  gpus_per_node: 4
frontend:
  type: dynamo
engine: vllm
roles:
  agg:
    nodes: 2
    workers: 1
    gpus: 8
    args:
      served-model-name: deepseek-ai/DeepSeek-V4-Pro
      tensor-parallel-size: 8
      max-model-len: 9472
      max-num-seqs: 4
      kv-cache-dtype: fp8
      speculative-config: '{"method":"mtp","num_speculative_tokens":2}'
benchmark:
  type: sa-bench
  isl: 8192
  osl: 1024
  concurrencies: "1"
