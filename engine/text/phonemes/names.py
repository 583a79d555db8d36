"""Names that English spelling rules get wrong."""

import re
from functools import lru_cache

from evenvox.engine.text.phonemes.espeak_ng import espeak

NAMES = dict(
    entry.split("=")
    for entry in """
    Aisling=ˈæʃlɪŋ Aine=ˈɔːnjə Áine=ˈɔːnjə Aoibhe=ˈiːvə Aoibheann=ˈiːvən Bronagh=ˈbroʊnə Caoimhe=ˈkiːvə Cathal=ˈkæhəl
    Ciaran=ˈkɪrɔːn Ciarán=ˈkɪrɔːn Cillian=ˈkɪliən Clodagh=ˈkloʊdə Daithi=ˈdɑːhi Darragh=ˈdærə Diarmuid=ˈdɪrmɪd
    Eilidh=ˈeɪli Eoghan=ˈoʊən Eoin=ˈoʊɪn Fionn=ˈfɪn Grainne=ˈɡrɔːnjə Gráinne=ˈɡrɔːnjə Mairead=məˈreɪd Meadhbh=ˈmeɪv
    Mhairi=ˈvɑːri Niamh=ˈniːv Oisin=ʌˈʃiːn Oisín=ʌˈʃiːn Orlaith=ˈɔːrlə Padraig=ˈpɔːdrɪɡ Pádraig=ˈpɔːdrɪɡ Roisin=roʊˈʃiːn
    Róisín=roʊˈʃiːn Ruairi=ˈrʊri Sadhbh=ˈsaɪv Saoirse=ˈsɪrʃə Sinead=ʃɪˈneɪd Sinéad=ʃɪˈneɪd Siobhán=ʃɪˈvɔːn Tadhg=ˈtaɪɡ
    Sian=ˈʃɑːn Siân=ˈʃɑːn Dafydd=ˈdævɪð Ioan=ˈjoʊən Rhys=ˈriːs
    Joaquin=wɑːˈkiːn Joaquín=wɑːˈkiːn Alejandra=ˌælɪˈhɑːndrə Alejandro=ˌælɪˈhɑːndroʊ Guillermo=ɡiˈjɛrmoʊ Jesús=heɪˈsuːs
    Jimena=hiˈmeɪnə Ximena=hiˈmeɪnə Jimenez=hiˈmɛnɛz Jiménez=hiˈmɛnɛz Julio=ˈhuːlioʊ Juana=ˈwɑːnə Juarez=ˈwɑːrɛz
    Quixote=kiˈhoʊti Oaxaca=wəˈhɑːkə Xochitl=ˈsoʊtʃi Joao=ʒuˈaʊ João=ʒuˈaʊ Guillaume=ɡiˈoʊm Francois=frɑːnˈswɑː
    François=frɑːnˈswɑː Benoit=bɛnˈwɑː Thibault=tiˈboʊ Anais=ˌɑːnɑːˈiːs Anaïs=ˌɑːnɑːˈiːs Yves=ˈiːv Mbappe=əmˈbɑːpeɪ
    Mbappé=əmˈbɑːpeɪ Giuseppe=dʒuˈsɛpi Giulia=ˈdʒuːliə Chiara=kiˈɑːrə Joachim=ˈjoʊəkɪm Jurgen=ˈjʊrɡən Jürgen=ˈjʊrɡən
    Wojciech=ˈvɔɪtʃɛk Krzysztof=ˈkʃɪʃtɔf Grzegorz=ˈɡʒɛɡɔʃ Agnieszka=æɡˈnjɛʃkə Lukasz=ˈwuːkæʃ Łukasz=ˈwuːkæʃ
    Wroclaw=ˈvrɔtswɑːf Wrocław=ˈvrɔtswɑːf Kyiv=ˈkiːɪv Lviv=ləˈviːv Nguyen=ˈwɪn Ng=ˈɪŋ Huynh=ˈhwɪn Hmong=ˈmɔŋ
    Hwang=ˈhwɑːŋ
    Xi=ˈʃiː Xu=ˈʃuː Qi=ˈtʃiː Cai=ˈtsaɪ Cao=ˈtsaʊ Huawei=ˈwɑːweɪ Xiaomi=ˈʃaʊmi Xiao=ˈʃaʊ Xiaoming=ˌʃaʊˈmɪŋ
    """.split()  # noqa: SIM905
)
"""In IPA, as an English speaker says them."""

# Two consonants that begin no English word, in a word that has a vowel.
_HARD_START = re.compile(
    r"(?!Mc|(?:[BCFGKP][lr]|[DTW]r|[CGKPRSTWZ]h|S[cklmnpqtvwz]|[DGKT]w|[GK]n|[PT]s|Ll|Cz)[hlr]?[aeiouy])"
    r"[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]+[aeiouy][a-z]*(?:'s)?"
).fullmatch
_PINYIN_X = re.compile("X(?=i[aeou]|in|u[ae])").match


def is_hard_to_start(word: str) -> bool:
    return bool(_HARD_START(word) or _PINYIN_X(word))


@lru_cache(1024)
def eased(word: str, tag: str) -> str:
    """The phonemes of a name such as Vrzzik or Ndlovu, whose first letters espeak would spell out."""
    if _PINYIN_X(word):
        return espeak().phonemes(f"Sh{word[2:] if word[1] == 'i' and word[2] != 'n' else word[1:]}", tag)
    own, letter = espeak().phonemes(word, tag), espeak().phonemes(word[0], tag)
    sound = letter.replace("ˈ", "")
    if not own.replace("ˈ", "").replace("ˌ", "").startswith(sound):
        return own
    if word[0] in "MN":
        return espeak().phonemes(f"U{word.lower()}", tag)
    return espeak().phonemes(f"{word[0]}{'e' if word[1] == 'r' else 'u' if word[0] in 'CG' else 'i'}{word[1:]}", tag)
