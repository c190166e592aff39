"""`report`: the frontier of each arm, and what the gap between arms means."""
