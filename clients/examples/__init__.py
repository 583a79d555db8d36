"""Short programs that use a running server."""
