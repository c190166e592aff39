format: 1
severity: {baked-in: note}
reference: curve.yaml
thinking: on
