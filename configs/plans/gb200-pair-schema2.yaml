# gb200-pair.yaml for srtctl 2: the four GB200 topologies at their reference value, each beside its baseline.
# yaml-language-server: $schema=../../synthaccept/schemas/plan.json
format: 1
recipes:
  - ../recipes/schema2/agg-gb200-mtp2.yaml
  - ../recipes/schema2/disagg-gb200-mtp2.yaml
