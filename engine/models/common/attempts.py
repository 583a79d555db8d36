"""When sampled speech has gone wrong, and how it is tried again. Only workers import this."""

from collections.abc import Iterator

from evenvox.engine.autoregressive import Sampling, Sequence

ATTEMPTS = 4
MIN_RETRY_TEMPERATURE = 0.3  # near zero, another seed would repeat the failed attempt
# As multiples of the length expected from the text. Natural speech stays well inside both.
TOO_SHORT, TOO_LONG = 0.15, 3


def attempts(sampling: Sampling) -> Iterator[Sampling]:
    yield sampling
    temperature = max(sampling.temperature, MIN_RETRY_TEMPERATURE)
    for attempt in range(1, ATTEMPTS):
        yield sampling._replace(seed=sampling.seed ^ (attempt << 40), temperature=temperature)


def fault_of(sequence: Sequence, expected: int, limit: int, asked_limit: int | None) -> str | None:
    """To reach the limit that the caller asked for is no fault."""
    if sequence.ended:
        least = min(TOO_SHORT * expected, limit)
        return "ended its speech at once" if sequence.generated < max(least, 1) else None
    return "ran on without ending" if sequence.generated == limit != asked_limit else None
