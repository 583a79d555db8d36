"""Writes audio files, for the clients, the engine and the server alike. It is here because clients import no other."""
