"""Finds the code, comments and hidden elements that the text reader skips if it sees both of their ends."""

import re

from evenvox.engine.text.tags import HIDDEN

FENCE = r"^[\ufeff >]{0,40}(?P<fence>`{3,20}(?![^\n]*`)|~{3,20}(?=[ ]?[a-z]))"
_OPENING = re.compile(rf"{FENCE}|(?<!`)<(?:!--|(?P<element>(?i:{'|'.join(sorted(HIDDEN))}))(?=[ >]))", re.MULTILINE)


def masked(text: str, *, keep_lines: bool = False) -> str:
    """Each becomes a `blank_tag`."""
    pieces, done, position = [], 0, 0
    never_closed: set[str] = set()  # searching for them again would take quadratic time
    while opening := _OPENING.search(text, position):
        closer = opening["fence"] or (f"</{opening['element'].lower()}>" if opening["element"] else "-->")
        position = opening.end()
        if closer not in never_closed and (closing := re.compile(closer, re.IGNORECASE).search(text, position)):
            pieces += [text[done : opening.start()], blank_tag(text[opening.start() : closing.end()], keep_lines)]
            done = position = closing.end()
        else:
            never_closed.add(closer)
    return "".join([*pieces, text[done:]])


def blank_tag(text: str, keep_lines: bool = False) -> str:
    """Of the same length, with nothing to find inside it."""
    inside = re.sub(".", "\0", text[1:-1]) if keep_lines else "\0" * (len(text) - 2)
    return f"<{inside}>"
