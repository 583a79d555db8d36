"""ChatTTS as front ends see it: its voices, its tags, and the options that it honours."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from evenvox.engine.errors import SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.models.chattts import speakers
from evenvox.engine.models.chattts.checkpoint import open_checkpoint
from evenvox.engine.models.chattts.details import SAMPLE_RATE
from evenvox.engine.models.chattts.narrator import ChatTtsNarrator
from evenvox.engine.models.chattts.options import ChatTtsOptions
from evenvox.engine.models.chattts.tokenizer import CODES_PER_SECOND, Tokenizer
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS
from evenvox.engine.models.chattts.voice import Voice
from evenvox.engine.models.chattts.voice_files import read_voices
from evenvox.engine.models.common.narrating import check_length_limits
from evenvox.engine.models.common.voice_folder import VoiceFolder
from evenvox.engine.options import Options, validated
from evenvox.engine.text import load_language
from evenvox.engine.text.languages import find_language

if TYPE_CHECKING:
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model

DEFAULT_SEED = 2222
LANGUAGES = ("en", "zh")


class ChatTtsCard(Card):
    id = "chattts"
    sample_rate = SAMPLE_RATE
    language = "en"
    max_chars = 200  # about 13 seconds of English; the narrator divides Chinese further
    tags = PROSODY_TAGS
    clones = True
    bytes_before_cache = 3 * 2**29

    def __init__(self, source: Source) -> None:
        self._source = source
        self.tokenizer = Tokenizer(source)
        checkpoint = open_checkpoint(source)
        self._statistics, self._ends_speech = checkpoint.statistics(), checkpoint.ends_speech
        statistics = speakers.STANDARD_NORMAL if self._statistics is None else self._statistics
        default = Voice(speakers.unit_length(speakers.from_seed(DEFAULT_SEED, statistics)))
        self.voices = self._named = {"default": default} | read_voices(source, VoiceFolder.of(source), self.tokenizer)
        self._unlisted = lru_cache(maxsize=1024)(self._decode_voice)
        load_language("zh")  # any request may hold Chinese, whatever its `language`

    def has_voice(self, name: str) -> bool:
        return name in self._named or name.startswith("seed:") or bool(speakers.SPEAKER_STRING.match(name.lstrip()))

    def usual_seconds(self, phrase: Phrase) -> float:
        return self.tokenizer.expected_codes(phrase.tokens) / CODES_PER_SECOND

    def narrator(self, voice: str, options: Options) -> Narrator:
        if options.language and find_language(options.language).code not in LANGUAGES:
            message = f"language must be English (en) or Chinese (zh) for ChatTTS, not {options.language!r}"
            raise SpeechError("invalid_request", message, "language")
        own = validated(ChatTtsOptions, options.own)
        check_length_limits(own.min_tokens, own.max_tokens)
        chosen = self._named.get(voice) or self._unlisted(voice)
        return ChatTtsNarrator(self.tokenizer, chosen, own, options.timestamps, self._ends_speech)

    def load(self, runtime: "Runtime") -> "Model":
        from evenvox.engine.models.chattts.model import ChatTts

        return ChatTts(self._source, runtime)

    def _decode_voice(self, name: str) -> Voice:
        try:
            vector = self._from_seed(name) if name.startswith("seed:") else speakers.from_string(name)
            return Voice(speakers.unit_length(vector))
        except ValueError as error:
            raise SpeechError("unknown_voice", f"voice {name[:30]!r} cannot be used: {error}", "voice") from None

    def _from_seed(self, name: str) -> speakers.Vector:
        if not (found := re.fullmatch("seed:([0-9]{1,20})", name)):
            raise ValueError("write a whole number of up to 20 digits, as in seed:2222")
        if self._statistics is None:
            raise ValueError(speakers.NO_STATISTICS)
        return speakers.from_seed(int(found[1]), self._statistics)
