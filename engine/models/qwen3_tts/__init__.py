"""Qwen3-TTS: a talker that writes a frame's first code, a predictor that adds the rest, and a causal codec."""
