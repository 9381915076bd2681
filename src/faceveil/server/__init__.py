"""The HTTP service (the `server` extra)."""
