base:
  name: stored
  model: {path: deepseek-v4-pro, container: image, precision: fp4}
  resources: {gpu_type: gb200, prefill_nodes: 1, prefill_workers: 1, decode_nodes: 2, decode_workers: 1}
  backend:
    type: vllm
    vllm_config:
      prefill: &args
        speculative-config: &drafts '{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"block"}'
      decode: *args
  benchmark: {type: sa-bench, isl: 1024, osl: 256, concurrencies: 4x8}
override_a: &a
  benchmark: {osl: 256}
override_b: *a
zip_override_z:
  name: [x, y]
  backend:
    vllm_config:
      decode:
        speculative-config: *drafts
