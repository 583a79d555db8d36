"""The published checkpoint: its files, and the names and shapes of their tensors."""

from collections.abc import Mapping
from typing import Any, Literal

from evenvox.engine.models.chattts.details import CODEBOOKS
from evenvox.engine.models.common.checkpoints import Shapes
from evenvox.engine.models.common.llama_layout import llama_shapes

Part = Literal["gpt", "embed", "decoder", "vocos", "dvae"]

REPOSITORY = "2Noise/ChatTTS"
PART_FILES: dict[Part, str] = {
    "gpt": "asset/gpt/model.safetensors",
    "embed": "asset/Embed.safetensors",
    "decoder": "asset/Decoder.safetensors",
    "vocos": "asset/Vocos.safetensors",
    "dvae": "asset/DVAE.safetensors",
}
CONFIG_FILE = "asset/gpt/config.json"
TOKENIZER_FILE = "asset/tokenizer/tokenizer.json"
STATISTICS_FILE = "asset/spk_stat.pt"

WIDTH = 768
TEXT_TOKENS = 21_178
AUDIO_TOKENS = 626
MEL_BINS = 100
FFT_SIZE = 1024
GPT_CONFIG = {
    "model_type": "llama",
    "hidden_act": "silu",
    "hidden_size": WIDTH,
    "intermediate_size": 3072,
    "max_position_embeddings": 4096,
    "num_attention_heads": 12,
    "num_hidden_layers": 20,
    "num_key_value_heads": 12,
    "rms_norm_eps": 1e-6,
    "rope_theta": 10_000.0,
    "vocab_size": 32_000,
}


def address(file: str) -> str:
    return f"https://huggingface.co/{REPOSITORY}/resolve/main/{file}"


def shapes(part: Part, gpt_config: Mapping[str, Any] = GPT_CONFIG) -> Shapes:
    match part:
        case "gpt":
            return llama_shapes(gpt_config)
        case "embed":
            return _embed()
        case "decoder":
            return _mel_decoder(384, 512)
        case "vocos":
            return _vocos()
        case "dvae":
            return _dvae()


def _embed() -> Shapes:
    tables = {"text": TEXT_TOKENS} | {f"code.{index}": AUDIO_TOKENS for index in range(CODEBOOKS)}
    found: Shapes = {}
    for name, rows in tables.items():
        found[f"emb_{name}.weight"] = (rows, WIDTH)
        found[f"head_{name}.parametrizations.weight.original0"] = (rows, 1)
        found[f"head_{name}.parametrizations.weight.original1"] = (rows, WIDTH)
    return found


def _mel_decoder(width: int, hidden: int) -> Shapes:
    return {
        "coef": (1, MEL_BINS, 1),
        **_stack("decoder", width, hidden, width),
        "out_conv.weight": (MEL_BINS, width, 3),
    }


def _dvae() -> Shapes:
    found = {
        **_mel_transform("preprocessor_mel"),
        **_biased("downsample_conv.0", 512, MEL_BINS, 3),
        **_biased("downsample_conv.2", 512, 512, 4),
        **_stack("encoder", 512, 256, 1024),
        **_mel_decoder(512, 256),
    }
    for group in range(2):
        found |= _biased(f"vq_layer.quantizer.rvqs.{group}.project_in", 4, 512)
        found |= _biased(f"vq_layer.quantizer.rvqs.{group}.project_out", 512, 4)
    return found


def _vocos() -> Shapes:
    return {
        **_mel_transform("feature_extractor"),
        **_biased("backbone.embed", 512, MEL_BINS, 7),
        **_biased("backbone.norm", 512),
        **_blocks("backbone.convnext", 8, 512, 1536, scale="gamma"),
        **_biased("backbone.final_layer_norm", 512),
        **_biased("head.out", FFT_SIZE + 2, 512),
        "head.istft.window": (FFT_SIZE,),
    }


def _stack(name: str, inputs: int, hidden: int, outputs: int) -> Shapes:
    return {
        **_biased(f"{name}.conv_in.0", 128, inputs, 3),
        **_biased(f"{name}.conv_in.2", hidden, 128, 3),
        **_blocks(f"{name}.decoder_block", 12, hidden, 4 * hidden, scale="weight"),
        f"{name}.conv_out.weight": (outputs, hidden, 1),
    }


def _blocks(name: str, count: int, width: int, inner: int, scale: str) -> Shapes:
    block = {
        scale: (width,),
        **_biased("dwconv", width, 1, 7),
        **_biased("norm", width),
        **_biased("pwconv1", inner, width),
        **_biased("pwconv2", width, inner),
    }
    return {f"{name}.{index}.{key}": shape for index in range(count) for key, shape in block.items()}


def _mel_transform(name: str) -> Shapes:
    return {
        f"{name}.mel_spec.spectrogram.window": (FFT_SIZE,),
        f"{name}.mel_spec.mel_scale.fb": (FFT_SIZE // 2 + 1, MEL_BINS),
    }


def _biased(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
