speculative-config.method: mtp
speculative-config.num_speculative_tokens: 2
