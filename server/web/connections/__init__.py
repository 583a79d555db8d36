"""What the protocols share: reading requests, reaching the engine, and sending speech and errors."""
