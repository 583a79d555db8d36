"""How the `language` that Cartesia's and Wyoming's clients send meets the voices on offer."""

from types import SimpleNamespace

import pytest

from evenvox.engine.options import Options
from evenvox.server.languages import settle_language

CARDS = {"amy": SimpleNamespace(language="en-us"), "eva": SimpleNamespace(language="de")}
CATALOG = SimpleNamespace(cards=CARDS, voices=CARDS.items)


@pytest.mark.parametrize(
    ("asked", "voice", "language"),
    [
        ({"language": "de-DE", "model": "sonic-3"}, "eva", None),
        ({"language": "en"}, "amy", None),
        ({"language": "fr"}, None, "fr"),
        ({"language": "de", "model": "amy"}, None, "de"),
        ({"language": "en", "voice": "eva"}, "eva", None),
        ({"language": "de", "voice": "amy"}, "amy", "de"),
    ],
)
def test_a_language_picks_a_voice_and_overrides_one_only_if_it_is_not_the_clients_default(asked, voice, language):
    settled = settle_language(CATALOG, Options(**asked))
    assert (settled.voice, settled.language) == (voice, language)
