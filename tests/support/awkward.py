"""Seeded texts that strain espeak-ng: long words, long repeats, and scripts and symbols that a language lacks."""

from pathlib import Path

import espeakng_loader

LANGUAGES = sorted(
    path.name.lower()
    for path in Path(espeakng_loader.get_data_path(), "lang").rglob("*")
    if path.is_file() and path.name.lower() not in ("fo", "kaa", "piqd", "xex")  # these are refused
)

_LETTERS = [(0x61, 0x7B), (0x41, 0x5B), (0xC0, 0x250), (0x3B1, 0x3CA), (0x410, 0x460), (0x561, 0x587), (0x5D0, 0x5EB)]
_LETTERS += [(0x621, 0x670), (0x10D0, 0x10F1), (0x1200, 0x137D), (0x3041, 0x3100), (0x4E00, 0x9FA6), (0xAC00, 0xD7A4)]
_LETTERS += [(start, start + 0x80) for start in range(0x900, 0x1100, 0x80)]
_SYMBOLS = [(0x21, 0x41), (0xA1, 0xC0), (0x2010, 0x2200), (0x2460, 0x2500), (0x2600, 0x2900), (0x1F100, 0x1FB00)]
_ANYTHING = [(0x250, 0x3400), (0xA000, 0xAC00), (0xF900, 0x12000), (0x1D000, 0x1F000), (0x20000, 0x2A000)]
_GLUE = ["", "", "", "", " ", " ", ".", ".", ". ", " .", "-", "'", ",", ":", "/", "(", "_", "..", "1", "000", "e", "s"]


def awkward_text(rng):
    words = []
    for _ in range(rng.choice([1, 2, 6])):
        blocks = [rng.choice(rng.choice([_LETTERS, _LETTERS[:2], _SYMBOLS, _ANYTHING, [(0x30, 0x3A)]])) for _ in "ab"]
        blocks, glue = blocks[: rng.choice([1, 1, 2])], rng.choice(_GLUE)
        size, count = rng.choice([1, 1, 1, 2, 3, 7]), rng.choice([1, 1, 2, 5, 12, 30, 60, 170])
        units = ["".join(chr(rng.randrange(*rng.choice(blocks))) for _ in range(size)) for _ in range(count)]
        words.append(glue.join(units if rng.random() < 0.5 else units[:1] * count)[:340] + rng.choice(_GLUE))
    return "a " + " ".join(words)
