"""espeak-ng's text-to-phoneme rules. It runs in child processes, where a crash fails only the text that caused it."""

import re
from collections.abc import Iterator
from itertools import chain

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import hazards, ipa, scripts
from evenvox.engine.text.phonemes.children import Children

BETWEEN_LINES = " — "
"""A mark that every model's spelling of the phonemes keeps, and that stands for nothing else."""

GAP, GAP_WITH_VOWEL = "\uf8f0", "\uf8f1"
"""Each stands in a text for a word that is not espeak's to say. The second is for one that begins with a vowel."""
_GAP = re.compile(f"(?:(?<=\\w)-)?([{GAP}{GAP_WITH_VOWEL}])(?:-(?=[^\\s-]))?")
_STAND_INS = {GAP: " [\x02m'ambmbm]] ", GAP_WITH_VOWEL: " [\x02'ambmbm]] "}
_SPOKEN_STAND_IN = re.compile(r"(?<!\S)\S*?m\W?bm\W?bm[^\s.,;:!?]*")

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
_NOT_PHONEMES = re.compile(r"\([^()]*\)|[\x00-\x1f—]")  # "(en)" marks a switch of language
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,12}){0,4}")


class Espeak:
    def __init__(self, children: Children) -> None:
        self.children = children

    def phonemes(self, text: str, language: str) -> str:
        """IPA, with each clause's closing mark as one of `.,;:!?`. Empty if the text has nothing to say.

        Each line is read as if it were alone, but all in one trip to the child, and they are joined by `BETWEEN_LINES`.
        """
        tag = language.lower().replace("_", "-")
        try:
            if not _LANGUAGE_TAG.fullmatch(tag):  # espeak opens a file of that name
                raise LookupError(tag)
            is_mixed = scripts.has_foreign_letters(text)
            text = hazards.defuse(scripts.romanised(text, tag) if is_mixed else text, tag)
            text = text if text.isascii() else _GAP.sub(lambda gap: _STAND_INS[gap[1]], text)
            lines = [_CLAUSE_END.split(line) for line in text.split("\n")]
            convert = self._convert_scripts_apart if is_mixed else self._convert
            clauses = iter(convert(tag, [clause for pieces in lines for clause in pieces[::2]]))
        except LookupError:
            message = f"language: {language!r} is not one that espeak-ng knows; use a tag such as en, en-us or de"
            raise SpeechError("invalid_request", message, "language") from None
        return BETWEEN_LINES.join([_punctuate(pieces[1::2], clauses) for pieces in lines])

    def around_gaps(self, text: str, language: str) -> list[str]:
        """The phonemes before, between and after the text's gaps, each of which is read as a stressed word."""
        around = _SPOKEN_STAND_IN.split(self.phonemes(text, language))
        pieces = _GAP.split(text)[::2]
        if len(around) == len(pieces):
            return around
        # The language's rules changed a stand-in, or the text sounds like one.
        spoken = [self.phonemes(piece, language) for piece in pieces]
        return [each and " " * (at > 0) + each + " " * (at < len(spoken) - 1) for at, each in enumerate(spoken)]

    def _convert(self, tag: str, clauses: list[str]) -> list[str]:
        """A clause that espeak cannot take whole is read in halves."""
        divided = [hazards.divide_if_too_long(clause) for clause in clauses]
        whole = ["" if cut else hazards.defuse_start(each) for each, cut in zip(clauses, divided, strict=True)]
        spoken = self.children.ask(tag, whole)
        for at, clause in enumerate(clauses):
            if halves := divided[at] or hazards.divide_if_cut_short(clause, spoken[at]):
                spoken[at] = " ".join(filter(None, self._convert(tag, halves)))
            elif scripts.UNREAD_KANA in spoken[at] and (plainer := scripts.full_size_kana(clause)) != clause:
                spoken[at] = self._convert(tag, [plainer])[0]
            elif _NOT_PHONEMES.search(spoken[at]):
                spoken[at] = " ".join(_NOT_PHONEMES.sub("", spoken[at]).split())
        return spoken

    def _convert_scripts_apart(self, tag: str, clauses: list[str]) -> list[str]:
        divided = [scripts.passages(clause, tag) for clause in clauses]
        texts: dict[str, list[str]] = {tag: [""]}  # an unknown language is refused, whatever the script
        for text, reader in chain.from_iterable(divided):
            texts.setdefault(reader, []).append(text)
        spoken = {reader: iter(self._borrow(reader, each, tag)) for reader, each in texts.items()}
        next(spoken[tag])
        return [" ".join(filter(None, [next(spoken[reader]) for _, reader in parts])) for parts in divided]

    def _borrow(self, reader: str, texts: list[str], tag: str) -> list[str]:
        if reader == scripts.IPA:
            return [ipa.plain(ipa.conventional(text, tag)) for text in texts]
        spoken = self._convert(reader, texts)
        return spoken if reader == tag else [ipa.borrowed(each, reader, tag) for each in spoken]


def _punctuate(marks: list[str], clauses: Iterator[str]) -> str:
    """Takes a clause for each mark, and the one after the last."""
    if not marks:
        return next(clauses)
    pairs = zip([*marks, ""], clauses, strict=False)
    return " ".join([clause + mark.strip()[:1].translate(_PLAIN_MARKS) for mark, clause in pairs if clause])


_espeak = Espeak(Children())


def espeak() -> Espeak:
    return _espeak
