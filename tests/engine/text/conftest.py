from collections.abc import Callable, Iterable

import pytest

from evenvox.engine.text import Dialect, Sentence, TextStream


def _speak(
    text: str | Iterable[str], language: str = "en", max_chars: int = 250, keep_tags=(), **options
) -> list[Sentence]:
    """Whole text is flushed before the first pop; pieces are popped as they arrive."""
    stream = TextStream(Dialect(language, max_chars, keep_tags), **options)
    sentences = []
    if isinstance(text, str):
        stream.push(text)
    else:
        for piece in text:
            stream.push(piece)
            sentences.extend(iter(stream.pop, None))
    stream.flush()
    sentences.extend(iter(stream.pop, None))
    assert stream.pending_chars == 0
    return [sentence for sentence in sentences if sentence.text or sentence.pause_seconds]


@pytest.fixture
def speak() -> Callable[..., list[Sentence]]:
    return _speak


@pytest.fixture
def say() -> Callable[..., list[str]]:
    return lambda *args, **options: [sentence.text for sentence in _speak(*args, **options)]
