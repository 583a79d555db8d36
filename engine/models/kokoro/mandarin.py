"""Mandarin as Kokoro learnt it: jieba's words and pypinyin's syllables, in IPA with an arrow for each tone."""

import re
from collections.abc import Iterator
from functools import cache

from evenvox.engine.models.kokoro.unspaced import UnspacedAlphabet, UnspacedLanguage, foreign
from evenvox.engine.text.characters import HAN
from evenvox.engine.text.phonemes.alphabet import Said
from evenvox.engine.text.rewriting import table

_INITIALS = table("""
    b=p, p=pʰ, d=t, t=tʰ, g=k, k=kʰ, h=x, j=ʨ, q=ʨʰ, x=ɕ, zh=ꭧ, ch=ꭧʰ, sh=ʂ, r=ɻ, z=ʦ, c=ʦʰ
""")
# The tone is written after the last vowel.
_FINALS = table("""
    ao=au, e=ɤ, en=ən, eng=əŋ, ang=aŋ, ong=ʊŋ, er=ɚ, o/uo=wo, ia=ja, ian=jɛn, iang=jaŋ, iao=jau, ie=je, iou=jou, ing=iŋ
    iong=jʊŋ, ua=wa, uai=wai, uan=wan, uang=waŋ, uei=wei, uen=wən, ueng=wəŋ, v=y, ve=ɥe, van=ɥɛn, vn=yn
""")
_INTERJECTIONS = table("o=ɔ, yo=jɔ, ê=ɛ, m=m, n=n, ng=ŋ, hm=hm, hng=hŋ")
_TONES = dict(zip("12345", ("→", "↗", "↓", "↘", ""), strict=True))
_RUNS = re.compile(rf"([{HAN}]+)|[^\W{HAN}]+(?:['’.-][^\W{HAN}]+)*|\W")


@cache
def _syllable(pinyin: str) -> str:
    """From a spelling such as `zhong1`."""
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    plain, tone = pinyin[:-1], _TONES[pinyin[-1]]
    if plain in _INTERJECTIONS:
        return _INTERJECTIONS[plain] + tone
    initial, final = to_initials(plain), to_finals(plain)
    rhyme = "ɨ" if final == "i" and initial[:1] in ("z", "c", "s", "r") else _FINALS.get(final, final)
    vowels = rhyme.rstrip("nŋ")
    return _INITIALS.get(initial, initial) + vowels + tone + rhyme[len(vowels) :]


def _characters(text: str, at: int) -> Iterator[Said]:
    import rjieba
    from pypinyin import Style, lazy_pinyin

    for word in rjieba.cut(text):
        # A character that has no known reading is silent.
        syllables = lazy_pinyin(word, Style.TONE3, "ignore", neutral_tone_with_five=True)
        for index, pinyin in enumerate(syllables, 1):
            yield Said(at + index - 1, at + index, _syllable(pinyin) + " " * (index == len(syllables)))
        at += len(word)


class _Mandarin(UnspacedAlphabet):
    def pieces(self, text: str) -> Iterator[Said]:
        for run in _RUNS.finditer(text):
            if run[1]:
                yield from _characters(run[1], run.start())
            else:
                yield Said(*run.span(), foreign(run[0]))


LANGUAGE = UnspacedLanguage(
    "zh",
    _Mandarin,
    "cmn",
    {"[tʈ]ʂ": "ꭧ", "ts": "ʦ", "tɕ": "ʨ", "˧˩˧|˨˩˦|˨˩": "↓", "˧˥": "↗", "˥˩": "↘", "˥+": "→", "[ɻɹʐz]\u0329": "ɨ"},
)
