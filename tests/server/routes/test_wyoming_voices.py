"""The names, languages and speakers that Home Assistant sees and sends."""

import msgspec
import pytest
from wyoming.event import Event
from wyoming.info import Info

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.card import Card
from evenvox.engine.models.piper.offered import OfferedCard
from evenvox.engine.models.piper.store import download, read_catalogue
from evenvox.server.routes.wyoming.voices import Voice, describe
from support.voices import MEDIUM, card_of

FRENCH = "fr_FR-mls-medium"  # its speaker 2 is named 123


class Plain(Card):
    load = usual_seconds = narrator = None

    def __init__(self, voice, language):
        self.id, self.voices, self.language = voice, [voice], language


@pytest.fixture(scope="module")
def catalog():
    return Catalog([card_of(MEDIUM), *(OfferedCard(offer, "") for offer in read_catalogue() if offer.key != MEDIUM)])


def listed(catalog):
    info = Info.from_event(Event("info", msgspec.json.decode(msgspec.json.encode(describe(catalog)))))
    return {voice.name: voice for voice in info.tts[0].voices}


def chosen(catalog, **voice):
    return catalog.find_voice(Voice(**voice).options(catalog))[1]


def test_the_catalogue_is_listed_as_installed_under_its_own_locales_and_with_its_speakers(catalog):
    voices = listed(catalog)
    assert voices.keys() == {offer.key for offer in read_catalogue()}
    for offer in read_catalogue():
        voice = voices[offer.key]
        assert (voice.installed, voice.languages[0]) == (True, offer.language.code)
        assert [speaker.name for speaker in voice.speakers or ()] == list(offer.speaker_id_map)
    assert voices["en_GB-cori-high"].description == "Cori (en_GB, high)"
    assert len({voice.description for voice in voices.values()}) == len(voices)


@pytest.mark.parametrize(
    ("voice", "tag", "languages"),
    [
        ("bm_fable", "en-gb", ["en_GB", "en"]),
        ("mine", "en-gb-x-rp", ["en_GB", "en"]),
        ("mine", "de", ["de_DE", "de"]),
        ("mine", "cmn", ["zh_CN", "zh"]),
        ("mine", "pt", ["pt_PT", "pt"]),
        ("mine", "es-419", ["es_419", "es"]),
        ("mine", "xyz", ["xyz"]),
        ("no_NO-talesyntese-medium", "nb", ["no_NO", "no"]),
    ],
)
def test_a_voice_is_listed_under_its_region_and_under_its_whole_language(voice, tag, languages):
    assert listed(Catalog([Plain(voice, tag)]))[voice].languages == languages


def test_an_installed_voices_speakers_are_also_voices_that_settings_can_offer(monkeypatch):
    config = msgspec.structs.replace(card_of(MEDIUM).config, speakers={"ann": 0, "bob": 1})
    monkeypatch.setattr("evenvox.engine.models.piper.card.read_config", lambda _: config)
    catalog = Catalog([card := open_card(prepare(f"piper:{MEDIUM}"))])
    voice, *own = listed(catalog).values()
    assert [(each.name, each.speakers) for each in own] == [(f"{MEDIUM}:ann", None), (f"{MEDIUM}:bob", None)]
    assert [speaker.name for speaker in voice.speakers] == ["ann", "bob"]
    assert chosen(catalog, name=f"{MEDIUM}:bob") == chosen(catalog, speaker="1") == f"{MEDIUM}:bob"
    assert card.title_of(f"{MEDIUM}:bob") == "Ljspeech: bob (en_US, medium)"


@pytest.mark.parametrize(("speaker", "name"), [("123", "123"), ("2", "123"), (2, "123"), (0, "1840"), (1840, "1840")])
def test_a_speaker_is_taken_by_name_or_by_number(catalog, speaker, name):
    assert chosen(catalog, name=FRENCH, speaker=speaker) == f"{FRENCH}:{name}"


def test_a_number_is_a_number_before_it_is_a_name(catalog):
    speaker = chosen(catalog, name=FRENCH, speaker=123).partition(":")[2]
    assert catalog.cards[FRENCH].speakers[speaker] == 123


@pytest.mark.parametrize("voice", [{"name": FRENCH, "speaker": -1}, {"speaker": 1}, {"name": "en-us-nobody-low"}])
def test_a_speaker_or_voice_that_does_not_exist_is_refused(catalog, voice):
    with pytest.raises(SpeechError, match="is not one of"):
        chosen(catalog, **voice)


def test_every_name_from_before_piper_1_still_finds_its_voice(catalog):
    published = msgspec.json.decode(download("voices.json").read_bytes())
    aliases = {alias: name for name in catalog.cards for alias in published[name]["aliases"]}
    assert "en-us-lessac-low" in aliases
    assert {alias: chosen(catalog, name=alias) for alias in aliases} == aliases


def test_a_language_alone_picks_a_medium_voice_of_one_speaker_from_the_catalogue(catalog):
    assert chosen(catalog, language="fr") == "fr_FR-siwis-medium"
