apiVersion: v1
kind: Pod
metadata: {name: glm}
spec:
  containers:
    - name: engine
      env: [{name: MTP, value: "on"}]
      command: [bash, -c]
      args:
        - |
          MORE=
          if [[ $MTP == on ]]; then
            MORE='-sc {"method":"mtp","num_speculative_tokens":3}'
          fi
          vllm serve $MORE zai-org/GLM-5.2-FP8
