"""What is read sign by sign: web addresses, phone numbers, codes and versions."""

import re

from ..rewriting import Match, Rule, preceded_by
from .grammar import LETTER, START, Grammar, after, before_name

_PHONE = re.compile(
    r"[0+].*|[0-9]{9,}(?<!000)|[0-9]{2,4}(?: [0-9]{2,4}){2,4}(?<!000)|[0-9]{2,4} [0-9]{6,8}"
    r"|9?[0-9]{4}-[0-9]{3,4}|[0-9]+(?:[.-][0-9]+)+-[0-9]+"
).fullmatch
_YEARS = re.compile("[12][0-9]{3}-[12][0-9]{3}|[0-9]+00-[0-9]+00").fullmatch
_YEAR = re.compile("(?:19[5-9]|20[0-4])[0-9]").fullmatch
_ABOUT_A_CODE = re.compile(r"c[oó]d[ei]|\bpin|[ck]art|tarjeta|nummer", re.IGNORECASE).search
_ENDINGS = "com|org|net|io|eu|info|app|de|at|ch|es|mx|ar|fr|be|it|pt|br|nl|pdf|txt|docx?|xlsx?|csv|json|ya?ml|jpg|png"
_VERSIONED = r"versi\w+|versão|firmware|update|\w*OS|android|python|windows|bluetooth|usb|hdmi|zigbee|ubuntu|assistant"
_after_area_code = preceded_by(r"\([0-9]{2,4}\)\s?")
_after_number_sign = preceded_by(r"(?:#|\b(?:n[uú]m+[eé]ro?)\s)")
_after_street = preceded_by(r"(?:[0-9][a-z]?,?|\bin|\blautet)\s")


class Codes(Grammar):
    def addresses(self) -> list[Rule]:
        return [
            Rule(
                rf"(?<![\w.+@/-])(?:https?://)?((?:[\w.+-]++@)?(?:[\w-]++\.)+(?:{_ENDINGS})\b(?:/[\w./-]*\w)?)/?",
                self._address,
                needs=r"\w\.[a-z]{2}",
            )
        ]

    def rules(self) -> list[Rule]:
        self._after_cue = preceded_by(rf"\b(?:{self.table.code_cue})\b:?\s(?:{LETTER}+:?\s){{0,3}}#?")
        self._right_after_cue = after(self.table.code_cue)
        self._after_versioned = preceded_by(rf"\b(?:{_VERSIONED}|{self.table.label_cue})\s|\bPM")
        self._after_version = after(self.table.version)
        quantity = rf"[,:][0-9]|\s?(?:{self.unit}|{self.currency})(?![\w'])"
        return [
            Rule(r"\b[A-Z]{2}[0-9]{2}(?: [A-Z0-9]{4}){3,7}(?: [0-9]{1,3})?\b", self._characters, needs="[A-Z][0-9]"),
            Rule(r"(?<![\w-])[A-Z0-9]++(?:-[A-Z0-9]++)*+(?!\w)", self._mixed_code, needs="[A-Z]-?[0-9]|[0-9][A-Z]"),
            Rule(rf"(?<![\w.,:])\+?[0-9]++(?:[ /.-][0-9]++)*+(?!{quantity})", self._code),
            Rule(rf"(?:\b([vV])|{START})([0-9]++(?:\.[0-9]++)++)(?!{quantity})", self._version, needs=r"\.[0-9]"),
        ]

    def _address(self, match: Match) -> str:
        signs = self.words.web | {".": self.table.point, "+": self.words.signs["+"]}
        return " ".join(signs.get(part, part) for part in re.findall(r"[^\W_]+|.", match[1]))

    def _characters(self, match: Match) -> str:
        """Letters stay together, for the phonemizer to spell or say."""
        groups = (re.findall("[A-Z]+|[0-9]", group) for group in re.split("[ -]", match[0]))
        spoken = (" ".join(self.words.digits(part) if part.isdigit() else part for part in group) for group in groups)
        return (",|" if " " in match[0] else ", ").join(spoken)

    def _mixed_code(self, match: Match) -> str | None:
        if not re.search("[A-Z]", match[0]) or re.fullmatch(f"[0-9-]+(?:{self.unit}|{self.currency})", match[0]):
            return None
        count = sum(map(str.isdigit, match[0]))
        is_code = count > 4 or re.search("[0-9][A-Z]+[0-9]", match[0]) or (count > 2 and self._after_cue(match))
        return self._characters(match) if is_code else None

    def _code(self, match: Match) -> str | None:
        if not self._is_code(match):
            return None
        written, words = match[0], self.words
        if words.code == "fr" and re.fullmatch("0[0-9]{9}", written):
            written = "-".join(re.findall("..", written))
        in_pairs = words.code == "fr" and not re.search("[0-9]{4}", written) and not written.isdigit()
        read = words.cardinal if in_pairs else words.digits
        spoken = re.sub("[0-9]+", lambda group: read(group[0]), re.sub("[/.-]", ", ", written.replace(" ", ",|")))
        return spoken.replace("+", words.signs["+"] + " ")

    def _is_code(self, match: Match) -> bool:
        written = match[0]
        count, counts = sum(map(str.isdigit, written)), self.noun_after(match)
        if count >= 7 and (_after_area_code(match) or (_PHONE(written) and not _YEARS(written))):
            return written[0] in "0+" or not counts or not self.words.is_number(written)
        if self.is_german and count == len(written) == 5 and _after_street(match) and before_name(match):
            return not written.endswith("00")
        if count < 4 or "." in written:
            return False
        if _YEAR(written) and not _ABOUT_A_CODE(match.string):
            return False
        if self._right_after_cue(match) or (count > 4 and _after_number_sign(match)):
            return True
        return self._after_cue(match) and not (counts and counts.endswith(self.table.plural))

    def _version(self, match: Match) -> str | None:
        is_number = self.words.is_number(match[2]) and not (match[2].count(".") > 1 and self.words.split(match[2])[1])
        if is_number and not (match[1] or self._after_versioned(match)):
            return None
        name = f"{self.table.version} " if match[1] and not self._after_version(match) else ""
        gap = " " * match.string[match.start() - 1 : match.start()].isalpha()
        return gap + name + f" {self.table.point} ".join(map(self.words.cardinal, match[2].split(".")))
