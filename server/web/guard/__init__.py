"""Who may use the server: its key, and the pages and host names that it answers to."""
