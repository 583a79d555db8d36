"""SSML's `<say-as>`: text is put into a form that the language's own rules cannot mistake."""

import datetime
import re
from collections.abc import Callable
from functools import lru_cache

import regex
from num2words import num2words

from . import typography
from .english import numerals
from .languages import Language, find_language
from .phrases import Phrases
from .rewriting import GLUE

SPELLED = ("characters", "character", "spell-out", "letters", "verbatim", "alphanumeric")

_SPELLED = regex.compile(r"(?=[\p{L}\p{N}@#%&+=/_])\X|\.(?=\w)")  # other marks only group the characters
_ROMAN = re.compile(r"(?=.)M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})")
_ROMAN_VALUES = dict(zip("IVXLCDM", (1, 5, 10, 50, 100, 500, 1000), strict=True))
_WHOLE_NUMBER = re.compile(r"([0-9]{1,3}(?:[,. ][0-9]{3}){1,4}|[0-9]{1,15})(?:[^\W\d]{0,3}|[.°])")
_DATE_FIELDS = {"y": "y", "m": "MMMM", "d": "d"}
_DURATION_UNITS = {"h": "h", "m": "min", "s": "s"}
_SIGNED_DIGITS = re.compile(r"\D?\d").findall
_O_CLOCK = re.compile(r" (Uhr|uur|heures?)\b")
_GERMAN_ORDINAL = re.compile(r"(\w+te)r?\b")
_LEAP_YEAR, _FIRST_SHORT_YEAR = 2000, 1950


def spell(text: str, phrases: Phrases) -> str:
    """Commas keep a language's rules from reading "5 V" as volts, and give the pace of spelling."""
    names = (phrases.marks.get(each, each.strip(".").upper()) for each in _SPELLED.findall(text))
    spelled = ", ".join(filter(None, names))
    return f" {spelled}," if spelled.endswith("A") else f" {spelled}"  # before a word, A would be the article


def in_words(text: str, language: Language) -> str:
    return " ".join(typography.punctuate(language.load()[0](typography.simplify(text))).split())


def say_as(kind: str, form: str, text: str, tag: str) -> str:
    """`form` is the `format` attribute, and `tag` the language's."""
    if kind == "number" and form in _KINDS:
        kind = form
    if kind not in _KINDS:
        raise ValueError(f"<say-as> cannot interpret as {kind[:40]!r}, only as {', '.join([SPELLED[0], *_KINDS])}")
    try:
        return in_words(_KINDS[kind](text, form, tag), find_language(tag))
    except (ValueError, NotImplementedError, OverflowError):
        layout = f" of the format {form[:20]!r}" if form else ""
        raise ValueError(f"<say-as> cannot read {text[:40]!r} as {kind}{layout} in {tag}") from None


def fitted(kind: str, before: str, words: str, after: str, tag: str) -> tuple[str, str]:
    """A reading and the text after it, mended where reading it apart from its sentence went wrong."""
    if kind == "time" and (repeated := _O_CLOCK.match(after)) and repeated[1] in words.split(GLUE)[1:]:
        words, _, last = words.rpartition(GLUE)  # the last word takes the slot of the one that is written twice
        return words, f" {last}{after[repeated.end() :]}"
    is_german = kind in ("date", "ordinal") and find_language(tag).code == "de"
    if is_german and (ordinal := _GERMAN_ORDINAL.match(before + words, len(before))):
        from .european import german

        ending = german.ordinal_ending(ordinal, "", feminine=kind == "ordinal")
        article = german.article_of_day(ordinal).replace(" ", GLUE) * (kind == "date")
        return article + ordinal[1] + ending * (kind == "date" or ending == "n") + words[len(ordinal[0]) :], after
    return words, after


def _digits(text: str, _: str, tag: str) -> str:
    def read(run: re.Match[str]) -> str:
        return f" {' '.join(_digit(each, tag) for each in _SIGNED_DIGITS(run[0]))} "

    return re.sub(r"(?:^[-−–])?\d+", read, text)


@lru_cache(maxsize=256)
def _digit(digit: str, tag: str) -> str:
    return in_words(digit, find_language(tag))


def _telephone(text: str, form: str, tag: str) -> str:
    groups = (_digits(group, form, tag) for group in re.findall(r"[+*#]?[^\W_]+|[*#]", text))
    return ", ".join(" ".join(group.split()) for group in groups)


def _from_roman(text: str) -> str:
    if not _ROMAN.fullmatch(text):
        return text
    values = [_ROMAN_VALUES[letter] for letter in text]
    return str(sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)))


