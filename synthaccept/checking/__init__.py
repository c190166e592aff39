"""`check`: the rules, and what runs them."""
