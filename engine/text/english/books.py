"""What older books write: verses, bearings, days such as "the 3d", and years after A.D."""

from ..rewriting import Match, Rule, one_of, preceded_by, rule, table
from .abbreviations import MONTHS, stop
from .numerals import cardinal, year

SCRIPTURE = table("""
    Gen=Genesis, Exod=Exodus, Lev=Leviticus, Deut=Deuteronomy, Ps=Psalm, Prov=Proverbs, Eccl=Ecclesiastes, Isa=Isaiah
    Jer=Jeremiah, Matt=Matthew, Rom=Romans, Cor=Corinthians, Eph=Ephesians, Heb=Hebrews, Rev=Revelation
""")
_BOOKS = one_of({*SCRIPTURE, *SCRIPTURE.values(), "Psalms", "Mark", "Luke", "John", "Acts", "Job"})
_POINTS = table("N=north, S=south, E=east, W=west")
_MONTH = one_of(MONTHS.values())
_after_person_cue = preceded_by(r"\b(?:call|meet|see|with|for|to|and|tell)\s")


@rule(rf"\b({_BOOKS})\.?\s(\d+):(\d+)(?:[-–](\d+))?(?![\d:]|\s?[ap]\.?m)", needs=r"\d:\d")
def _verse(match: Match) -> str | None:
    book, chapter, first, last = match.groups()
    if first[0] == "0" or _after_person_cue(match):
        return None  # "call Mark 3:30"
    verses = cardinal(first) + (f" to {cardinal(last)}" if last else "")
    return f"{SCRIPTURE.get(book, book)}|{cardinal(chapter)}{',' * bool(last)} {verses}"


@rule(r"""(?<=\d°)(\s?)(\d\d?(?:\.\d+)?)'(?:(\s?)(\d\d?(?:\.\d+)?)")?(?:\s?([NSEW])\b\.?)?""", needs=r"°\s?\d")
def _arc(match: Match) -> str:
    seconds = f" {match[4]} seconds" if match[4] else ""
    point = f" {_POINTS[match[5]]}{stop(match)}" if match[5] else ""
    return f"{'|' if match[1] else ' '}{match[2]} minutes{seconds}{point}"


RULES: list[Rule] = [
    _verse,
    _arc,
    Rule(rf"\b(2?[23])d(?=\s(?:of\s)?{_MONTH}|\s(?:inst|day|Regiment))", lambda day: day[1] + "th", needs=r"\dd"),
    Rule(r"(?<=\d(?:st|nd|rd|th))\sinst\.", lambda word: "|instant" + stop(word), needs=r"inst\."),
    Rule(r"\b(A\.?D\.?)\s(\d{4})\b", lambda era: f"{era[1]}|{year(era[2])}", needs=r"D\.?\s\d"),
    Rule(r"(?<=\d)\sst\.?(?=\s\d+\s?lb)|(?<=weighed\s\d\d)\s?st\b", "|stone", needs=r"\d\s?st"),
]
