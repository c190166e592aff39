"""Files and command lines that describe workers. A format yields variants and applies changes."""
