from collections.abc import Iterable


def end_to_end(lengths: Iterable[int], gap: int = 0, start: int = 0) -> list[slice]:
    """Where each input lies in a packed batch. The `gap` keeps a layer from reading across two of them."""
    places = []
    for length in lengths:
        places.append(slice(start, start + length))
        start += length + gap
    return places
