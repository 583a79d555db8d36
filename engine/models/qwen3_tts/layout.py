"""The files of a checkpoint, and the name and shape of every tensor that its settings imply."""

from typing import Literal

from msgspec.structs import asdict

from evenvox.engine.models.common.checkpoints import Shapes
from evenvox.engine.models.common.llama_layout import llama_shapes
from evenvox.engine.models.qwen3_tts.config import (
    CodecDecoderConfig,
    CodecEncoderConfig,
    Config,
    SpeakerEncoderConfig,
    TalkerConfig,
    TransformerConfig,
)
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS

Part = Literal["talker", "speaker_encoder", "codec_decoder", "codec_encoder"]

CONFIG_FILE, GENERATION_FILE = "config.json", "generation_config.json"
CODEC_CONFIG_FILE = "speech_tokenizer/config.json"
VOCABULARY_FILE, MERGES_FILE = "vocab.json", "merges.txt"
MODEL_FILE, CODEC_FILE = "model.safetensors", "speech_tokenizer/model.safetensors"
FILES = [CONFIG_FILE, GENERATION_FILE, CODEC_CONFIG_FILE, VOCABULARY_FILE, MERGES_FILE, MODEL_FILE, CODEC_FILE]
PART_FILES: dict[Part, str] = {
    "talker": MODEL_FILE,
    "speaker_encoder": MODEL_FILE,
    "codec_decoder": CODEC_FILE,
    "codec_encoder": CODEC_FILE,
}
UNUSED_TENSORS = r".+\.(inv_freq|initialized)"


def shapes(part: Part, config: Config) -> Shapes:
    match part:
        case "talker":
            return _under("talker", _talker(config.talker))
        case "speaker_encoder":
            return _under("speaker_encoder", _speaker_encoder(config.speaker_encoder)) if config.kind == "base" else {}
        case "codec_decoder":
            return _under("decoder", _codec_decoder(config.codec_decoder))
        case "codec_encoder":
            return _under("encoder", _codec_encoder(config.codec_encoder))


def _under(prefix: str, inner: Shapes) -> Shapes:
    return {f"{prefix}.{name}": shape for name, shape in inner.items()}


def _biased(name: str, outputs: int, *rest: int) -> Shapes:
    return {f"{name}.weight": (outputs, *rest), f"{name}.bias": (outputs,)}


def _transposed(name: str, inputs: int, outputs: int, kernel: int) -> Shapes:
    return {f"{name}.weight": (inputs, outputs, kernel), f"{name}.bias": (outputs,)}


def _snake(name: str, width: int) -> Shapes:
    return {f"{name}.alpha": (width,), f"{name}.beta": (width,)}


def _layer_scales(width: int) -> Shapes:
    return {"self_attn_layer_scale.scale": (width,), "mlp_layer_scale.scale": (width,)}


def _each_layer(count: int, layer: Shapes) -> Shapes:
    return {f"layers.{index}.{name}": shape for index in range(count) for name, shape in layer.items()}


def _transformer(config: TransformerConfig, more_in_a_layer: Shapes) -> Shapes:
    found = llama_shapes(asdict(config) | {"vocab_size": 0})
    del found["embed_tokens.weight"]
    return found | _each_layer(config.num_hidden_layers, more_in_a_layer)


def _qwen3(config: TransformerConfig) -> Shapes:
    return _transformer(config, {f"self_attn.{name}_norm.weight": (config.head_dim,) for name in "qk"})


def _talker(talker: TalkerConfig) -> Shapes:
    width, text_width, predictor = talker.hidden_size, talker.text_hidden_size, talker.code_predictor_config
    inner = _under("model", _qwen3(predictor))
    for index in range(CODEBOOKS - 1):
        inner[f"model.codec_embedding.{index}.weight"] = (predictor.vocab_size, width)
        inner[f"lm_head.{index}.weight"] = (predictor.vocab_size, predictor.hidden_size)
    if talker.is_projected:
        inner |= _biased("small_to_mtp_projection", predictor.hidden_size, width)
    return {
        **_under("model", _qwen3(talker)),
        "model.text_embedding.weight": (talker.text_vocab_size, text_width),
        "model.codec_embedding.weight": (talker.vocab_size, width),
        **_biased("text_projection.linear_fc1", text_width, text_width),
        **_biased("text_projection.linear_fc2", width, text_width),
        "codec_head.weight": (talker.vocab_size, width),
        **_under("code_predictor", inner),
    }


