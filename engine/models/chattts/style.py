"""A request's `prompt` as ChatTTS's style tags."""

import re
from typing import NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.chattts.options import ChatTtsOptions
from evenvox.engine.models.chattts.vocabulary import STYLE_LEVELS, STYLE_TAGS

_NORMAL_SPEED = "[speed_5]"
_ITEM = re.compile(r"\[[^\[\]]*\]|\S[^\s\[]*")
_ALLOWED = ", ".join(f"[{kind}_0] to [{kind}_{levels - 1}]" for kind, levels in STYLE_LEVELS.items())


class Style(NamedTuple):
    speaking: list[str]
    """Stands before the text."""
    refining: list[str]
    """Steers the refine pass, if there is one."""


def style_of(options: ChatTtsOptions) -> Style:
    tags: list[str] = _ITEM.findall(options.prompt or "")
    for tag in tags:
        if tag not in STYLE_TAGS:
            raise SpeechError("invalid_request", f"prompt takes only style tags ({_ALLOWED}), not {tag!r}", "prompt")
    speeds = [tag for tag in tags if tag.startswith("[speed_")]
    if not speeds:
        speeds = [_NORMAL_SPEED]
        tags = speeds + tags
    return Style(speeds, [tag for tag in tags if tag not in speeds]) if options.refine_text else Style(tags, [])
