# A fragment: the master config gives it its model, its image and its load.
# An example of the layout: it has not been tuned, or run on a GB200.
schema: 2
base:
  name: dsv4-agg-gb200-agentic
  resources:
    gpu_type: gb200
    gpus_per_node: 4
  slurm:
    time_limit: "4:00:00"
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
        kv-cache-dtype: fp8
        enable-prefix-caching: true
        speculative-config: '{"method":"mtp","num_speculative_tokens":3}'
  # In an InferenceX checkout, configs/srt-recipes/agentic.yaml gives this block.
  benchmark:
    type: custom
    command: bash /infmax-workspace/benchmarks/srt_agentic.sh

override_tp8:
  roles:
    agg:
      args:
        tensor-parallel-size: 8
        max-num-seqs: 32

override_dep8:
  roles:
    agg:
      args:
        data-parallel-size: 8
        enable-expert-parallel: true
        max-num-seqs: 64
