"""Texts whose tags choose voices, speeds and languages. Tags work on every interface, as options do not."""

import random
from collections.abc import Sequence
from xml.sax.saxutils import escape, quoteattr

from evenvox.bench.load import texts

TURNS = 4
_STRETCHED_RATES = (2.0, 0.4, 1.6)  # no model speaks at these by itself
_FOREIGN = {
    "es": "El tren número {n} sale a las {hour}:{minute} del andén {small}, y el billete cuesta {euros},{minute} €.",
    "fr": "Votre colis de {small} kg arrivera le {day} mars vers {hour} h {minute}, contre {euros},{minute} €.",
    "it": "La camera {n} è libera dal {day} maggio alle {hour}:{minute}, e costa {euros},{minute} € a notte.",
    "pt-br": "O pedido {n} chega no dia {day} de julho às {hour}:{minute}, e o frete custa R$ {euros},{minute}.",
}


def ssml(number: int, seed: int) -> str:
    """As a telephone service confirms an order."""
    n = random.Random(f"{number} {seed}").randint
    return (
        f'<speak><s>Your code is <say-as interpret-as="characters">K{n(100, 999)}</say-as>.</s><break time="200ms"/>'
        f'<p>The <sub alias="World Wide Web">WWW</sub> price is <prosody rate="slow" volume="+3dB">${n(11, 999)}'
        f"</prosody> today. {escape(texts.prose(number, seed))}</p></speak>"
    )


def dialogue(number: int, seed: int, voices: Sequence[str]) -> str:
    turns = range(TURNS * number, TURNS * (number + 1))
    return " ".join(f"[voice:{voices[turn % len(voices)]}] {texts.prose(turn, seed)}" for turn in turns)


def stretched(number: int, seed: int) -> str:
    return f"[rate:{_STRETCHED_RATES[number % len(_STRETCHED_RATES)]}] {texts.reply(number, seed)}"


def foreign(number: int, seed: int) -> str:
    n = random.Random(f"{number} {seed}").randint
    language = list(_FOREIGN)[number % len(_FOREIGN)]
    said = _FOREIGN[language].format(
        n=n(100, 999), day=n(2, 28), hour=n(1, 23), minute=n(10, 59), small=n(2, 9), euros=n(11, 199)
    )
    return f'<lang xml:lang="{language}">{said}</lang>'


def play(words: int, seed: int, voices: Sequence[str]) -> str:
    """The book as SSML, with another voice for each paragraph."""
    paragraphs = texts.book(words, seed).split("\n\n")
    turns = (
        f"<voice name={quoteattr(voices[index % len(voices)])}><p>{escape(paragraph)}</p></voice>"
        for index, paragraph in enumerate(paragraphs)
    )
    return f"<speak>{''.join(turns)}</speak>"
