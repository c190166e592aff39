"""Reading YAML, JSON and shell text with positions, and editing it by splices."""
