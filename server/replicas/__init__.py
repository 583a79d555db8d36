"""The application as Ray Serve replicas. Ray's proxy and controller import parts of this, so it imports nothing."""
