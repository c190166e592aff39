# vLLM's own image, whose entry point is the server.
services:
  server:
    image: vllm/vllm-openai:v0.35.0
    ports: ["127.0.0.1:8000:8000"]
    command: >
      deepseek-ai/DeepSeek-V4-Pro
      --tensor-parallel-size 8
      --speculative-config '{"method": "mtp", "num_speculative_tokens": 2}'
  dashboard:
    image: grafana/grafana
