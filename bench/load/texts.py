"""Kinds of text that nothing was tuned to. Each is seeded, and differs from one request to the next."""

import random
from functools import cache
from importlib.resources import files

from evenvox.bench.load.sentences import sentence

RUN_ON_WORDS = 90
REPLY_SENTENCES = 3
_PROSE_STRIDE = 577  # a prime, so that even a short run draws on every book

_WORDS = ("Yes", "No", "Okay", "Hello", "Goodbye", "Thanks", "Sorry", "Done", "Certainly", "Tomorrow", "Wait", "Right")
_JOINTS = ("and", "so", "but", "because", "while", "and then", "although")
_MONTHS = ("January", "March", "May", "July", "September", "November")
_NAMES = ("Mara", "Tobias", "Mrs. Okafor", "Dr. Lindqvist", "the old man", "her brother", "Ines", "Mr. Bell")
_SAYING = ("said", "asked", "whispered", "replied", "muttered", "called")
_REMARKS = (
    "Are you sure?", "Not yet.", "I told you so!", "Why would anyone do that?", "Well... perhaps.", "Come in, quickly.",
    "It wasn't there yesterday.", "Who else knows?", "No!", "That's 40 years ago now — let it rest.",
)  # fmt: skip


def word(number: int, seed: int) -> str:
    return f"{_WORDS[(number + seed) % len(_WORDS)]}."


def prose(number: int, seed: int, sentences: int = 1) -> str:
    """Neighbouring sentences that people wrote. docs/benchmarks.md credits them."""
    lines = _prose_lines()
    first = (number * _PROSE_STRIDE + seed) % (len(lines) - sentences + 1)
    return " ".join(lines[first : first + sentences])


def reply(number: int, seed: int) -> str:
    return prose(number, seed, REPLY_SENTENCES)


@cache
def _prose_lines() -> list[str]:
    return files(__package__).joinpath("prose.txt").read_text("utf-8").splitlines()


def run_on(number: int, seed: int) -> str:
    """One sentence with no punctuation to cut it at."""
    chance = random.Random(f"{number} {seed}")
    words: list[str] = []
    while len(words) < RUN_ON_WORDS:
        words += f"{_any_sentence(chance)[:-1].replace(',', '').lower()} {chance.choice(_JOINTS)}".split()
    return f"{' '.join(words[:RUN_ON_WORDS]).capitalize()}."


def markdown(number: int, seed: int) -> str:
    """As a language model answers a question about an order."""
    chance = random.Random(f"{number} {seed}")
    n = chance.randint
    return (
        f"## Order {n(100, 999)}\n\n"
        f"Your total is **${n(1, 9)},{n(100, 999)}.{n(10, 99)}**, down {n(2, 19)}.{n(1, 9)}% since {n(2011, 2024)}.\n\n"
        f"- {n(2, 40)} boxes of {n(1, 9)}.{n(1, 9)} kg ship on {chance.choice(_MONTHS)} {n(1, 28)}\n"
        f"- Call `555-01{n(10, 99)}` before {n(1, 11)}:{n(10, 59)} pm, or see [step {n(2, 9)}](https://example.com)\n"
    )


@cache
def book(words: int, seed: int) -> str:
    """Chapters of narration and dialogue. It ends with the paragraph that reaches `words`."""
    chance = random.Random(seed)
    paragraphs: list[str] = []
    written = 0
    while written < words:
        if len(paragraphs) % 80 == 0:
            paragraph = f"Chapter {len(paragraphs) // 80 + 1}"
        elif chance.random() < 0.5:
            paragraph = _speech(chance)
        else:
            paragraph = " ".join(_any_sentence(chance) for _ in range(chance.randint(1, 7)))
        paragraphs.append(paragraph)
        written += len(paragraph.split())
    return "\n\n".join(paragraphs)


def _speech(chance: random.Random) -> str:
    remark, speaker = chance.choice(_REMARKS), f"{chance.choice(_SAYING)} {chance.choice(_NAMES)}"
    return chance.choice(
        (f"“{remark}”", f"“{_any_sentence(chance)[:-1]},” {speaker}.", f"“{_any_sentence(chance)} {remark}”")
    )


def _any_sentence(chance: random.Random) -> str:
    return sentence(chance.getrandbits(32))
