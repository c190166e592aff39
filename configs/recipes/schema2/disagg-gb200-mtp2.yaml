# The three ../disagg-gb200-*.yaml recipes, in the schema of srtctl 2.
# An example of the layout: it has not been tuned, or run on a GB200.
schema: 2
base:
  name: dsv4-disagg-gb200-mtp2
  model:
    path: deepseek-v4-pro
    container: vllm/vllm-openai:v0.27.1
    precision: fp4
  resources:
    gpu_type: gb200
    gpus_per_node: 4
  services:
    - {name: etcd, type: etcd, placement: {node: dedicated}}
    - {name: nats, type: nats, placement: {node: dedicated}}
  frontend:
    type: dynamo
  engine: vllm
  roles:
    prefill:
      nodes: 2
      workers: 1
      gpus: 8
      args:
        served-model-name: deepseek-ai/DeepSeek-V4-Pro
        data-parallel-size: 8
        enable-expert-parallel: true
        max-model-len: 9472
        max-num-seqs: 16
        kv-cache-dtype: fp8
        speculative-config: '{"method":"mtp","num_speculative_tokens":2}'
    decode:
      nodes: 2
      workers: 1
      gpus: 8
      args:
        served-model-name: deepseek-ai/DeepSeek-V4-Pro
        max-model-len: 9472
        kv-cache-dtype: fp8
        speculative-config: '{"method":"mtp","num_speculative_tokens":2}'
  benchmark:
    type: sa-bench
    isl: 8192
    osl: 1024

# One prefill worker and four tensor-parallel decode workers: 8 + 32 GPUs.
override_low_latency:
  name: dsv4-disagg-gb200-low-latency-mtp2
  roles:
    decode:
      nodes: 8
      workers: 4
      args:
        tensor-parallel-size: 8
        max-num-seqs: 32
  benchmark:
    concurrencies: "16x32x64"

# One prefill and one decode worker, both expert-parallel: 8 + 8 GPUs.
override_mid_curve:
  name: dsv4-disagg-gb200-mid-curve-mtp2
  roles:
    decode:
      args:
        data-parallel-size: 8
        enable-expert-parallel: true
        max-num-seqs: 256
  benchmark:
    concurrencies: "128x256x512x1024"

# Two prefill workers feed one expert-parallel decode worker: 16 + 8 GPUs.
override_throughput:
  name: dsv4-disagg-gb200-high-throughput-mtp2
  roles:
    prefill:
      nodes: 4
      workers: 2
    decode:
      args:
        data-parallel-size: 8
        enable-expert-parallel: true
        max-num-seqs: 256
  benchmark:
    concurrencies: "1024"
