"""`inject`, `strip`, `hook`, `exec` and `pair`: which worker is forced, and to what."""
