"""What a finished job leaves behind: its folder, and its load generator's results."""
