"""Each family's voices on the hub."""

from collections.abc import Iterable, Iterator

from huggingface_hub import try_to_load_from_cache

from evenvox.engine.models import FAMILIES, families
from evenvox.engine.models.chattts import card as chattts_card
from evenvox.engine.models.chattts import layout as chattts_layout
from evenvox.engine.models.kokoro import store as kokoro_store
from evenvox.engine.models.kokoro.extras import EXTRAS
from evenvox.engine.models.kokoro.phonemes import AMERICAN, LANGUAGES
from evenvox.engine.models.kokoro.published import REPOSITORY as KOKORO_REPOSITORY
from evenvox.engine.models.piper import store as piper_store
from evenvox.engine.models.piper.catalogue import Offer
from evenvox.engine.models.piper.names import parts_of
from evenvox.engine.models.qwen3_tts import card as qwen_card
from evenvox.engine.models.qwen3_tts import layout as qwen_layout
from evenvox.engine.models.qwen3_tts.published import DEFAULT_REPOSITORY, published_config
from evenvox.server.commands.directory.entry import Entry

# The makers' own, as kokoro-js 1.2.1 gives them for the English voices.
KOKORO_GRADES = {
    "A": "af_heart", "A-": "af_bella", "B-": "af_nicole bf_emma",
    "C+": "af_aoede af_kore af_sarah am_fenrir am_michael am_puck",
    "C": "af_alloy af_nova bf_isabella bm_fable bm_george", "C-": "af_sky", "D+": "bm_lewis",
    "D": "af_jessica af_river am_echo am_eric am_liam am_onyx bf_alice bf_lily bm_daniel", "D-": "am_santa",
    "F+": "am_adam",
}  # fmt: skip
QWEN_LANGUAGES = tuple(qwen_card.LANGUAGES)


def piper_voices(catalogue: Iterable[Offer]) -> Iterator[Entry]:
    """With those that have been fetched, whether or not the catalogue has them."""
    offers = {offer.key: offer for offer in catalogue}
    fetched = {path.stem for path in piper_store.fetched_folder().glob(f"*{piper_store.CONVERTED}")}
    for name in sorted(offers.keys() | fetched):
        details = _size_and_speakers(offers[name]) if name in offers else ""
        if parts := parts_of(name):
            yield Entry(f"piper:{name}", name, (parts.tag,), parts.quality, name in fetched, details)


def _size_and_speakers(offer: Offer) -> str:
    speakers = len(offer.speaker_id_map)
    return f"{offer.size_bytes / 1e6:3.0f} MB" + (f"  {speakers} speakers" if speakers > 1 else "")


def other_voices() -> Iterator[Entry]:
    for name, file in kokoro_store.VOICE_FILES.items():
        yield kokoro_voice(name, file)
    for name in published_config(DEFAULT_REPOSITORY).model.talker_config.spk_id:
        languages = dict.fromkeys([qwen_card.NATIVE_LANGUAGES.get(name, "en"), *QWEN_LANGUAGES])
        yield Entry("qwen3-tts", name, tuple(languages), is_installed=has_qwen(DEFAULT_REPOSITORY))
    yield chattts_voice("default")
    yield from (Entry(name, "") for name in families() if name not in FAMILIES)


def kokoro_voice(name: str, *files: str) -> Entry:
    letter = name[0] if name[1:3] in ("f_", "m_") else ""
    extra = EXTRAS.get(letter)  # which is named for its language
    language = extra.name if extra else LANGUAGES.get(letter, AMERICAN).tag
    details = f"needs the extra {extra.name}" if extra and not extra.is_installed() else ""
    grade = next((f"grade {grade}" for grade, names in KOKORO_GRADES.items() if name in names.split()), "")
    is_installed = _has(KOKORO_REPOSITORY, [kokoro_store.MODEL_FILE, *files])
    return Entry("kokoro", name, (language,), grade, is_installed, details)


def chattts_voice(name: str) -> Entry:
    is_installed = _has(chattts_layout.REPOSITORY, chattts_layout.PART_FILES.values())
    return Entry("chattts", name, chattts_card.LANGUAGES, is_installed=is_installed, details="non-commercial")


def has_qwen(repository: str) -> bool:
    return _has(repository, qwen_layout.FILES)


def _has(repository: str, files: Iterable[str]) -> bool:
    return all(isinstance(try_to_load_from_cache(repository, file), str) for file in files)
