"""Words in capitals: Roman numerals, US states and shouting."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule, table, word_set
from . import acronyms
from .acronyms import after_article, is_pronounceable
from .numerals import cardinal, digits, ordinal

_ROMAN = re.compile(r"M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_NOT_NUMERALS = word_set("L C D M CC CD CV DC MC MD MM CLI DIV MIX XXX")
_UNMISTAKABLE = word_set("II III VII IX XII XIV XV XVI XIX XXI XXV")
_COUNTED = word_set("""
    war chapter part book volume act scene section article title appendix phase stage type class level grade
    tier episode canto bowl table figure mark category division schedule round unit psalm year stave stanza sonnet annex
""")
_RULERS = word_set("""
    Henry Edward George Charles James William Richard Elizabeth Mary Louis Philip Napoleon Peter Catherine
    Nicholas Alexander Ivan Frederick Wilhelm Leo Pius Benedict Paul John Gregory Francis Ramses
    Ramesses Cleopatra Constantine Darius Ferdinand Isabella Otto
""")
_after_counted = preceded_by(rf"\b{one_of(_COUNTED)}s?\s(?:\w+\s(?:and|or|to)\s)?")
_after_heading = preceded_by(rf"\b(?=(?-i:[A-Z])){one_of(_COUNTED)}\s")
_after_ruler = preceded_by(rf"\b(?:{one_of(_RULERS)}|(?:king|queen|pope|emperor|tsar)\s(?-i:[A-Z])\w+)\s")
_after_royal_title = preceded_by(r"\b(?:king|queen|pope|emperor|tsar)\s\w+\s")
_after_name = preceded_by(r"\b(?-i:[A-Z])\w+\s")
_before_pronouns_verb = followed_by(
    r"'[mdlv]|\s(?:am|have|will|would|can|do|don't|think|know|hope|love|like|want|need|just|really)\b"
)
_before_drip = followed_by(r"\s(?:drip|fluids?|line|bag|therapy|infusion)\b")
_before_surname = followed_by(r"\.?\s(?-i:[A-Z])")
_before_title = followed_by(
    r"\s(?-i:[A-Z]{2}|(?:The|Results|Discussion|Conclusions?|Summary|References|Methods|Analysis|Appendix)\b)"
)
_before_capitalised_word = followed_by(r"\s(?-i:[A-Z])[a-z\s]")
_after_chapter = preceded_by(r"\bchapter\s")
_after_question_mark = preceded_by(r"\bquestion\smark\s")
_after_war = preceded_by(r"\bworld\swar\s")
_before_classified = followed_by(r"\s(?:diabetes|errors?|trials?|study|cancer)\b")
_after_object = preceded_by(r"\b(?:the|told|tell|asked|promised|to|with|for|mary|peter|john|paul)\s(?:\w+\s)?")


def _roman_value(numeral: str) -> str:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return str(sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)))


def _read_one(match: Match) -> str | None:
    """A lone I is nearly always the pronoun."""
    previous = match.string[: match.start()].rstrip().rpartition(" ")[2]
    if previous not in _RULERS and previous.lower() not in _COUNTED:
        return None
    if _before_pronouns_verb(match) and not _after_war(match):
        return None
    if _after_royal_title(match) or (_after_ruler(match) and not _after_object(match)):
        return "the First"
    return "one" if _after_heading(match) or _after_war(match) or _before_classified(match) else None


@rule(r"^([IVXL]+)(?:(?<=..)$|([.:)])(?=\s|$))", needs=r"\A[IVXL]+(?:[.:)]|$)")
def heading(match: Match) -> str | None:
    """A numeral that stands alone or numbers a title. It must be read before its stop is taken for an initial's."""
    numeral = match[1]
    if numeral in ("L", "XL") or not _ROMAN.fullmatch(numeral):
        return None
    number = cardinal(_roman_value(numeral))
    if match.end() == len(match.string):
        return number + (match[2] or "") if len(numeral) > 1 or match[2] == "." else None
    is_title = _before_title(match) or (numeral == "I" and _before_capitalised_word(match))
    return number + "," if len(numeral) > 1 or (is_title and match[2] != ":") else None


@rule(r"(?<![\w.-])([IVXLCDM]+)\b(?!-\w)(?:\.(?=\s[a-z]|[,;:]))?", needs=r"[IVXL]\b|MM")
def _roman_numeral(match: Match) -> str | None:
    numeral = match[1]
    if numeral == "I":
        return _read_one(match)
    if numeral in ("L", "XXX") and _after_chapter(match):
        return cardinal(_roman_value(numeral))
    if numeral in _NOT_NUMERALS or not _ROMAN.fullmatch(numeral) or _after_question_mark(match):
        return None
    value = _roman_value(numeral)
    if _after_counted(match):
        return cardinal(value)
    if int(value) < 30 and _after_ruler(match) and (len(numeral) > 1 or not _before_surname(match)):
        return f"the {ordinal(value).title()}"
    is_unmistakable = len(numeral) > 3 or numeral in _UNMISTAKABLE
    is_sequel = _after_name(match) and len(numeral) > 1 and int(value) < 30 and not _before_drip(match)
    return cardinal(value) if is_unmistakable or is_sequel else None


