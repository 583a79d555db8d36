"""The table in shared memory in which front ends add up what they ask of the workers."""

from evenvox.batching import Load


def board_shape(front_ends: int, models: int, workers: int) -> tuple[int, ...]:
    """Of the table that front ends share. Each writes one row, which is to be zeroed when it ends."""
    return front_ends, models * len(Load._fields) + workers
