"""The main process of `evenvox serve`, and what it shares with its children."""
