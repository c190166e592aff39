# A list of words, and a list of variables.
services:
  server:
    image: lmsysorg/sglang:v1.0.1
    entrypoint: python3 -m sglang.launch_server
    environment:
      - HF_HUB_OFFLINE=1
    command:
      - --model-path=deepseek-ai/DeepSeek-V4-Pro
      - --speculative-algorithm=EAGLE
      - --speculative-num-steps=2
      - --speculative-eagle-topk=1
