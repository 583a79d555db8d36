import pickle

import msgspec
import pytest
from safetensors.numpy import save_file

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.options import Options
from support.voices import MEDIUM, card_of

TEXT = "Water, cinco de 20."


@pytest.fixture
def stored(tmp_path):
    """Opens a converted voice of that name and espeak voice. A card reads only the header."""

    def open_voice(name, espeak_voice):
        config = msgspec.structs.replace(card_of(MEDIUM).config, espeak_voice=espeak_voice)
        save_file({}, tmp_path / f"{name}.safetensors", config.to_header())
        return open_card(prepare(f"piper:{tmp_path / name}.safetensors"))

    return open_voice


def tokens(card, text, **options):
    _, narrator, stream = Catalog([card]).open(Options(**options))
    stream.push(text)
    stream.flush()
    return [phrase.tokens for sentence in iter(stream.pop, None) for phrase in narrator.phrases(sentence)]


@pytest.mark.parametrize(
    ("name", "espeak_voice", "own_tags", "other_tag"),
    [
        ("en_US-amy-low", "en-us", ["en", "EN", "en_US", "en-US", ""], "en-GB"),
        ("en_US-john-medium", "en", ["en", "en-us", "en_US"], "de"),
        ("en_GB-alan-low", "en-gb-x-rp", ["en", "en-GB", "en-gb-x-rp"], "en_US"),
        ("pt_BR-faber-medium", "pt-br", ["pt", "PT_br"], "pt-PT"),
        ("es_AR-daniela-high", "es-419", ["es", "es-AR", "es-419"], "es-ES"),
        ("es_ES-davefx-medium", "es", ["es", "es-ES"], "es-419"),
        ("mine", "en-US", ["en", "en-us"], "en-gb"),
    ],
)
def test_a_voice_keeps_the_phonemes_it_was_trained_on_unless_another_language_or_region_is_asked_for(
    stored, name, espeak_voice, own_tags, other_tag
):
    card = stored(name, espeak_voice)
    trained = [card.tokenizer.tokens(TEXT)]
    assert [tag for tag in own_tags if tokens(card, TEXT, language=tag, normalize=False) != trained] == []
    assert tokens(card, TEXT, language=other_tag, normalize=False) != trained


@pytest.mark.parametrize("text", ["مرحبا، كيف حالك اليوم؟", "أنا لا أتكلّم العربيّة جيّداً", "ﻣﺮﺣﺒﺎ", "نَعَمْ. شكرا."])
def test_arabic_without_vowel_marks_is_refused_by_the_voices_name(stored, caplog, text):
    card = stored("ar_JO-kareem-low", "ar")
    (warning,) = caplog.messages
    assert warning.startswith("ar_JO-kareem-low speaks Arabic only with its vowel marks")
    with pytest.raises(SpeechError, match="ar_JO-kareem-low speaks Arabic only with its vowel marks") as caught:
        tokens(card, text)
    assert (caught.value.code, caught.value.param) == ("invalid_request", "text")


@pytest.mark.parametrize("text", ["مَرْحَبًا، كَيْفَ حَالَكَ الْيَوْمَ؟", "السَّلَامُ عَلَيْكُم", "لا", "25"])
def test_arabic_with_its_vowel_marks_reaches_espeak_with_them(stored, text):
    card = stored("ar_JO-kareem-low", "ar")
    assert tokens(card, text) == [card.tokenizer.tokens(text)]


def test_settled_options_reach_another_process_with_a_familys_own():
    card = open_card(prepare("chattts", seeded=True))
    settled = Catalog([card]).settle(Options(language="EN_gb", top_k=5, top_p=None))[2]
    assert (settled.language, settled.own) == ("en-gb", {"top_k": 5})
    assert Options.model_validate_json(settled.model_dump_json()) == pickle.loads(pickle.dumps(settled)) == settled
