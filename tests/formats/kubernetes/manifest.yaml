apiVersion: v1
kind: ConfigMap
metadata: {name: drafts}
data:
  used: |-
    {
      "method": "mtp",
      "num_speculative_tokens": 2
    }
  dormant: '{"method": "mtp", "num_speculative_tokens": 2, "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 9}'
  engine.yaml: |
    speculative_config: {decoding_type: MTP, max_draft_len: 3}
---
apiVersion: nvidia.com/v1alpha1
kind: DynamoGraphDeployment
metadata: {name: graph}
spec:
  envs:
    - {name: MODEL, value: deepseek-ai/DeepSeek-V4-Pro}
  services:
    Frontend:
      extraPodSpec:
        mainContainer: {command: [python3, -m, dynamo.frontend]}
    Prefill:
      subComponentType: prefill
      extraPodSpec:
        mainContainer:
          command: [/bin/sh, -c]
          args:
            - python3 -m dynamo.vllm --model $MODEL -sc.method=mtp -sc.num_speculative_tokens=2 2>&1 | tee log
    Decode:
      subComponentType: decode
      extraPodSpec:
        mainContainer:
          command: [python3, -m, dynamo.vllm]
          args:
          - --model=$(MODEL)
          - --speculative-config=$(DRAFTS)
          env:
          - name: DRAFTS
            valueFrom:
              configMapKeyRef: {name: drafts, key: used}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain}
spec:
  template:
    spec:
      volumes:
        - {name: engine, configMap: {name: drafts}}
      containers:
        - name: server
          image: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc24
          volumeMounts:
            - {name: engine, mountPath: /etc/engine}
          command: [trtllm-serve, nvidia/GLM-5.2-NVFP4, --extra_llm_api_options, /etc/engine/engine.yaml]
