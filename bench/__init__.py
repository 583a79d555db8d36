"""Load benchmarks, measured at a client through the real server."""
