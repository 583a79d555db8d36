"""What `language` means from clients that name one in every request, whether or not their user chose it."""

from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options
from evenvox.engine.text.languages import find_language

CLIENTS_DEFAULT = "en"


def settle_language(catalog: Catalog, options: Options) -> Options:
    """Without a voice, the language picks one. It overrides a voice's own only if somebody must have meant it to."""
    if (tag := options.language) is None:
        return options
    if options.voice is None:
        options = options.model_copy(update=_pick_voice(catalog, options.model, tag))
    card, voice = catalog.find_voice(options)
    # Passing "en" on would give an American voice British phonemes, and a German voice English ones.
    keeps_own = code_of(tag) in (CLIENTS_DEFAULT, code_of(card.language_of(voice)))
    return options.model_copy(update={"language": None}) if keeps_own else options


def code_of(tag: str) -> str:
    """The language without its region."""
    return find_language(tag).code


def _pick_voice(catalog: Catalog, model: str | None, tag: str) -> dict[str, str]:
    """The first voice of the region, if the tag names one, or else of the language."""
    language, region = code_of(tag), _region_of(tag)
    picked: dict[str, str] = {}
    for card in catalog.cards_called(model):
        for voice in card.voices:
            if code_of(own := card.language_of(voice)) == language:
                if region in ("", _region_of(own)):
                    return {"model": card.id, "voice": voice}
                picked = picked or {"model": card.id, "voice": voice}
    return picked


def _region_of(tag: str) -> str:
    return tag.lower().replace("_", "-").partition("-")[2].partition("-")[0]
