"""ChatTTS's tags, and its BERT word pieces or a stand-in for them."""

from itertools import product
from string import ascii_lowercase
from typing import Annotated, Literal, NamedTuple

import msgspec

from evenvox.engine.models import Source
from evenvox.engine.models.chattts.files import reading
from evenvox.engine.models.chattts.layout import TEXT_TOKENS, TOKENIZER_FILE
from evenvox.engine.models.common.checkpoints import BadFile, parsing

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


def word_pieces(source: Source) -> Vocabulary:
    if source.seeded:
        return _stand_in()
    with reading(source, TOKENIZER_FILE) as path:
        with parsing(msgspec.DecodeError, UnicodeDecodeError):
            file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_TokenizerFile)
        tags = {tag.content: tag.id for tag in file.added_tokens}
        for tag in (*STRUCTURAL_TAGS, *PROSODY_TAGS):
            if tag not in tags:
                raise BadFile(f"it has no {tag}")
    return Vocabulary(file.model.vocab, tags, file.normalizer.lowercase)


def _stand_in() -> Vocabulary:
    """Like the Chinese BERT vocabulary that ChatTTS uses: a token a character, and about two an English word."""
    runs = ["".join(letters) for length in (1, 2, 3) for letters in product(ascii_lowercase, repeat=length)]
    starts = [run for run in runs if len(run) < 3 or sum(map(run.count, "aeiou")) == 1]
    continuations = [f"##{run}" for run in starts if len(run) < 3 or run[1] in "aeiou"]
    han = [character for character in map(chr, range(0x4E00, 0xA000)) if _is_common(character)]
    pieces = {piece: token for token, piece in enumerate([*",.，。、", *starts, *continuations, *han])}
    return Vocabulary(pieces, {tag: token for token, tag in enumerate((*STRUCTURAL_TAGS, *PROSODY_TAGS), len(pieces))})


def _is_common(han: str) -> bool:
    """In the simplified standard, or among the frequent characters of the traditional one."""
    return bool(han.encode("gb2312", "ignore")) or b"" < han.encode("big5", "ignore") < b"\xc7"
