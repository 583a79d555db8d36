"""The engine's two stages: prefill, and decode with the table that describes a step."""
