"""Follows the values of a bash script without running any of it. It knows no engine. Start at interpreter.py."""