def _cardinal(text: str, _: str, tag: str) -> str:
    text, language = _from_roman(text), find_language(tag)
    if language.code == "en":
        signed = re.sub(r"^[-−–](?=[\d.])", "minus ", text)
        return re.sub(numerals.NUMBER, lambda number: f" {numerals.decimal(number[0])} ", signed)
    if not re.fullmatch("[0-9]{1,15}", text):
        return text
    try:
        return str(num2words(int(text), lang=language.code))
    except NotImplementedError:
        return str(int(text))  # which the phonemizer reads as a cardinal


def _ordinal(text: str, _: str, tag: str) -> str:
    if not any(map(str.isdecimal, text := _from_roman(text))):
        return text
    if not (number := _WHOLE_NUMBER.fullmatch(text)):
        raise ValueError
    digits, code = re.sub(r"\D", "", number[1]), find_language(tag).code
    if code == "zh":
        return f"第{digits}"
    return numerals.ordinal(digits) if code == "en" else str(num2words(int(digits), lang=code, to="ordinal"))


def _date(text: str, form: str, tag: str) -> str:
    from babel import Locale, UnknownLocaleError
    from babel.dates import format_date, format_skeleton

    if any(map(str.isalpha, text)):
        return text
    language = find_language(tag)
    fields = _date_fields(text, form, language)
    if language.code == "en" and fields.keys() in ({"y"}, {"d"}):
        return numerals.year(fields["y"]) if "y" in fields else numerals.ordinal(fields["d"])
    year = int(fields.get("y", _LEAP_YEAR))
    if len(fields.get("y", "")) == 2:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    date = datetime.date(year, int(fields.get("m", 1)), int(fields.get("d", 1)))
    try:
        locale = Locale.parse("en_GB" if language.code == "en" and language.day_first else language.code)
    except UnknownLocaleError:
        raise ValueError from None
    if len(fields) == len(_DATE_FIELDS):
        return format_date(date, "long", locale)
    if fields.keys() == {"m"}:
        return format_date(date, "LLLL", locale)
    if (skeleton := "".join(each for name, each in _DATE_FIELDS.items() if name in fields)) in ("", "yd"):
        raise ValueError
    return format_skeleton(skeleton, date, locale=locale)


def _date_fields(text: str, form: str, language: Language) -> dict[str, str]:
    """By their letters. Question marks leave a field out."""
    numbers, order = re.findall(r"[0-9?]+", text), "".join(dict.fromkeys(re.findall("[ymd]", form)))
    if not numbers or (form and not order):
        raise ValueError
    if len(numbers) == 1 and len(digits := numbers[0]) == 8:
        order = order if len(order) == 3 else "ymd"
        widths = "".join("(....)" if name == "y" else "(..)" for name in order)
        numbers = list(re.findall(widths, digits)[0])
    if not order:
        usual = "dmy" if language.day_first else "mdy"
        is_month_and_year = len(numbers) == 2 and len(numbers[1]) == 4
        order = ("ymd" if len(numbers[0]) == 4 else "my" if is_month_and_year else usual)[: len(numbers)]
    return {name: number for name, number in zip(order, numbers, strict=True) if "?" not in number}


def _time(text: str, _: str, tag: str) -> str:
    if span := re.fullmatch(r"""(\d+)'(\d+)\"""", text):
        return f"{span[1]} min {span[2]} s"
    clock = re.sub(r"^([012]?\d)[. ]?([0-5]\d)(?![\d:.])", r"\1:\2", text)
    language = find_language(tag)
    # Without a cue, 14:30:15 would be a duration.
    return in_words(f"at {clock}", language).removeprefix("at ") if language.code == "en" else clock


def _duration(text: str, form: str, _: str) -> str:
    numbers, units = text.split(":"), [_DURATION_UNITS[each] for each in dict.fromkeys(re.findall("[hms]", form))]
    if len(numbers) != len(units) or not all(map(str.isdecimal, numbers)):
        return text
    return " ".join(f"{int(count)} {unit}" for count, unit in zip(numbers, units, strict=True))


def _fraction(text: str, *_: str) -> str:
    return re.sub(r"(?<=\d)\+(?=\d)", " ", text)


def _as_it_is(text: str, *_: str) -> str:
    return text


_KINDS: dict[str, Callable[[str, str, str], str]] = {
    **dict.fromkeys(("digits", "number_digit"), _digits),
    **dict.fromkeys(("cardinal", "number"), _cardinal),
    "ordinal": _ordinal,
    "date": _date,
    "time": _time,
    "telephone": _telephone,
    "fraction": _fraction,
    "duration": _duration,
    **dict.fromkeys(("currency", "unit", "address", "name", "email", "url", "interjection"), _as_it_is),
}
