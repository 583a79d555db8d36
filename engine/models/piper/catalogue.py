"""The published Piper voices."""

import msgspec

# Their phonemes are not espeak's, which the catalogue does not say.
UNSUPPORTED = (
    "he_IL-saspeech-medium", "ja_JP-hi_fi_captain-medium", "th_TH-tsync2-medium", "uk_UA-ukrainian_tts-medium",
    "zh_CN-chaowen-medium", "zh_CN-xiao_ya-medium",
)  # fmt: skip


class Language(msgspec.Struct, frozen=True):
    code: str
    name_english: str
    country_english: str


class File(msgspec.Struct, frozen=True):
    size_bytes: int


class Offer(msgspec.Struct, frozen=True):
    """An entry of the catalogue."""

    key: str
    language: Language
    quality: str
    files: dict[str, File]
    speaker_id_map: dict[str, int] = {}

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files.values())
