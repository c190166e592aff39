"""InferenceX's master configs, its changelog and its launchers' variables."""
