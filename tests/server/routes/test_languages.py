"""Voices' own languages, and how the `language` that Cartesia's and Wyoming's clients send meets them."""

import pytest

from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options
from support.polyglot import Polyglot
from support.served import Socket, post_speech, sound_alike


@pytest.fixture(scope="module")
def catalog():
    return Catalog([Polyglot("one", amy="en-us"), Polyglot("many", joe="en-us", bm_fable="en-gb", eva="de")])


@pytest.mark.parametrize(
    ("asked", "voice", "language"),
    [
        ({"language": "de-DE", "model": "sonic-3"}, "eva", None),
        ({"language": "de", "model": "many"}, "eva", None),
        ({"language": "en"}, "amy", None),
        ({"language": "en-GB"}, "bm_fable", None),
        ({"language": "fr"}, None, "fr"),
        ({"language": "de", "model": "one"}, None, "de"),
        ({"language": "en", "voice": "eva"}, "eva", None),
        ({"language": "de", "voice": "amy"}, "amy", "de"),
    ],
)
def test_a_language_picks_a_voice_and_overrides_one_only_if_it_is_not_the_clients_default(
    catalog, asked, voice, language
):
    settled = catalog.with_language_as_hint(Options(**asked))
    assert (settled.voice, settled.language) == (voice, language)


@pytest.mark.parametrize(
    ("asked", "reading"),
    [
        ({"voice": "joe"}, "March"),
        ({"voice": "fable"}, "April"),
        ({"voice": "bm_fable", "language": "en"}, "April"),
        ({"voice": "bm_fable", "language": "EN"}, "April"),
        ({"voice": "bm_fable", "language": "en-us"}, "March"),
        ({"voice": "eva"}, "dritter April"),
    ],
)
def test_text_is_read_by_the_rules_of_the_voices_own_language(catalog, asked, reading):
    options = Options(**asked)
    _, _, text = catalog.open(options)
    text.push("3/4/2025")
    text.flush()
    assert reading in text.pop().text


def test_a_voices_own_language_changes_nothing_over_rest_or_the_socket(server):
    """The default voice is American, and was trained on espeak's `en`, which is British."""
    text, fixed = "Water, dance.", {"seed": 1, "sample_rate": 22050}
    plain = post_speech(server, text, **fixed).content
    assert sound_alike(post_speech(server, text, language="en_US", **fixed).content, plain)
    with Socket(server) as socket:
        assert sound_alike(socket.say(text, language="en-US", **fixed).pcm, plain)
