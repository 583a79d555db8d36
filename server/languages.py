"""What `language` means from clients that name one in every request, whether or not their user chose it."""

from evenvox.engine.catalog import Catalog
from evenvox.engine.options import Options
from evenvox.engine.text.languages import find_language

CLIENTS_DEFAULT = "en"


def voice_languages(catalog: Catalog) -> dict[str, str]:
    """Each listed voice's language, without its region."""
    return {voice: find_language(card.language).code for voice, card in catalog.voices()}


def settle_language(catalog: Catalog, options: Options) -> Options:
    """Without a voice, the language picks one. It overrides a voice's own only if somebody must have meant it to."""
    if options.language is None:
        return options
    wanted, voice = find_language(options.language).code, options.voice
    fitting = [name for name, language in voice_languages(catalog).items() if language == wanted]
    if voice is None and fitting and options.model not in catalog.cards:
        voice = fitting[0]
    # Passing "en" on would give an American voice British phonemes, and a German voice English ones.
    keeps_own = wanted == CLIENTS_DEFAULT or voice in fitting
    return options.model_copy(update={"voice": voice, "language": None if keeps_own else options.language})
