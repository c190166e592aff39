# GPT-2 with DistilGPT-2 drafting, on this machine. `make test-engine` runs it on a CPU, where the counts of
# acceptance are real and the timings mean nothing. On a GPU, leave out `env` and the last three arguments.
# yaml-language-server: $schema=../../synthaccept/schemas/plan.json
format: 1
name: gpt2
acceptance_lengths: [2.27]
server:
  gpus: 1  # the CPU stands in for one
  start_seconds: 600
  command:
    - vllm
    - serve
    - openai-community/gpt2
    - '--speculative-config={"method":"draft_model","model":"distilbert/distilgpt2","num_speculative_tokens":3}'
    - --dtype=float32
    - --enforce-eager
    - --max-model-len=256
    - --max-num-seqs=4
    - --kv-cache-memory-bytes=500000000
    - --worker-cls=cpu_attention.Worker  # tests/engine must be on PYTHONPATH
    - '--compilation-config={"custom_ops":["none"]}'
  env:
    VLLM_TARGET_DEVICE: cpu
    VLLM_HOST_IP: 127.0.0.1
    VLLM_ENABLE_V1_MULTIPROCESSING: "0"
    TRITON_INTERPRET: "1"
    GLOO_SOCKET_IFNAME: lo
    CUDA_VISIBLE_DEVICES: ""
    OMP_NUM_THREADS: "1"
benchmark:
  isl: 32
  osl: 48
  concurrencies: [1, 4]
  prompts: 6
  args: [--temperature=0]
