# Entries in the form that InferenceX starts its sweeps from. `synthaccept pair` appends them.

- config-keys:
    - dsv4-fp4-gb200-dynamo-vllm-mtp2
    - dsv4-fp4-gb200-dynamo-vllm-mtp2-nosynthetic
  description:
    - "Force the acceptance length to 2.27, beside a baseline at real acceptance"
  pr-link: XXX
