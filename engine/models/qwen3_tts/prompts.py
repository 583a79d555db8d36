"""The rows of a prompt: a track of text ids beside a track of codes."""

from collections.abc import Sequence

import numpy as np

from evenvox.engine.models.qwen3_tts.config import Config
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, NONE, Details
from evenvox.engine.models.qwen3_tts.tokenizer import Tokenizer
from evenvox.engine.models.qwen3_tts.voice import Voice

# Ordinary speaking rates. A token is about an English word, or a Chinese character and a half.
FRAMES_PER_TOKEN, CLOSING_FRAMES = 3.75, 4


def expected_frames(tokens: Sequence[int]) -> int:
    return round(FRAMES_PER_TOKEN * len(tokens)) + CLOSING_FRAMES


class Prompter:
    def __init__(self, config: Config, tokenizer: Tokenizer) -> None:
        self._model, self._talker = config.model, config.talker
        self._user, self._assistant, self._line_end = map(tokenizer, ("user\n", "assistant\n", "\n"))

    def prompt(
        self, tokens: list[int], voice: Voice, language: str | None, instruction: list[int], whole_text: bool
    ) -> Details:
        """`language` is one of the checkpoint's names, or None for the model to guess."""
        model, talker, pad = self._model, self._talker, self._model.tts_pad_token_id
        roles = [model.im_start_token_id, *self._assistant]
        if instruction:
            roles = [model.im_start_token_id, *self._user, *instruction, model.im_end_token_id, *self._line_end, *roles]
        speaker = [talker.spk_id[voice.preset]] if voice.preset else [NONE] if voice.vector else []
        marks = [*self._language_marks(language, voice.preset), *speaker, talker.codec_pad_id]
        header = [*roles, *[pad] * (len(marks) - 1), model.tts_bos_token_id]

        # The whole text comes before the speech. Otherwise it runs beside it, and what is left over is queued.
        words, speech_rows = [*voice.transcript, *tokens, model.tts_eos_token_id], 1 + voice.frames
        before, beside = (words, []) if whole_text else ([], words)
        text = [*header, *before, *beside[:speech_rows], *[pad] * (speech_rows - len(beside))]
        first_codes = [*[NONE] * len(roles), *marks, *[talker.codec_pad_id] * len(before), talker.codec_bos_id]
        codes = np.full((len(first_codes), CODEBOOKS), NONE, np.int16)
        codes[:, 0] = first_codes
        return Details(
            text=text,
            codes=codes.tobytes() + voice.codes,
            queued=beside[speech_rows:],
            shared_rows=min(len(header) + len(voice.transcript), len(text) - 1),
            expected_frames=expected_frames(tokens),
            speaker=voice.vector,
            speaker_row=len(header) - 2,
            reference=voice.codes,
        )

    def _language_marks(self, language: str | None, preset: str) -> list[int]:
        talker = self._talker
        if language in (None, "chinese") and isinstance(dialect := talker.spk_is_dialect.get(preset), str):
            language = dialect
        if language is None:
            return [talker.codec_nothink_id, talker.codec_think_bos_id, talker.codec_think_eos_id]
        named = talker.codec_language_id[language]
        return [talker.codec_think_id, talker.codec_think_bos_id, named, talker.codec_think_eos_id]
