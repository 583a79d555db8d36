"""One file for each protocol. Each drives an `Utterance` and holds no synthesis logic."""
