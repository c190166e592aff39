"""One module for each program that writes results. A module whose name starts with `_` holds shared code."""