@rule(r"(?<=\s)(?:x{0,2}(?:ii|iii|iv|vi{1,3}|ix)|x{1,2}[iv])\b(?:\.(?=,|\s[a-z]))?", needs=r"\s[ivx]{2}")
def _small_roman_numeral(match: Match) -> str | None:
    return cardinal(_roman_value(match[0].upper().rstrip("."))) if _after_counted(match) else None


@rule(r"(?<!\S)\((i{2,3}|iv|vi{1,3}|ix|xi{1,3}|i(?=\)\s\w))\)", needs=r"\([ivx]")
def _list_marker(match: Match) -> str:
    return f"({cardinal(_roman_value(match[1].upper()))})"


_STATES = table("""
    AL=Alabama, AK=Alaska, AZ=Arizona, AR=Arkansas, CA=California, CO=Colorado, CT=Connecticut, DE=Delaware, DC=D C
    FL=Florida, GA=Georgia, HI=Hawaii, ID=Idaho, IL=Illinois, IN=Indiana, IA=Iowa, KS=Kansas, KY=Kentucky, LA=Louisiana
    ME=Maine, MD=Maryland, MA=Massachusetts, MI=Michigan, MN=Minnesota, MS=Mississippi, MO=Missouri, MT=Montana
    NE=Nebraska, NV=Nevada, NH=New Hampshire, NJ=New Jersey, NM=New Mexico, NY=New York, NC=North Carolina
    ND=North Dakota, OH=Ohio, OK=Oklahoma, OR=Oregon, PA=Pennsylvania, RI=Rhode Island, SC=South Carolina
    SD=South Dakota, TN=Tennessee, TX=Texas, UT=Utah, VT=Vermont, VA=Virginia, WA=Washington, WV=West Virginia
    WI=Wisconsin, WY=Wyoming
""")
# These are also words or other acronyms, so they need firmer evidence.
_AMBIGUOUS_STATES = word_set("AL AR CO CT DE HI ID IN LA MA MD ME MS MT OH OR PA SD VA")
_after_town = preceded_by(r"\b(?-i:[A-Z][a-z]+),\s")
_after_place = preceded_by(r"(?:\b(?:in|to|from|near|of|at)|,)\s(?:(?-i:[A-Z][a-z]+)\s?){1,3},\s")


@rule(r"\b([A-Z]{2})\b(?:,?\s(\d{5})(?:-(\d{4}))?\b)?", needs=r"[a-z],\s[A-Z]{2}\b|[A-Z]{2}\s\d{5}")
def _state(match: Match) -> str | None:
    state = _STATES.get(match[1])
    if state and match[2] and (_after_town(match) or (_after_name(match) and match[1] != "ID")):
        return f"{state}{',' * (',' in match[0])}|{digits(match[2])}" + (f", {digits(match[3])}" if match[3] else "")
    if match[2] or match[1] == "OK":
        return None
    is_state = _after_place(match) if match[1] in _AMBIGUOUS_STATES else _after_town(match)
    return state if is_state else None


_COMMON_WORDS = word_set("""
    THE AND BUT NOT FOR YOU ARE WAS ALL ANY CAN HAS HAD HIS HER HIM SHE OUR OUT OFF NOW NEW HOW WHY YES GET GOT LET TOO
    TWO ONE WAY DAY BIG BAD TOP END RUN SEE SAY TRY USE BUY HOT OLD OWN PUT DID HEY WOW NO DO GO SO TO OF ON IN AT IS BE
    BY MY ME WE HE UP IF OR AN AS OH THIS THAT WITH FROM HAVE WILL WHAT WHEN YOUR THEY HERE VERY MUST ONLY STOP HELP
    FREE SALE LOVE NEED WANT COME CALL JOIN TELL JUST MORE MUCH OVER BEST EVER NOTE WAIT LOOK KEEP OPEN EXIT MAKE TAKE
""")
_CAPITAL_WORD = r"[A-Z]+(?:'[A-Z]{1,2})?"


def _is_plainly_a_word(word: str) -> bool:
    return word in _COMMON_WORDS or "'" in word.removesuffix("'S") or (len(word) > 4 and is_pronounceable(word))


def _lower(word: Match) -> str:
    is_letter = len(word[0]) == 1 and word[0] != "A"
    is_country = word[0] == "US" and after_article(word)
    return word[0] if is_letter or is_country or not is_pronounceable(word[0]) else word[0].lower()


@rule(
    rf"""(?<![\w'&])(?<!\d-){_CAPITAL_WORD}(?:[\s,;:"-]+{_CAPITAL_WORD}(?![\w']))*(?![\w&]|-\d)""", needs="[A-Z][A-Z']"
)
def _shouting(match: Match) -> str | None:
    """Voices spell short words in capitals, turning "WITH US" into "with U S"."""
    words = re.findall(_CAPITAL_WORD, match[0])
    if any(map(_is_plainly_a_word, words)) or sum(len(word) > 3 and is_pronounceable(word) for word in words) > 1:
        return re.sub(_CAPITAL_WORD, _lower, match[0]).replace(" ", "|")
    return None


# In "plan A is", espeak would say the article.
letter_a = Rule(r"A(?<=[A-Za-z-]\sA)(?=\s[a-z])", "A-")

RULES: list[Rule] = [_roman_numeral, _list_marker, _small_roman_numeral, _state, _shouting, acronyms.read]
