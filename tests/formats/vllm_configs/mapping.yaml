max_model_len: 512
speculative_config:
  method: mtp  # the model's own layers
  num_speculative_tokens: 2
