"""A user's repository: its settings, and the files that name one another."""
