"""The voices that could be served, known without a server, a model or torch."""
