"""Whether an amount describes the noun after it, and so is singular: "a five dollar bill"."""

from ..rewriting import Match, followed_by, one_of, preceded_by, word_set

_NOT_NOUNS = word_set("""
    a an the per of for to in on at by as and or but so if is was are were has have had will would can could may should
    with without from that which when while we you he she they it each every off out up down over under into through
    via during after before until since than left more less extra total max ago away back now today tonight yesterday
    here there instead plus versus needed required used spent paid owed goes gets covers includes
""")
_HEAD_NOUNS = word_set("""
    bag bottle can tin jar pack box tank pan pot dish tablet capsule pill dose race run walk hike drive ride radius lens
    screen display monitor cable jack bolt screw model plan limit card bill note fee fine deposit voucher coupon engine
    session break interval dumbbell plate
""")

after_article = preceded_by(r"\b(?:an?|another)\s(?:extra\s|additional\s|flat\s|new\s|single\s)?")
before_noun = followed_by(rf"\s(?!{one_of(_NOT_NOUNS)}\b|[a-z]+(?<!supp)ly\b)[a-z]")
_after_determiner = preceded_by(r"\b(?:the|this|each|your|my|our|his|its|their)\s")
_before_head_noun = followed_by(rf"\s{one_of(_HEAD_NOUNS)}(?:e?s)?\b(?!\s(?:be|not)\b)")


def is_attributive(match: Match) -> bool:
    return _before_head_noun(match) or (before_noun(match) and (after_article(match) or _after_determiner(match)))
