# Acceptance length by draft length on one topology. Lengths that a draft cannot hold are listed and skipped.
# yaml-language-server: $schema=../../synthaccept/schemas/plan.json
format: 1
recipes: [../recipes/disagg-gb200-low-latency-mtp2.yaml]
draft_lengths: [0, 1, 2, 3]
acceptance_lengths: [reference, 1.5, 2.5]
