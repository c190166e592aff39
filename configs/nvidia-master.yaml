# A master config in InferenceX's layout. `synthaccept pair` adds the opt-in and keeps the -nosynthetic twin.
dsv4-fp4-gb200-dynamo-vllm-mtp2:
  model: deepseek-ai/DeepSeek-V4-Pro
  model-prefix: dsv4
  precision: fp4
  framework: dynamo-vllm
  image: vllm/vllm-openai:v0.27.1
  runner: gb200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [1]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 1
          dp-attn: false
          additional-settings:
          - "SYNTHETIC_ACCEPTANCE=true"
          - "SYNTHETIC_ACCEPTANCE_LENGTH=2.27"
          - "CONFIG_FILE=recipes/agg-gb200-low-latency-mtp2.yaml"
        decode:
          num-worker: 0
          tp: 8
          ep: 1
          dp-attn: false
      - conc-list: [16, 32, 64]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "SYNTHETIC_ACCEPTANCE=true"
          - "SYNTHETIC_ACCEPTANCE_LENGTH=2.27"
          - "CONFIG_FILE=recipes/disagg-gb200-low-latency-mtp2.yaml"
        decode:
          num-worker: 4
          tp: 8
          ep: 1
          dp-attn: false
      - conc-list: [128, 256, 512, 1024]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "SYNTHETIC_ACCEPTANCE=true"
          - "SYNTHETIC_ACCEPTANCE_LENGTH=2.27"
          - "CONFIG_FILE=recipes/disagg-gb200-mid-curve-mtp2.yaml"
        decode:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
      - conc-list: [1024]
        spec-decoding: mtp
        prefill:
          num-worker: 2
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "SYNTHETIC_ACCEPTANCE=true"
          - "SYNTHETIC_ACCEPTANCE_LENGTH=2.27"
          - "CONFIG_FILE=recipes/disagg-gb200-high-throughput-mtp2.yaml"
        decode:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true

dsv4-fp4-gb200-dynamo-vllm-mtp2-nosynthetic:
  model: deepseek-ai/DeepSeek-V4-Pro
  model-prefix: dsv4
  precision: fp4
  framework: dynamo-vllm
  image: vllm/vllm-openai:v0.27.1
  runner: gb200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [1]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 1
          dp-attn: false
          additional-settings:
          - "CONFIG_FILE=recipes/agg-gb200-low-latency-mtp2.yaml"
        decode:
          num-worker: 0
          tp: 8
          ep: 1
          dp-attn: false
      - conc-list: [16, 32, 64]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "CONFIG_FILE=recipes/disagg-gb200-low-latency-mtp2.yaml"
        decode:
          num-worker: 4
          tp: 8
          ep: 1
          dp-attn: false
      - conc-list: [128, 256, 512, 1024]
        spec-decoding: mtp
        prefill:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "CONFIG_FILE=recipes/disagg-gb200-mid-curve-mtp2.yaml"
        decode:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
      - conc-list: [1024]
        spec-decoding: mtp
        prefill:
          num-worker: 2
          tp: 8
          ep: 8
          dp-attn: true
          additional-settings:
          - "CONFIG_FILE=recipes/disagg-gb200-high-throughput-mtp2.yaml"
        decode:
          num-worker: 1
          tp: 8
          ep: 8
          dp-attn: true
