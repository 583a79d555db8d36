"""The minus sign in languages without rules of their own. Phonemizers often take it for a hyphen, and drop it."""

from functools import lru_cache

from .rewriting import Rule, table

_WORDS = table("""
    am/ti=ኔጌቲቭ, an=menos, ar=سالب, as/bn/bpy=মাইনাস, az=mənfi, ba/bg/cv/kk/ky/mk/nog/ru/tt=минус, be=мінус, ca=menys
    cs/sk=mínus, cy=minws, el/grc=μείον, et/fi=miinus, fa=منفی, ga=míneas, gu=માઇનસ, yue=負, he=מינוס
    hi/kok/mr/ne=माइनस, ht=mwens, hu=mínusz, hy/hyw=մինուս, is=mínus, ja=マイナス, ka=მინუს, kn=ಮೈನಸ್, ko=마이너스
    lv/ltg=mīnus, ml=മൈനസ്, ms=negatif, my=အနုတ်, or=ମାଇନସ, pa=ਮਾਈਨਸ, sd/ur=منفی, si=සෘණ, sw=hasi, ta=மைனஸ், te=మైనస్
    th=ลบ, tr=eksi, mi=tōraro, ug=مىنۇس, uk=мінус, vi=âm
""")
# A hyphen after a word joins it to the number, except in scripts without spaces.
_SIGN = r"(?<![^\W\u0e00-\u0e7f\u3040-\u9fff])(?<!\D-)(?<![)\u0900-\u0dff])[-–](?=[$€£₹¥]?\.?\d)|−"


@lru_cache(maxsize=64)
def reader(code: str) -> Rule:
    return Rule(_SIGN, _WORDS.get(code, "minus") + " ", needs="[-–−]")
