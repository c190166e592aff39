# JSON in a script, in a string that Compose splits. `$$` leaves a variable to the container's shell.
services:
  server:
    image: vllm/vllm-openai:v0.35.0
    entrypoint: []
    environment: {MODEL: deepseek-ai/DeepSeek-V4-Pro}
    command: |
      bash -c "ulimit -n 65536 && vllm serve $$MODEL --port ${PORT:-8000} -sc '{\"method\":\"mtp\",\"num_speculative_tokens\":2}'"
