"""ChatTTS's tags, and its BERT word pieces or a stand-in for them."""

from itertools import product
from string import ascii_lowercase

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from evenvox.engine.models import Source
from evenvox.engine.models.chattts.files import reading
from evenvox.engine.models.chattts.layout import TOKENIZER_FILE

UNKNOWN = "[UNK]"
STRUCTURAL_TAGS = ("[Stts]", "[Ptts]", "[spk_emb]", "[empty_spk]", "[Sbreak]", "[Pbreak]", "[Ebreak]")
SOUND_SECONDS = {"[uv_break]": 0.3, "[v_break]": 0.3, "[lbreak]": 0.6, "[llbreak]": 1.0, "[laugh]": 0.7}
"""The tags that are heard where they stand, and roughly for how long."""
STYLE_LEVELS = {"speed": 10, "oral": 10, "laugh": 3, "break": 8}
STYLE_TAGS = tuple(f"[{kind}_{level}]" for kind, levels in STYLE_LEVELS.items() for level in range(levels))
PROSODY_TAGS = (*SOUND_SECONDS, *STYLE_TAGS)


def word_pieces(source: Source) -> Tokenizer:
    if source.seeded:
        return _stand_in()
    with reading(source, TOKENIZER_FILE) as path:
        pieces = Tokenizer.from_str(path.read_text("utf-8-sig"))
        for tag in (UNKNOWN, *STRUCTURAL_TAGS, *PROSODY_TAGS):
            if pieces.token_to_id(tag) is None:
                raise ValueError(f"it has no {tag}")
    pieces.no_padding()
    pieces.no_truncation()
    return pieces


def _stand_in() -> Tokenizer:
    """Like the Chinese BERT vocabulary that ChatTTS uses: a token a character, and about two an English word."""
    runs = ["".join(letters) for length in (1, 2, 3) for letters in product(ascii_lowercase, repeat=length)]
    starts = [run for run in runs if len(run) < 3 or sum(map(run.count, "aeiou")) == 1]
    continuations = [f"##{run}" for run in starts if len(run) < 3 or run[1] in "aeiou"]
    han = [character for character in map(chr, range(0x4E00, 0xA000)) if _is_common(character)]
    tokens = [UNKNOWN, *",.，。、", *starts, *continuations, *han]
    pieces = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token=UNKNOWN))
    pieces.normalizer = normalizers.BertNormalizer()
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    pieces.add_special_tokens([UNKNOWN, *STRUCTURAL_TAGS, *PROSODY_TAGS])
    return pieces


def _is_common(han: str) -> bool:
    """In the simplified standard, or among the frequent characters of the traditional one."""
    return bool(han.encode("gb2312", "ignore")) or b"" < han.encode("big5", "ignore") < b"\xc7"
