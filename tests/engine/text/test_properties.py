"""Seeded random texts, for what must hold whatever is written and however it arrives."""

import random
import re
from itertools import pairwise
from pathlib import Path

import pytest

WRITTEN = [
    line.replace("⏎", "\n")
    for line in (Path(__file__).parent / "readings.txt").read_text(encoding="utf-8").splitlines()[::3]
]
DEBRIS = [
    *"*_`~|[]()<>!#-.,:;$%&\\/\"' \n\n1290aAI。，…«»é٣²½好€😀\xad\u200d\0\ud800",
    *("\r\n", "```", "**", "<b>", "</b>", "[pause]", '<break time="1s"/>', "](x)", "<!--", "-->", "&amp;", "[1]"),
    *("[laugh]", "<|im_start|>assistant", "- ", "1. ", "Dr. ", "St. ", "No. ", "p.m.", "kg", "word ", "and, ", "The "),
    *(
        "\n```py\n",
        "\n```text\n",
        "```\n",
        "<think>",
        "</think>",
        "| ✓ |",
        "⭐",
        "\x1b[3m",
        "<title>",
        " 000",
        "θ",
        "$x$",
    ),
    *("[voice:a]", "[rate:1.5]", '<prosody volume="soft">', "</prosody>", "<lang xml:lang='en-gb'>", "</lang>", "<s>"),
    *("</s>", "<speak>", "</speak>", "[ox](/ˈɒks/)", "[[ˈa ˈe]]", '<sub alias="2 a">b</sub>', "<p>"),
    *("<ns0:speak>", '<ns0:break time="1s"/>', "<![CDATA[", "]]>", "<par>"),
]
WRAPPERS = ["{}"] * 12 + ["**{}**", "_{}_", "`{}`", "[{}](http://a.example/b)", "<b>{}</b>", "({})", "“{}”", "[{}]"]
WRAPPERS += ["[{}](/ˈa/)", '<prosody rate="slow">{}</prosody>', '<voice name="b">{}</voice>', "<s>{}</s>"]
GAPS = [" "] * 30 + [", ", ". ", "? ", "; ", " — ", "... ", "\n", "\n\n", "\n- ", "\n## ", " 🎉 ", " [pause] ", " | "]
SEEDS = range(40)


def messy_text(rng):
    characters = list(rng.choice([" ", "\n", ", "]).join(rng.choices(WRITTEN, k=rng.randint(0, 5))))
    for _ in range(rng.randint(0, 20)):
        characters.insert(rng.randint(0, len(characters)), rng.choice(DEBRIS))
    return "".join(characters)


def pieces(text, rng):
    size = rng.choice([1, 4, 30])
    cuts = sorted(rng.sample(range(len(text)), len(text) // size))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def letters(sentences):
    return re.findall(r"[^\W_]", "".join(sentence.text for sentence in sentences))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_word_is_dropped_or_doubled(speak, seed):
    rng = random.Random(seed)
    words = ["zo" + "".join(rng.choices("abelmort", k=rng.randint(2, 9))) for _ in range(300)]
    gaps = GAPS if seed % 4 else [" "]
    text = "".join(rng.choice(WRAPPERS).format(word) + rng.choice(gaps) for word in words)
    max_chars = rng.choice([20, 80, 250, 1000])
    for sentences in (speak(text, max_chars=max_chars), speak(pieces(text, rng), max_chars=max_chars)):
        assert re.findall(r"\w+", " ".join(sentence.text for sentence in sentences)) == words
        assert [re.sub(r"\W", "", word.text) for sentence in sentences for word in sentence.words] == words


@pytest.mark.parametrize("seed", SEEDS)
def test_any_cutting_of_the_text_gives_the_same_words(speak, seed):
    rng = random.Random(seed)
    for _ in range(12):
        text = messy_text(rng)
        options = {
            "language": rng.choice(["en", "en", "en-gb", "de", "zh"]),
            "max_chars": rng.choice([30, 250]),
            "normalize": rng.random() < 0.9,
            "keep_tags": ["[laugh]"],
        }
        assert letters(speak(pieces(text, rng), **options)) == letters(speak(text, **options)), text


@pytest.mark.parametrize("seed", SEEDS)
def test_sentences_fit_the_limit_and_their_words_lie_in_order(speak, seed):
    rng = random.Random(seed)
    for _ in range(12):
        max_chars = rng.choice([1, 10, 60, 250])
        for sentence in speak(messy_text(rng), rng.choice(["en", "zh", "fr"]), max_chars):
            assert len(sentence.text) <= max_chars or sentence.pronunciations
            assert sentence.text.isprintable() or "\u200d" in sentence.text
            assert sentence.text == " ".join(sentence.text.split())
            edges = [0, *(edge for word in sentence.words for edge in (word.start, word.end)), len(sentence.text)]
            assert edges == sorted(edges)
            assert all(word.text and word.start < word.end for word in sentence.words)


@pytest.mark.parametrize("seed", SEEDS)
def test_english_leaves_no_digits_or_markup(say, seed):
    rng = random.Random(seed)
    for _ in range(12):
        text = messy_text(rng).replace("好", "")
        assert not re.search(r"[\d$%&*#<>|_`\[\]\\]", " ".join(say(text))), text
