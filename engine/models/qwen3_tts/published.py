"""The published checkpoints' names, and their settings, which only seeded weights take from here."""

import msgspec

from evenvox.engine.models.qwen3_tts.config import Config

DEFAULT_REPOSITORY = "Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice"
REPOSITORIES = {
    DEFAULT_REPOSITORY: ("1b7", "custom_voice"),
    "Qwen/Qwen3-TTS-12Hz-1.7B-Base": ("1b7", "base"),
    "Qwen/Qwen3-TTS-12Hz-1.7B-VoiceDesign": ("1b7", "voice_design"),
    "Qwen/Qwen3-TTS-12Hz-0.6B-CustomVoice": ("0b6", "custom_voice"),
    "Qwen/Qwen3-TTS-12Hz-0.6B-Base": ("0b6", "base"),
}

_LANGUAGES = {
    "chinese": 2055, "english": 2050, "german": 2053, "italian": 2070, "portuguese": 2071, "spanish": 2054,
    "japanese": 2058, "korean": 2064, "french": 2061, "russian": 2069,
}  # fmt: skip
_PRESETS = {
    "codec_language_id": _LANGUAGES | {"beijing_dialect": 2074, "sichuan_dialect": 2062},
    "spk_id": {
        "serena": 3066, "vivian": 3065, "uncle_fu": 3010, "ryan": 3061, "aiden": 2861, "ono_anna": 2873, "sohee": 2864,
        "eric": 2875, "dylan": 2878,
    },
    "spk_is_dialect": {"eric": "sichuan_dialect", "dylan": "beijing_dialect"},
}  # fmt: skip
_PREDICTOR = {
    "hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 5, "num_attention_heads": 16,
    "num_key_value_heads": 8, "head_dim": 128, "rope_theta": 1e6, "vocab_size": 2048,
}  # fmt: skip
_TALKER = _PREDICTOR | {
    "code_predictor_config": _PREDICTOR, "num_hidden_layers": 28, "vocab_size": 3072, "text_hidden_size": 2048,
    "text_vocab_size": 151_936, "codec_pad_id": 2148, "codec_bos_id": 2149, "codec_eos_token_id": 2150,
    "codec_think_id": 2154, "codec_nothink_id": 2155, "codec_think_bos_id": 2156, "codec_think_eos_id": 2157,
    "codec_language_id": _LANGUAGES,
}  # fmt: skip
_CODEC_DECODER = {
    "hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 8, "num_attention_heads": 16,
    "num_key_value_heads": 16, "head_dim": 64, "codebook_dim": 512,
}  # fmt: skip


def published_config(repository: str) -> Config:
    size, kind = REPOSITORIES[repository]
    width = 2048 if size == "1b7" else 1024
    talker = _TALKER | {"hidden_size": width, "intermediate_size": 3 * width}
    model = {
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_type": kind,
        "tts_model_size": size,
        "talker_config": talker | _PRESETS if kind == "custom_voice" else talker,
        "speaker_encoder_config": {"enc_dim": width},
    }
    return msgspec.convert({"model": model, "codec": {"decoder_config": _CODEC_DECODER}}, Config)
