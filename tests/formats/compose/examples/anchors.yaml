# Two services share their variables, and only one of them speculates.
x-engine: &engine
  image: lmsysorg/sglang:v1.0.1
  environment: &variables
    HF_HUB_OFFLINE: 1

services:
  server:
    <<: *engine
    command: sglang serve deepseek-ai/DeepSeek-V4-Pro --speculative-algorithm EAGLE --speculative-num-steps 2
  plain:
    <<: *engine
    command: sglang serve deepseek-ai/DeepSeek-V4-Pro
