max-model-len: 512
speculative-config: '{"method": "mtp", "num_speculative_tokens": 2}'
