spec-method: mtp
spec-tokens: 2
