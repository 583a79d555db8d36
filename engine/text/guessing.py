"""Tells which language's rules a text needs, for a model that is not told its language either."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import groupby
from operator import itemgetter

from .characters import HAN, UNSPACED
from .languages import Language, find_language
from .rewriting import word_set

# Only after a plain word: "March 3," and "COME HERE," may be read differently once the rest is known.
CLAUSE_END = re.compile(rf"[,;:](?<=[^\W\d_A-Z]{{2}}.) |[，；：](?<=[{UNSPACED}].)")

# A word that is common in English and elsewhere, such as "in" or "no", is in no list.
_COMMON_WORDS = {
    "en": "the and of to is it you that she they we for with at this from have had are were be but not what there my "
    "your by or its his our out up about been would can on i",
    "de": "der die das den dem des ein eine einen einem einer und ist sind nicht ich wir sie er es ihr ihre mit von zu "
    "zum zur im auf für um bis bei nach aus auch sich habe haben wird wurde noch nur oder aber sehr bitte danke hallo "
    "heute uhr jahre kostet",
    "es": "el la los las un una y es son está están de del al en que se lo le su sus mi tu por para con sin pero muy "
    "más hay tengo tiene fue hasta desde este esta como cuando hola gracias hoy años horas cuesta",
    "fr": "le la les un une et est sont de du des au aux en que qui se ne pas je il elle nous vous ils ce cette son sa "
    "ses mon votre dans sur avec sans mais très par à y l d j n qu c bonjour merci ans heures coûte",
    "it": "il lo la le gli un una e è sono di del della dei delle al alla alle nel nella sul da dal che si non ho ha "
    "abbiamo mi su con ma più molto anche questo questa l all dell ciao grazie oggi anni ore costa",
    "pt": "o os um uma e é são está estão de da dos das ao à às em na nos nas que se não eu ele ela você seu sua meu "
    "por para com sem mas muito mais há tenho tem foi até desde este esta como olá obrigado hoje anos horas custa",
}
_WORDS = {code: word_set(words) for code, words in _COMMON_WORDS.items()}
_LETTERS = {"de": "äöüß", "es": "ñ¿¡áíóú", "fr": "çèéêëîôùûœ", "it": "àèìòù", "pt": "ãõçáéêíóôú"}
_SCRIPTS = re.compile(r"(?P<ru>[а-яё]+)|(?P<ja>[ぁ-ヺ]+)|(?P<ko>[가-힣]+)")
_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(r"(?<![\w./@-])[¿¡]?[^\W\d_]+(?![\w/@]|\.\w)")
_LEAD = 2  # in words. One could be a name, as in "Los Angeles".


class Guesser:
    """It starts in a voice's `own` language, and keeps to each until a clause is clearly one of the `others`.

    Nothing after a clause counts, so the text is read the same however early that clause is released.
    """

    def __init__(self, own: Language, others: Collection[str]) -> None:
        self._own = self._current = own.code
        self._languages = {code: find_language(code) for code in others} | {own.code: own}
        self._has_choice = len(self._languages) > 1

    def language_after(self, text: str) -> Language:
        """For the end of `text`, which follows what has been read."""
        return self._languages[self._clauses(text)[-1][0] if self._has_choice else self._own]

    def verbalize(self, text: str) -> str:
        if not self._has_choice:
            return self._languages[self._own].load()[0](text)
        clauses = self._clauses(text)
        self._current = clauses[-1][0]
        runs = groupby(clauses, key=itemgetter(0))
        return "".join(self._languages[code].load()[0]("".join(clause for _, clause in run)) for code, run in runs)

    def _clauses(self, text: str) -> list[tuple[str, str]]:
        code, start, found = self._current, 0, []
        for end in [*(mark.end() for mark in CLAUSE_END.finditer(text)), len(text)]:
            found.append((code := self._language_of(text[start:end], code), text[start:end]))
            start = end
        return found

    def _language_of(self, clause: str, current: str) -> str:
        scores = self._scores(clause)
        if _HAN.search(clause) and not scores["ja"] and current not in ("en", "zh", "ja", "ko"):
            return "zh" if self._own != "en" and "zh" in self._languages else self._own
        (best, most), (_, second) = scores.most_common(2)
        if most == second or best not in self._languages:
            return current
        # The English rules and the Chinese ones each read both.
        if best == self._own or (best, self._own) == ("en", "zh"):
            return self._own
        return best if most - scores[current] >= _LEAD else current

    def _scores(self, clause: str) -> Counter[str]:
        scores = Counter(dict.fromkeys(_COMMON_WORDS, 0))
        for place, written in enumerate(_WORD.findall(clause)):
            word = written.lower()
            if written == word or not place:  # the others may be names
                scores.update(code for code, words in _WORDS.items() if word in words)
            if not word.isascii():
                scores.update(code for code, letters in _LETTERS.items() if not set(word).isdisjoint(letters))
        for run in () if clause.isascii() else _SCRIPTS.finditer(clause.lower()):
            scores[run.lastgroup or ""] += _LEAD
        return scores
