# A script that hands its own arguments to the server.
services:
  server:
    image: vllm/vllm-openai:v0.35.0
    entrypoint: [bash, -c, 'ulimit -n 65536 && exec vllm serve "$$@"', --]
    command:
      - deepseek-ai/DeepSeek-V4-Pro
      - --speculative-config
      - '{"method": "mtp", "num_speculative_tokens": 2}'
