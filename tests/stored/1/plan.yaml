format: 1
recipes: [original.yaml:base]
acceptance_lengths: [reference]
