"""The text reader: time to a sentence, and growth with the length of awkward input."""

import time
from collections.abc import Iterable

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from evenvox.engine.models import open_card, prepare
from evenvox.engine.options import Options
from evenvox.engine.text import Dialect, Sentence, TextStream, load_language
from evenvox.engine.text.phonemes import espeak

SENTENCES = {
    "plain": ("en", "The old boat drifted past the harbor wall, and out toward the open sea."),
    "dialogue": ("en", "“I don’t think it’s ready,” said Mrs. Green—and she was right."),
    "markdown": ("en", "This step is **very important**, so read [the guide](https://example.com) first."),
    "homographs": ("en", "Close the door, wind the clock, and tell me what she read last night."),
    "names": ("en", "Joaquin met Niamh and Zorblat at the harbor wall, by the open sea."),
    "money": ("en", "Your total comes to $42.75 with delivery."),
    "numbers": ("en", "Dr. Patel will see you on March 4 at 2:15 PM in room 302; call 202-555-0147."),
    "chinese": ("zh", "展览在2025年3月8日开幕，门票35.5元。"),
}
REPEATED = {
    "prose": "The old boat drifted past the harbor wall, and out to sea. ",
    "run-on": "and then we walked on ",
    "numbers": "12 $4.50 3:15 ",
    "digits": "7",
    "brackets": "[",
    "angles": "<a ",
    "newlines": "\n",
    "blank lines": " \t\r\n",
    "empty tags": "<b></b>",
    "asterisks": "*",
    "initials": "A. ",
    "fence": "```\n" + "x = 1\n" * 1000,
    "unclosed": "<!-- It goes on. ",
}


def speak(pieces: Iterable[str]) -> list[Sentence]:
    stream = TextStream(Dialect("en", max_chars=250))
    sentences: list[Sentence] = []
    for piece in pieces:
        stream.push(piece)
        sentences.extend(iter(stream.pop, None))
    stream.flush()
    return [*sentences, *iter(stream.pop, None)]


def first_sentence(text: str, language: str = "en") -> Sentence | None:
    stream = TextStream(Dialect(language, max_chars=250))
    stream.push(text)
    stream.flush()
    return stream.pop()


def repeated(kind: str, chars: int) -> str:
    return (REPEATED[kind] * (chars // len(REPEATED[kind]) + 1))[:chars]


@pytest.mark.parametrize("kind", SENTENCES)
def test_one_sentence(benchmark: BenchmarkFixture, kind: str) -> None:
    language, text = SENTENCES[kind]
    load_language(language)
    assert benchmark(first_sentence, text, language)


@pytest.mark.parametrize("kind", ["trip", "sentence", "words"])
def test_phonemes(benchmark: BenchmarkFixture, kind: str) -> None:
    """A trip with no text is what it costs to keep espeak in another process."""
    sentence = SENTENCES["plain"][1]
    text = {"trip": "", "sentence": sentence, "words": sentence.replace(" ", "\n")}[kind]
    espeak().phonemes(text, "en-us")
    assert bool(benchmark(espeak().phonemes, text, "en-us")) == bool(text)


@pytest.mark.parametrize("timestamps", [False, True])
@pytest.mark.parametrize("kind", ["plain", "homographs", "names"])
@pytest.mark.parametrize("model", ["piper:en_US-ljspeech-medium", "kokoro"])
def test_tokens(benchmark: BenchmarkFixture, model: str, kind: str, timestamps: bool) -> None:
    """Kokoro is seeded, so it has its dictionaries only if a real start has cached them."""
    card = open_card(prepare(model, seeded=model == "kokoro"))
    narrator = card.narrator(next(iter(card.voices)), Options(timestamps=timestamps))
    assert benchmark(narrator.phrases, speak([SENTENCES[kind][1]])[0])


def test_first_sentence_of_a_million_characters(benchmark: BenchmarkFixture) -> None:
    assert benchmark(first_sentence, repeated("prose", 1_000_000))


@pytest.mark.parametrize("chars", [100_000, 1_000_000])
@pytest.mark.parametrize("kind", REPEATED)
def test_long_text(benchmark: BenchmarkFixture, kind: str, chars: int) -> None:
    def drain() -> int:
        stream = TextStream(Dialect("en", max_chars=250))
        stream.push(text)
        stream.flush()
        seconds, last = [], time.thread_time()
        while stream.pop():
            now = time.thread_time()
            seconds.append(now - last)
            last = now
        benchmark.extra_info["slowest_pop_ms"] = max(seconds, default=0.0) * 1000
        return stream.pending_chars

    text = repeated(kind, chars)
    assert benchmark.pedantic(drain, rounds=1) == 0  # type: ignore[no-untyped-call]


@pytest.mark.parametrize("chars", [10_000, 100_000])
@pytest.mark.parametrize("kind", ["prose", "digits", "brackets"])
def test_a_character_at_a_time(benchmark: BenchmarkFixture, kind: str, chars: int) -> None:
    sentences = benchmark.pedantic(speak, args=(repeated(kind, chars),), rounds=1)  # type: ignore[no-untyped-call]
    assert any(sentence.text for sentence in sentences) == (kind != "brackets")
