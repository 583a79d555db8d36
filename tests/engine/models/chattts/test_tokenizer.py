import json
import random
import string
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer as Oracle

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import Source, open_card
from evenvox.engine.models.chattts.layout import TOKENIZER_FILE
from evenvox.engine.models.chattts.tokenizer import Tokenizer
from evenvox.engine.options import Options
from support.chattts import TAGS

GB_2312 = [han for han in map(chr, range(0x4E00, 0xA000)) if han.encode("gb2312", "ignore")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """ChatTTS's vocabulary is this one, lowercased and with its tags added."""
    file = json.loads(Path(hf_hub_download("google-bert/bert-base-chinese", "tokenizer.json")).read_text())
    file["normalizer"]["lowercase"] = True
    first, like = len(file["model"]["vocab"]), file["added_tokens"][0]
    file["added_tokens"] += [like | {"id": token, "content": tag} for token, tag in enumerate(TAGS, first)]
    folder = tmp_path_factory.mktemp("chattts")
    (folder / TOKENIZER_FILE).parent.mkdir(parents=True)
    (folder / TOKENIZER_FILE).write_text(json.dumps(file))
    return folder


@pytest.fixture(scope="module")
def published(folder):
    return Tokenizer(Source("chattts", str(folder)))


@pytest.fixture(scope="module")
def seeded_card():
    return open_card(Source("chattts", "", seeded=True))


def read(tokenizer, text):
    pieces = {token: piece for piece, token in tokenizer.ids.items()}
    return "".join(pieces[token] for token in tokenizer.encode(text))


def test_words_are_divided_as_the_tokenizers_package_divides_them(folder, published):
    chance, oracle = random.Random(0), Oracle.from_file(str(folder / TOKENIZER_FILE))
    english = [piece.removeprefix("##") for piece in published.ids if piece.isascii() and piece[-1].isalpha()]
    parts = [*filter(str.isalpha, english), *string.ascii_letters]
    text = " ".join("".join(chance.choices(parts, k=chance.randint(1, 3))) for _ in range(3000)) + ", 你好[laugh]."
    assert published.encode(text) == oracle.encode(text, add_special_tokens=False).ids


def test_the_stand_in_has_no_character_that_the_published_vocabulary_lacks(published, seeded_card):
    assert sum(han not in published.ids for han in GB_2312) == 1472
    assert {piece for piece in seeded_card.tokenizer.ids if not piece.isascii()} <= published.ids.keys()


def test_every_character_of_the_simplified_standard_is_one_token(published):
    assert len(published.encode("".join(GB_2312))) == len(GB_2312)


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("医生用镊子夹起棉球。", "医生用啮子夹起棉球。"),
        ("一丘之貉", "一丘之河"),
        ("貉绒", "毫绒"),
        ("牛哞哞叫", "牛谋谋叫"),  # no character is mou1
    ],
)
def test_a_missing_character_is_spoken_as_a_homophone_of_its_reading_in_the_word(published, written, spoken):
    assert read(published, written) == spoken


def test_a_character_of_unknown_sound_is_quoted_and_does_not_shift_its_neighbours(published):
    with pytest.raises(SpeechError, match="'㐂'"):
        published.encode("镊㐂㐂镊")


def test_timestamps_keep_the_written_characters(seeded_card):
    text = "医生用镊子夹起棉球。"
    _, narrator, stream = Catalog([seeded_card]).open(Options(timestamps=True))
    stream.push(text)
    stream.flush()
    (phrase,) = narrator.phrases(stream.pop())
    assert [word.text for word in phrase.words] == [text]
