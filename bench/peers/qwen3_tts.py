"""The `qwen-tts` package at its best, with a burst as one batch. It cannot stream, so its first audio is its last."""

import time
from typing import Any

import msgspec
import numpy as np
import torch

from evenvox.bench.errors import BenchError
from evenvox.bench.load.sentences import sentence
from evenvox.bench.peers.peer import PeerRun
from evenvox.engine.models import prepare
from evenvox.engine.models.qwen3_tts.checkpoint import Checkpoint, open_checkpoint
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, codes_of


class Peer:
    """Every request makes exactly `frames` frames. Base speaks in a voice cloned with its transcript."""

    def __init__(self, name: str, frames: int, attention: str) -> None:
        checkpoint = open_checkpoint(prepare(f"qwen3-tts:{name}", seeded=True))
        self._config, self._tokenizer = checkpoint.config, checkpoint.tokenizer()
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._model, self._codec = _networks(checkpoint, attention, self._device)
        self._frames, self._cloned = frames, checkpoint.spare_voices()["default"]
        self._speak(1, min(frames, 8))

    def run(self, requests: int) -> PeerRun:
        started_at = time.monotonic()
        frames = self._speak(requests, self._frames)
        seconds = time.monotonic() - started_at
        return PeerRun("qwen-tts", "one batch", requests, 1000 * seconds, frames * FRAME_SECONDS / seconds)

    @torch.inference_mode()
    def _speak(self, requests: int, frames: int) -> int:
        """As its `generate_custom_voice` and `generate_voice_clone` do, whose tokenizer needs published files."""
        reference = torch.tensor(codes_of(self._cloned.codes).astype(np.int64), device=self._device)
        voices: dict[str, Any]
        if self._config.kind == "base":
            vector = torch.tensor(np.frombuffer(self._cloned.vector, np.float32))
            prompt = {"ref_code": reference, "ref_spk_embedding": vector, "x_vector_only_mode": False, "icl_mode": True}
            voices = {
                "voice_clone_prompt": {name: [value] * requests for name, value in prompt.items()},
                "ref_ids": [self._turn(list(self._cloned.transcript), 2)] * requests,
            }
        else:
            reference, preset = reference[:0], next(iter(self._config.talker.spk_id), None)
            voices = {"speakers": [preset] * requests, "non_streaming_mode": True}
        texts = [self._turn(self._tokenizer(sentence(number, 0)), 5) for number in range(requests)]
        # The last token only completes the frame before it.
        made, _ = self._model.generate(texts, languages=["Auto"] * requests, max_new_tokens=frames + 1, **voices)
        self._codec.chunked_decode(torch.stack([torch.cat([reference, codes]).T for codes in made])).float().cpu()
        return sum(map(len, made))

    def _turn(self, tokens: list[int], closing: int) -> torch.Tensor:
        """The package cuts the chat template's tokens off by their number."""
        return torch.tensor([[0] * 3 + tokens + [0] * closing], device=self._device)


def _networks(checkpoint: Checkpoint, attention: str, device: torch.device) -> tuple[Any, Any]:
    """On a GPU both are in bfloat16, as the makers run them."""
    try:
        from qwen_tts.core import Qwen3TTSTokenizerV2Config
        from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
        from qwen_tts.core.tokenizer_12hz.modeling_qwen3_tts_tokenizer_v2 import Qwen3TTSTokenizerV2Decoder
    except ImportError as error:
        raise BenchError(f"This comparison needs the peer ({error}): see docs/qwen3-tts.md") from None

    config, talker = checkpoint.config, checkpoint.config.talker
    settings, axis = msgspec.to_builtins(config.model), talker.head_dim * 5 // 32
    axes = [talker.head_dim // 2 - 2 * axis, axis, axis]
    settings["talker_config"]["rope_scaling"] = {"rope_type": "default", "interleaved": True, "mrope_section": axes}
    settings["talker_config"]["spk_is_dialect"] = dict.fromkeys(talker.spk_id, False)
    codec_config = Qwen3TTSTokenizerV2Config(**msgspec.to_builtins(config.codec)).decoder_config
    how = {"dtype": torch.bfloat16 if device.type == "cuda" else torch.float32, "attn_implementation": attention}
    with device:
        model = Qwen3TTSForConditionalGeneration._from_config(Qwen3TTSConfig(**settings), **how)
        codec = Qwen3TTSTokenizerV2Decoder._from_config(codec_config, **how)
    model.talker.generation_config.pad_token_id = talker.codec_eos_token_id  # or every call warns
    tensors = checkpoint.tensors("talker") | checkpoint.tensors("speaker_encoder")
    tensors["talker.codec_head.weight"][talker.codec_eos_token_id] = 0  # so that it is never among the likeliest
    model.load_state_dict(tensors)
    codec.load_state_dict({name.partition(".")[2]: each for name, each in checkpoint.tensors("codec_decoder").items()})
    return model.eval(), codec.eval()
