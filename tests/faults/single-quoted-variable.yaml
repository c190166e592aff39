apiVersion: v1
kind: Pod
metadata: {name: dsv4}
spec:
  containers:
    - name: engine
      env: [{name: LENGTH, value: "2.49"}]
      command: [sh, -c]
      args:
        - >-
          vllm serve dsv4 -sc '{"method": "mtp", "num_speculative_tokens": 3,
          "rejection_sample_method": "synthetic", "synthetic_acceptance_length": $LENGTH}'
