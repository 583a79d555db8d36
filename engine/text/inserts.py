"""The readings that a caller settles with `<sub>`, `<say-as>` or phonemes."""

from collections.abc import Mapping

from . import say_as
from .characters import has_speech
from .direction import Dialect
from .languages import find_language
from .phrases import phrases_of
from .rewriting import fill_slots
from .stand_ins import Insert


def of_element(
    name: str, value: str, attributes: Mapping[str, str], written: str, dialect: Dialect, verbatim: bool
) -> list[str | Insert]:
    """`value` is that of the attribute that the element needs."""
    if name == "phoneme":
        if (alphabet := attributes.get("alphabet", "ipa")).lower() != "ipa" and dialect.takes_phonemes:
            raise ValueError(f"<phoneme> takes the alphabet ipa, not {alphabet[:40]!r}")
        return of_phonemes(written, value.strip("/[]") or value, dialect)
    language = find_language(dialect.language)
    if name == "sub":
        spoken = value if verbatim else say_as.in_words(value, language)
    elif value.lower() in say_as.SPELLED:
        spoken = say_as.in_words(say_as.spell(written, phrases_of(language.code)), language)
    else:
        form = attributes.get("format", "").lower()
        spoken = written and say_as.say_as(value.lower(), form, written, dialect.language)
    kind = value.lower() if name == "say-as" and any(map(str.isdecimal, written)) else ""
    written = written or spoken
    return [Insert(written, fill_slots(written, spoken), kind=kind)] if written else []


def of_phonemes(written: str, phonemes: str, dialect: Dialect) -> list[str | Insert]:
    if written:
        return [pronounced(written, phonemes) if dialect.takes_phonemes else written]
    if not dialect.takes_phonemes:
        remedy = "give the word too, as in [word](/IPA/)"
        raise ValueError(f"{dialect.model} cannot speak the bare phonemes {phonemes[:40]!r}: {remedy}")
    items: list[str | Insert] = []
    for each in phonemes.split():
        word = each.rstrip(".,;:!?")
        items += [Insert(word, word, word, is_bare=True) if word else "", each[len(word) :], " "]
    return items[:-1]


def pronounced(written: str, phonemes: str) -> Insert:
    """A sign such as `&` is no word to time, so its phonemes are shown in its place."""
    return Insert(written, written if has_speech(written) else fill_slots(written, phonemes), phonemes)
