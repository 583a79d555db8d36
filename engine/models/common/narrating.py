"""What the narrators of autoregressive models share."""

from itertools import pairwise

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.card import WordTokens
from evenvox.engine.text import Sentence


def as_one_word(sentence: Sentence, start: int, end: int) -> list[WordTokens]:
    """Such a model has no durations, so a whole phrase is timed as one word."""
    words = [word for word in sentence.words if start <= word.start < end]
    if not words:
        return []
    rest = (" " * (" " in sentence.text[last.end : word.start]) + word.text for last, word in pairwise(words))
    return [WordTokens(words[0].text + "".join(rest), 0, 1)]


def check_length_limits(least: int | None, most: int | None) -> None:
    if least and most and least > most:
        raise SpeechError("invalid_request", "min_tokens must not be above max_tokens", "min_tokens")


def length_limits(least: int | None, most: int | None, expected: int, ends_speech: bool) -> tuple[int, int | None]:
    """A phrase's, from the request's `min_tokens` and `max_tokens`."""
    if ends_speech:
        return least or 0, most
    # Random weights rarely sample the end code, so they are given the length that speech would have.
    most = most or max(expected, least or 0)
    return min(expected, most) if least is None else least, most
