"""Short programs that run the engine in their own process."""
