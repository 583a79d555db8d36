"""The load generator: who asks for what, and when."""
