"""ChatTTS's tags, and its BERT word pieces."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from evenvox.engine.models.chattts.layout import TEXT_TOKENS
from evenvox.engine.models.common.checkpoints import BadData, parsing

STRUCTURAL_TAGS = ("[Stts]", "[Ptts]", "[spk_emb]", "[empty_spk]", "[Sbreak]", "[Pbreak]", "[Ebreak]")
SOUND_SECONDS = {"[uv_break]": 0.3, "[v_break]": 0.3, "[lbreak]": 0.6, "[llbreak]": 1.0, "[laugh]": 0.7}
"""The tags that are heard where they stand, and roughly for how long."""
STYLE_LEVELS = {"speed": 10, "oral": 10, "laugh": 3, "break": 8}
STYLE_TAGS = tuple(f"[{kind}_{level}]" for kind, levels in STYLE_LEVELS.items() for level in range(levels))
PROSODY_TAGS = (*SOUND_SECONDS, *STYLE_TAGS)


class Vocabulary(NamedTuple):
    pieces: dict[str, int]
    """A piece that carries on a word starts with `##`."""
    tags: dict[str, int]
    lowercase: bool = True

    def divide(self, word: str) -> list[int] | None:
        """WordPiece: the longest piece that fits, again and again. None if the pieces cannot spell the word."""
        rest, prefix, tokens = word.lower() if self.lowercase else word, "", []
        while rest:
            length = next((length for length in range(len(rest), 0, -1) if prefix + rest[:length] in self.pieces), 0)
            if not length:
                return None
            tokens.append(self.pieces[prefix + rest[:length]])
            rest, prefix = rest[length:], "##"
        return tokens


_Id = Annotated[int, msgspec.Meta(ge=0, lt=TEXT_TOKENS)]


class _Tag(msgspec.Struct):
    content: str
    id: _Id


class _Normalizer(msgspec.Struct):
    type: Literal["BertNormalizer"]
    lowercase: bool


class _Model(msgspec.Struct):
    continuing_subword_prefix: Literal["##"]
    vocab: dict[str, _Id]


class _TokenizerFile(msgspec.Struct):
    added_tokens: list[_Tag]
    normalizer: _Normalizer
    model: _Model


def read_vocabulary(path: Path) -> Vocabulary:
    with parsing(msgspec.DecodeError, UnicodeDecodeError):
        file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_TokenizerFile)
    tags = {tag.content: tag.id for tag in file.added_tokens}
    for tag in (*STRUCTURAL_TAGS, *PROSODY_TAGS):
        if tag not in tags:
            raise BadData(f"it has no {tag}")
    return Vocabulary(file.model.vocab, tags, file.normalizer.lowercase)


def is_common(han: str) -> bool:
    """Among the 3,755 characters of GB 2312's first level."""
    return b"\xb0" < han.encode("gb2312", "ignore") < b"\xd8"
