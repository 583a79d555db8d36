"""espeak-ng's text-to-phoneme rules, through its shared library."""

import ctypes
import os
import re
import threading
from functools import cache

import espeakng_loader

from evenvox.engine.errors import SetupError, SpeechError

_NO_AUDIO_OUTPUT = 2
_DO_NOT_EXIT = 0x8000
_UTF8 = 1
_IPA = 2
_MAX_DATA_PATH_BYTES = 128  # espeak keeps the path in a buffer of 160

# espeak drops punctuation, which the models need for their pauses and melody. So the text goes in clause by clause.
# A full stop after an initial or before a lower-case word ends no clause.
_CLAUSE_END = re.compile(
    r"""(?=\W)(  # the look-ahead only saves time
        (?:[,;:!?]|(?<!\b[A-Z])\.(?![.\s]*[a-z]))[.,;:!?]*(?=["'”’»)\]]*(?:\s|$))
        | (?<=\b[A-Z])\.$
        | \.{3,} | […—。，、；：！？،؛؟।]+ | \s[-–]+\s
    )""",
    re.VERBOSE,
)
_PLAIN_MARKS = str.maketrans("。，、；：！？،؛؟।…—–-", ".,,;:!?,;?.,;;,")
_LANGUAGE_SWITCH = re.compile(r"\([^()]*\)")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,12}){0,4}")


class _VoiceQuery(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
        ("unused", ctypes.c_byte * 16),
    )


class Espeak:
    """The library's state is global to the process, so there is one of these, and one lock."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        self._library.espeak_TextToPhonemes.restype = ctypes.c_char_p
        self._lock = threading.Lock()
        self._language = ""
        data = espeakng_loader.get_data_path()
        if self._library.espeak_Initialize(_NO_AUDIO_OUTPUT, 0, _short_path(data), _DO_NOT_EXIT) <= 0:
            raise SetupError(f"espeak-ng cannot load its data from {data}")

    def phonemes(self, text: str, language: str) -> str:
        """IPA, with each clause's closing mark as one of `.,;:!?`. Empty if the text has nothing to say."""
        pieces = _CLAUSE_END.split(text)
        clauses = []
        with self._lock:
            self._select(language)
            for clause, marks in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
                if spoken := self._convert(clause):
                    clauses.append(spoken + marks.strip()[:1].translate(_PLAIN_MARKS))
        return " ".join(clauses)

    def _select(self, language: str) -> None:
        if language == self._language:
            return
        # espeak opens a file of that name, so only language tags may reach it.
        tag = language.lower().replace("_", "-")
        self._language = ""
        if not _LANGUAGE_TAG.fullmatch(tag) or (
            self._library.espeak_SetVoiceByName(tag.encode())
            and self._library.espeak_SetVoiceByProperties(ctypes.byref(_VoiceQuery(languages=tag.encode())))
        ):
            message = f"language: {language!r} is not one that espeak-ng knows; use a tag such as en, en-us or de"
            raise SpeechError("invalid_request", message, "language")
        self._language = language

    def _convert(self, clause: str) -> str:
        encoded = clause.encode()
        cursor = ctypes.c_char_p(encoded)
        parts = []
        while cursor.value:
            parts.append(self._library.espeak_TextToPhonemes(ctypes.byref(cursor), _UTF8, _IPA) or b"")
        return " ".join(_LANGUAGE_SWITCH.sub("", b" ".join(parts).decode(errors="ignore")).split())


def _short_path(folder: str) -> bytes:
    """A name for the folder that lasts as long as the process, since espeak opens each language when first used."""
    path = os.fsencode(folder)
    return path if len(path) <= _MAX_DATA_PATH_BYTES else b"/proc/self/fd/%d" % os.open(path, os.O_RDONLY)


@cache
def espeak() -> Espeak:
    return Espeak()
