# The draft length stands in an options file, whose text is part of this one.
services:
  server:
    image: nvcr.io/nvidia/tensorrt-llm/release:1.3.0
    command: [trtllm-serve, deepseek-ai/DeepSeek-V4-Pro, --config, /options.yaml]
    configs:
      - {source: options, target: /options.yaml}

configs:
  options:
    content: |
      speculative_config:
        decoding_type: MTP
        max_draft_len: 2
