"""espeak-ng's text-to-phoneme rules. It runs in child processes, where a crash fails only the text that caused it."""

import re
from collections.abc import Iterator

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import hazards
from evenvox.engine.text.phonemes.children import Children

BETWEEN_LINES = " — "
"""A mark that every model's spelling of the phonemes keeps, and that stands for nothing else."""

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
        self._children = children

    def phonemes(self, text: str, language: str) -> str:
        """IPA, with each clause's closing mark as one of `.,;:!?`. Empty if the text has nothing to say.

        Each line is read as if it were alone, but all in one trip to the child, and they are joined by `BETWEEN_LINES`.
        """
        tag = language.lower().replace("_", "-")
        lines = [_CLAUSE_END.split(line) for line in hazards.defuse(text, tag).split("\n")]
        try:
            if not _LANGUAGE_TAG.fullmatch(tag):  # espeak opens a file of that name
                raise LookupError(tag)
            clauses = iter(self._convert(tag, [clause for pieces in lines for clause in pieces[::2]]))
        except LookupError:
            message = f"language: {language!r} is not one that espeak-ng knows; use a tag such as en, en-us or de"
            raise SpeechError("invalid_request", message, "language") from None
        return BETWEEN_LINES.join([_punctuate(pieces[1::2], clauses) for pieces in lines])

    def _convert(self, tag: str, clauses: list[str]) -> list[str]:
        """A clause that espeak cannot take whole is read in halves."""
        if hazards.reloads_russian(clauses, tag):
            return self._convert_russian_apart(tag, clauses)
        divided = [hazards.divide_if_too_long(clause) for clause in clauses]
        whole = ["" if cut else hazards.defuse_start(each) for each, cut in zip(clauses, divided, strict=True)]
        spoken = self._children.ask(tag, whole)
        for at, clause in enumerate(clauses):
            if halves := divided[at] or hazards.divide_if_cut_short(clause, spoken[at]):
                spoken[at] = " ".join(filter(None, self._convert(tag, halves)))
            elif _NOT_PHONEMES.search(spoken[at]):
                spoken[at] = " ".join(_NOT_PHONEMES.sub("", spoken[at]).split())
        return spoken

    def _convert_russian_apart(self, tag: str, clauses: list[str]) -> list[str]:
        divided = [hazards.CYRILLIC_PASSAGE.split(clause) for clause in clauses]
        own = iter(self._convert(tag, [part for parts in divided for part in parts[::2]]))
        russian = iter(self._convert("ru", [part for parts in divided for part in parts[1::2]]))
        spoken = ([next(russian if at % 2 else own) for at in range(len(parts))] for parts in divided)
        return [" ".join(filter(None, parts)) for parts in spoken]


def _punctuate(marks: list[str], clauses: Iterator[str]) -> str:
    """Takes a clause for each mark, and the one after the last."""
    if not marks:
        return next(clauses)
    pairs = zip([*marks, ""], clauses, strict=False)
    return " ".join([clause + mark.strip()[:1].translate(_PLAIN_MARKS) for mark, clause in pairs if clause])


_espeak = Espeak(Children())


def espeak() -> Espeak:
    return _espeak
