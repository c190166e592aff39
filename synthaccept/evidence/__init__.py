"""`verify`: what a server really did, from its metrics, logs and results."""
