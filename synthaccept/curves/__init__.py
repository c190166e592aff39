"""Reference curves: reading them, and choosing the value that fits a worker."""
