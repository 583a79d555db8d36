"""Piper voices: VITS (Kim et al., 2021) on espeak phonemes."""

from pathlib import Path

from evenvox.engine.models import Family, Source

FAMILY = Family(f"{__name__}:prepare", f"{__name__}.card:PiperCard")


def prepare(source: Source) -> Source:
    from evenvox.engine.models.piper import arabic, store

    prepared = store.prepare(source)
    arabic.warn_of_vowel_marks(Path(prepared.name))
    return prepared
