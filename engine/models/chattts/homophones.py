"""Respells the Chinese characters that a vocabulary lacks with ones that sound the same."""

from collections import Counter
from collections.abc import Collection

from pypinyin import Style, lazy_pinyin, pinyin
from pypinyin.phrases_dict import phrases_dict

from evenvox.engine.models.chattts.vocabulary import is_common

_TONES = "12345"


class Homophones:
    def __init__(self, known: Collection[str]) -> None:
        self._known = frozenset(known)
        uses = Counter("".join(phrases_dict))
        readings = {han: pinyin(han, Style.TONE3, heteronym=True, neutral_tone_with_five=True)[0] for han in known}
        # The model is surest of a character that is common and is only ever read one way.
        self._by_sound: dict[str, str] = {}
        for han in sorted(known, key=lambda han: (not is_common(han), len(readings[han]) > 1, -uses[han], han)):
            usual = readings[han][0]
            self._by_sound.setdefault(usual, han)
            self._by_sound.setdefault(usual.rstrip(_TONES), han)

    def respell(self, characters: str) -> str:
        """Each is read as in its word. Failing its tone, any tone serves; failing its syllable, it stays as it is."""
        if self._known.issuperset(characters):
            return characters
        sounds = lazy_pinyin(characters, Style.TONE3, errors=list, neutral_tone_with_five=True)  # type: ignore[arg-type]
        return "".join(
            han if han in self._known else self._by_sound.get(sound) or self._by_sound.get(sound.rstrip(_TONES), han)
            for han, sound in zip(characters, sounds, strict=True)
        )
