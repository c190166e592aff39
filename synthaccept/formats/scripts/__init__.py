"""Launch scripts, as files and within containers. `shell/` follows their values, and this finds their servers."""
