# synthaccept: forced {"workers": ["override_b/prefill", "override_b/decode", "zip_override_z[1]/prefill", "zip_override_z[1]/decode"], "al": 2.27, "source": "deepseek-v4-pro-mtp, thinking on, 2 draft tokens", "was": {"rejection_sample_method": "block"}}
# synthaccept: added {"path": ["override_b", "backend", "vllm_config", "prefill", "speculative-config"]}
# synthaccept: added {"path": ["override_b", "backend", "vllm_config", "decode", "speculative-config"]}
# synthaccept: wrapped {"path": ["override_b"]}
# synthaccept: added {"path": ["override_b", "backend"]}
# synthaccept: added {"path": ["zip_override_z", "backend", "vllm_config", "prefill", "speculative-config"]}
# synthaccept: zipped {"path": ["zip_override_z", "backend", "vllm_config", "decode", "speculative-config"], "was": "scalar"}
# synthaccept: replaced {"path": ["zip_override_z", "backend", "vllm_config", "decode", "speculative-config"], "was": "*drafts"}
# synthaccept: added {"path": ["zip_override_z", "backend", "vllm_config", "prefill"]}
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
override_b: {<<: *a, backend: {vllm_config: {prefill: {speculative-config: '{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}'}, decode: {speculative-config: '{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}'}}}}
zip_override_z:
  name: [x, y]
  backend:
    vllm_config:
      decode:
        speculative-config: ['{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"block"}', '{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}']
      prefill:
        speculative-config: ['{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"block"}', '{"method":"mtp","num_speculative_tokens":2,"rejection_sample_method":"synthetic","synthetic_acceptance_length":2.27}']