def _speaker_encoder(config: SpeakerEncoderConfig) -> Shapes:
    channels, kernels, scale = config.enc_channels, config.enc_kernel_sizes, config.enc_res2net_scale
    found, last = _biased("blocks.0.conv", channels[0], config.mel_dim, kernels[0]), channels[-1]
    for index, width in enumerate(channels[1:-1], 1):
        block = _biased("tdnn1.conv", width, channels[index - 1], 1) | _biased("tdnn2.conv", width, width, 1)
        for band in range(scale - 1):
            block |= _biased(f"res2net_block.blocks.{band}.conv", width // scale, width // scale, kernels[index])
        block |= _biased("se_block.conv1", config.enc_se_channels, width, 1)
        block |= _biased("se_block.conv2", width, config.enc_se_channels, 1)
        found |= _under(f"blocks.{index}", block)
    return {
        **found,
        **_biased("mfa.conv", last, last, kernels[-1]),
        **_biased("asp.tdnn.conv", config.enc_attention_channels, 3 * last, 1),
        **_biased("asp.conv", last, config.enc_attention_channels, 1),
        **_biased("fc", config.enc_dim, 2 * last, 1),
    }


def _quantizer(name: str, width: int, entries: int, entry_width: int, table: str, count: int, total: str) -> Shapes:
    found: Shapes = {"input_proj.weight": (entry_width, width, 1), "output_proj.weight": (width, entry_width, 1)}
    for index in range(count):
        found |= _under(table.format(index), {"cluster_usage": (entries,), total: (entries, entry_width)})
    return _under(f"quantizer.{name}", found)


def _codec_decoder(config: CodecDecoderConfig) -> Shapes:
    latent, hidden, width = config.latent_dim, config.hidden_size, config.decoder_dim
    found = _biased("pre_conv.conv", latent, config.codebook_dim, 3)
    for name, count in ("rvq_first", 1), ("rvq_rest", CODEBOOKS - 1):
        sizes = config.codebook_dim, config.codebook_size, config.codebook_dim // 2
        found |= _quantizer(name, *sizes, "vq.layers.{}._codebook", count, "embedding_sum")
    projections = _biased("input_proj", hidden, latent) | _biased("output_proj", latent, hidden)
    found |= _under("pre_transformer", _transformer(config, _layer_scales(hidden)) | projections)
    for index, ratio in enumerate(config.upsampling_ratios):
        block = _transposed("0.conv", latent, latent, ratio) | _biased("1.dwconv.conv", latent, 1, 7)
        block |= _biased("1.pwconv1", 4 * latent, latent) | _biased("1.pwconv2", latent, 4 * latent)
        found |= _under(f"upsample.{index}", block | _biased("1.norm", latent) | {"1.gamma": (latent,)})
    found |= _biased("decoder.0.conv", width, latent, 7)
    for index, rate in enumerate(config.upsample_rates, 1):
        block = _snake("0", width) | _transposed("1.conv", width, width // 2, 2 * rate)
        width //= 2
        for unit in 2, 3, 4:
            block |= _snake(f"{unit}.act1", width) | _biased(f"{unit}.conv1.conv", width, width, 7)
            block |= _snake(f"{unit}.act2", width) | _biased(f"{unit}.conv2.conv", width, width, 1)
        found |= _under(f"decoder.{index}.block", block)
    last = len(config.upsample_rates) + 1
    return found | _snake(f"decoder.{last}", width) | _biased(f"decoder.{last + 1}.conv", 1, width, 7)


def _codec_encoder(config: CodecEncoderConfig) -> Shapes:
    width, hidden, ratios = config.num_filters, config.hidden_size, config.upsampling_ratios
    convolutions = _biased("0.conv", width, 1, config.kernel_size)
    for index, ratio in enumerate(reversed(ratios)):
        narrow, block = width // config.compress, f"{3 * index + 1}.block"
        convolutions |= _biased(f"{block}.1.conv", narrow, width, config.residual_kernel_size)
        convolutions |= _biased(f"{block}.3.conv", width, narrow, 1)
        convolutions |= _biased(f"{3 * index + 3}.conv", 2 * width, width, 2 * ratio)
        width *= 2
    convolutions |= _biased(f"{3 * len(ratios) + 2}.conv", hidden, width, config.last_kernel_size)
    queries, keys = config.num_attention_heads * config.head_dim, config.num_key_value_heads * config.head_dim
    layer = {
        **{f"self_attn.{name}_proj.weight": (queries if name == "q" else keys, hidden) for name in "qkv"},
        "self_attn.o_proj.weight": (hidden, queries),
        "mlp.fc1.weight": (config.intermediate_size, hidden),
        "mlp.fc2.weight": (hidden, config.intermediate_size),
        **_biased("input_layernorm", hidden),
        **_biased("post_attention_layernorm", hidden),
        **_layer_scales(hidden),
    }
    found = _under("encoder.layers", convolutions) | {"downsample.conv.weight": (hidden, hidden, 4)}
    for name, count in ("semantic", 1), ("acoustic", config.num_quantizers - 1):
        sizes = hidden, config.codebook_size, config.codebook_dim
        found |= _quantizer(f"{name}_residual_vector_quantizer", *sizes, "layers.{}.codebook", count, "embed_sum")
    return found | _under("encoder_transformer", _each_layer(config.num_hidden_layers, layer))
