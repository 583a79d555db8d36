"""Arabic is usually written without its short vowels, which espeak then leaves out: مرحبا becomes "mrhba".

piper-tts restores them with a network of its own. We have none, so text that lacks them is refused.
"""

import logging
import re
import unicodedata
from pathlib import Path

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.piper.config import read_config

log = logging.getLogger(__name__)

_CAUSE = "speaks Arabic only with its vowel marks (tashkeel), which Evenvox does not add"
_CONSONANT = re.compile("[\u0621\u0623-\u0626\u0628-\u063a\u0641-\u0647]")  # not the letters of long vowels
_VOWEL_MARK = re.compile("[\u064b-\u0650\u0652]")  # not shadda, which unmarked text often has


def is_arabic(language: str) -> bool:
    return language.partition("-")[0] == "ar"


def warn_of_vowel_marks(voice: Path) -> None:
    if is_arabic(read_config(voice).espeak_voice):
        log.warning("%s %s: text without them is refused", voice.stem, _CAUSE)


def check_vowel_marks(text: str, voice: str) -> None:
    """Marked text has a mark on nearly every consonant, but for the article's and sometimes a word's last."""
    letters = unicodedata.normalize("NFKC", text)
    if len(_VOWEL_MARK.findall(letters)) < len(_CONSONANT.findall(letters)) // 2:
        raise SpeechError("invalid_request", f"{voice} {_CAUSE}: add them to {text[:40]!r}", "text")
