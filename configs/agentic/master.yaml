# A master config in InferenceX's current layout. Nothing here opts in, since the launcher forces agentic jobs itself.
dsv4-fp4-gb200-dynamo-vllm-agentic-mtp:
  model: deepseek-ai/DeepSeek-V4-Pro
  model-prefix: dsv4
  precision: fp4
  framework: dynamo-vllm
  image: vllm/vllm-openai:v0.27.1
  runner: cluster:gb200-nv
  multinode: true
  disagg: false
  srt-recipe-dir: dsv4
  scenarios:
    agentic-coding:
    - search-space:
      - spec-decoding: mtp
        kv-offloading: none
        conc-list: [1, 4, 16]
        srt-recipe: agg-gb200.yaml:override_tp8
        num-nodes: 2
        worker: {num-worker: 1, tp: 8, ep: 1, dp-attn: false}
      - spec-decoding: mtp
        kv-offloading: none
        conc-list: [64, 128]
        srt-recipe: agg-gb200.yaml:override_dep8
        num-nodes: 2
        worker: {num-worker: 1, tp: 8, ep: 8, dp-attn: true}
