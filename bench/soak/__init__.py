"""A long run of unruly callers, to find leaks."""
