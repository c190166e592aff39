"""The run folder, which `sweep` writes and `report` reads."""
