"""The ways to start a planned job."""
