"""Qwen3-TTS as front ends see it: its voices, its languages, and the options that it honours."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from evenvox.engine.errors import SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.common.narrating import check_length_limits
from evenvox.engine.models.common.polyglot import PolyglotCard
from evenvox.engine.models.common.voice_folder import VoiceFolder
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, SAMPLE_RATE
from evenvox.engine.models.qwen3_tts.layout import shapes
from evenvox.engine.models.qwen3_tts.narrator import DesignedNarrator, Manner, Qwen3TtsNarrator, Reader
from evenvox.engine.models.qwen3_tts.options import InstructedOptions, Qwen3TtsOptions
from evenvox.engine.models.qwen3_tts.prompts import Prompter, expected_frames
from evenvox.engine.models.qwen3_tts.published import DEFAULT_REPOSITORY
from evenvox.engine.models.qwen3_tts.voice import MAX_INSTRUCTION_TOKENS, Voice
from evenvox.engine.models.qwen3_tts.voice_files import cloned_voices
from evenvox.engine.options import Options, validated
from evenvox.engine.text.languages import find_language

if TYPE_CHECKING:
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model

CODEC_AND_GRAPHS_BYTES = 2**31
AUTO = "auto"
LANGUAGES = {
    "en": "english", "zh": "chinese", "de": "german", "es": "spanish", "fr": "french", "it": "italian",
    "ja": "japanese", "ko": "korean", "pt": "portuguese", "ru": "russian",
}  # fmt: skip
# From the makers' list of presets. The config does not say.
NATIVE_LANGUAGES = dict.fromkeys(("vivian", "serena", "uncle_fu", "dylan", "eric"), "zh") | {
    "ono_anna": "ja",
    "sohee": "ko",
}


class Qwen3TtsCard(PolyglotCard):
    sample_rate = SAMPLE_RATE
    language = "en"
    max_chars = 300  # about 20 seconds of English; the narrator divides denser scripts further
    speeds = (1.0, 1.0)

    def __init__(self, source: Source) -> None:
        self._source, checkpoint = source, open_checkpoint(source)
        title = Path(source.title or source.name).name.lower()
        self.id = source.family if title == Path(DEFAULT_REPOSITORY).name.lower() else printable(title)
        config, tokenizer = checkpoint.config, checkpoint.tokenizer()
        self._reader = Reader(tokenizer, Prompter(config, tokenizer), config.generation, checkpoint.ends_speech)
        self._kind, self.clones = config.kind, config.kind == "base"
        self.bytes_before_cache = 2 * sum(map(math.prod, shapes("talker", config).values())) + CODEC_AND_GRAPHS_BYTES
        self._languages = {code: name for code, name in LANGUAGES.items() if name in config.talker.codec_language_id}
        is_instructed = self._kind == "voice_design" or (
            self._kind == "custom_voice" and config.model.tts_model_size != "0b6"
        )
        self.own_options: type[Qwen3TtsOptions] = InstructedOptions if is_instructed else Qwen3TtsOptions
        if self._kind == "base":
            voices = cloned_voices(source, VoiceFolder.of(source), tokenizer) or checkpoint.spare_voices()
        elif self._kind == "voice_design":
            voices = {"default": Voice()}
        else:  # with an English one first, as the default
            voices = {name: Voice(name) for name in sorted(config.talker.spk_id, key=NATIVE_LANGUAGES.__contains__)}
        self.voices = self._named = voices
        self.guessed_languages = tuple(self._languages)

    def has_voice(self, name: str) -> bool:
        return self._listed(name) in self._named

    def language_of(self, voice: str) -> str:
        return NATIVE_LANGUAGES.get(self._named[self._listed(voice)].preset, self.language)

    def usual_seconds(self, phrase: Phrase) -> float:
        return expected_frames(phrase.tokens) * FRAME_SECONDS

    def narrator(self, voice: str, options: Options) -> Narrator:
        own = validated(self.own_options, options.own)
        check_length_limits(own.min_tokens, own.max_tokens)
        instruction = self._instruction(own.instructions or "") if isinstance(own, InstructedOptions) else []
        manner = Manner(own, self._language_name(options.language or AUTO), instruction, options.timestamps)
        kind = DesignedNarrator if self._kind == "voice_design" else Qwen3TtsNarrator
        return kind(self._reader, self._named[self._listed(voice)], manner)

    def load(self, runtime: "Runtime") -> "Model":
        from evenvox.engine.models.qwen3_tts.model import Qwen3Tts

        return Qwen3Tts(self._source, runtime)

    def _listed(self, voice: str) -> str:
        """The makers write their presets with capitals."""
        if self._kind != "custom_voice" or voice in self._named:
            return voice
        return next((name for name in self._named if name.lower() == voice.lower()), voice)

    def _language_name(self, tag: str) -> str | None:
        if (code := find_language(tag).code) != AUTO and code not in self._languages:
            allowed = ", ".join([*self._languages, AUTO])
            raise SpeechError("invalid_request", f"language must be one of {allowed}, not {tag!r}", "language")
        return self._languages.get(code)

    def _instruction(self, text: str) -> list[int]:
        if len(tokens := self._reader.tokenizer(text.strip())) > MAX_INSTRUCTION_TOKENS:
            message = f"instructions has {len(tokens)} tokens, and the limit is {MAX_INSTRUCTION_TOKENS}"
            raise SpeechError("invalid_request", f"{message}, or about 300 English words", "instructions")
        return tokens
