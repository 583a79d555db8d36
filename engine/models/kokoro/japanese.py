"""Japanese as Kokoro learnt it: each word's kana, in IPA without pitch. Open JTalk reads words and numbers."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from importlib.metadata import distribution
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np

from evenvox.engine.models.kokoro.unspaced import UnspacedAlphabet, UnspacedLanguage, foreign
from evenvox.engine.processes.companion import Companion
from evenvox.engine.text.phonemes.alphabet import Said
from evenvox.engine.text.phonemes.children import Children, start_host
from evenvox.engine.text.rewriting import table

_VOWELS = "aiɯeo"
_ROWS = table("""
    アイウエオ/ァィゥェォ=, カキクケコ=k, ガギグゲゴ=ɡ, サシスセソ=s, ザジズゼゾ=ʣ, タチツテト=t, ダヂヅデド=d
    ナニヌネノ=n, ハヒフヘホ=h, バビブベボ=b, パピプペポ=p, マミムメモ=m, ラリルレロ=ɾ
""")
_BEFORE_I = {"": ""} | table("s=ɕ, ʣ/d=ʥ, t=ʨ, n=ɲ, h=ç")
_KANA = {
    kana: (_BEFORE_I.get(onset, onset + "ʲ") if vowel == "i" else onset) + vowel
    for row, onset in _ROWS.items()
    for kana, vowel in zip(row, _VOWELS, strict=True)
} | table("""
    ス=sɨ, ズ/ヅ=zɨ, ツ=ʦɨ, フ=ɸɯ, ヴ=vɯ, ヤ/ャ=ja, ユ/ュ=jɯ, ヨ/ョ=jo, ワ/ヮ=βa, ヰ=i, ヱ=e, ヲ=o, ヵ=ka, ヶ=ke
    ン=ɴ, ッ=ʔ, ー=ː
""")
_SMALL = table("ァ=a, ィ=i, ゥ=ɯ, ェ=e, ォ=o, ャ=a, ュ=ɨ, ョ=o")
_GLIDES = table("イ=j, ウ=β, ク=kᵝ, グ=ɡᵝ")
_MORA = re.compile(f"([^{''.join(_SMALL)}ンッー])([{''.join(_SMALL)}])|.")
_LONG_I = re.compile("(?<=[イキシ])イ$")
_NASALS = {"mpb": "m", "kɡ": "ŋ", "ɲʨʥ": "ɲ", "ntdɾz": "n"}
_NASAL = re.compile("ɴ(?=(.))")
# Open JTalk's buffers are of a fixed size.
_PASSAGE = re.compile(r".{1,200}(?:[、。，\s]|\Z)|.{1,200}", re.DOTALL)
_FIELDS = ("string", "orig", "pron", "mora_size", "pos", "pos_group1")


def _start_open_jtalk() -> Companion:
    site = distribution("pyopenjtalk-plus").locate_file("")
    return start_host("open_jtalk_host", *_FIELDS, imports_from=str(site))


_open_jtalk = Children("Open JTalk", _start_open_jtalk)


@cache
def _mora(kana: str) -> str:
    if len(kana) == 1 or kana[0] not in _KANA:
        return _KANA.get(kana[-1], "")
    onset = _GLIDES.get(kana[0], _KANA[kana[0]][:-1])
    is_palatal = kana[1] in "ィャュョ" and onset in ("t", "d", "ɸ", "v", "ʦ")
    return onset + "ʲ" * is_palatal + _SMALL[kana[1]]


def _nasal(found: re.Match[str]) -> str:
    return next((nasal for followers, nasal in _NASALS.items() if found[1] in followers), "ɴ")


def _sounds(kana: str) -> str:
    return _NASAL.sub(_nasal, "".join(_mora(mora[0]) for mora in _MORA.finditer(kana)))


def _is_ending(word: Mapping[str, Any], before: Mapping[str, Any]) -> bool:
    """Whether it is said as part of the word before: a suffix, an inflection, or the rest of a number."""
    kind = word["pos_group1"]
    if kind == "接尾" or kind == before["pos_group1"] == "数":
        return True
    is_inflection = (word["pos"] == "助動詞" and word["orig"] not in ("です", "だ")) or word["string"] in (
        "て",
        "で",
        "だ",
    )
    return is_inflection and before["pos"] in ("動詞", "形容詞", "助動詞")


def _words(text: str) -> list[tuple[str, str]]:
    """Each as Open JTalk writes it, and its kana, if it has any."""
    words: list[tuple[str, str]] = []
    parts = msgspec.json.decode(_open_jtalk.ask("ja", [text])[0])
    for index, part in enumerate(parts):
        written = unicodedata.normalize("NFKC", part["string"])
        kana = part["pron"].replace("’", "") if part["mora_size"] else ""
        if part["pos"] == "形容詞":
            kana = _LONG_I.sub("ー", kana)
        if kana and words and words[-1][1] and _is_ending(part, parts[index - 1]):
            stem = words.pop()
            written, kana = stem[0] + written, stem[1] + kana
        words.append((written, kana))
    return words


def _places(read: str, text: str, offsets: list[int]) -> list[int]:
    """Where offsets of `read` fall in `text`. They differ chiefly in numbers, which Open JTalk rewrites in kanji."""
    runs = SequenceMatcher(None, read, text, autojunk=False).get_opcodes()
    places = np.interp(offsets, [0, *(run[2] for run in runs)], [0, *(run[4] for run in runs)])
    return [round(place) for place in places]


class _Japanese(UnspacedAlphabet):
    def pieces(self, text: str) -> Iterator[Said]:
        for passage in _PASSAGE.finditer(text):
            words = _words(passage[0].replace("\xa0", ""))
            offsets = list(accumulate((len(written) for written, _ in words), initial=0))
            edges = _places("".join(written for written, _ in words), passage[0], offsets)
            for (written, kana), start, end in zip(words, edges, edges[1:], strict=False):
                sounds = _sounds(kana) + " " * (kana[-1] != "ッ") if kana else foreign(written.replace("−", ","))
                yield Said(passage.start() + start, passage.start() + end, sounds)


LANGUAGE = UnspacedLanguage("ja", _Japanese, "ja", {"ts": "ʦ", "tɕ": "ʨ", "dʑ": "ʥ", "dz": "ʣ", "[ˈꜜ]|(?<=ɯ)ᵝ": ""})
