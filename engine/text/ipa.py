"""Tells IPA from the paths and titles that are written in the same brackets."""

import re

_STRESS_OR_LENGTH = re.compile("[ˈˌːˑ]")
_OWN_LETTERS = "\u0250-\u02b8\u02de\u02e5-\u02e9\u0303\u0329\u032f\u0361ᵊᵻæðøŋœθβχ"
_OWN_LETTER = re.compile(f"[{_OWN_LETTERS}]")
# The capitals are diphthongs in Kokoro's spelling.
_TRANSCRIPTION = re.compile(rf"[a-zAIOQWYçãẽĩõũ{_OWN_LETTERS}\u0300-\u036f‿ .,;:!?'()]+")


def is_ipa(text: str) -> bool:
    """It takes a symbol that ordinary spelling lacks, so `guide` and `niv` are not, and `nˈiv` and `kæt` are."""
    return bool(_STRESS_OR_LENGTH.search(text) or (_OWN_LETTER.search(text) and _TRANSCRIPTION.fullmatch(text)))


def between_slashes(text: str, *, may_be_path: bool = False) -> str | None:
    inner = text[1:-1]
    if text != f"/{inner}/" or "/" in inner:
        return None
    is_plain_ipa = _TRANSCRIPTION.fullmatch(inner) and (not may_be_path or inner[0] == "'")
    return inner.strip() if is_plain_ipa or is_ipa(inner) else None
