"""A checkpoint's own settings, under their published names. The defaults are the makers', or else the published values.

A `Literal` is a setting of which Evenvox runs only one value, so a checkpoint with another is refused.
"""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, SAMPLES_PER_FRAME

Size = Annotated[int, Meta(ge=1, le=2**24)]
Id = Annotated[int, Meta(ge=0)]
Layers = Annotated[int, Meta(ge=1, le=256)]
Kind = Literal["base", "custom_voice", "voice_design"]


class TransformerConfig(Struct, frozen=True, kw_only=True):
    hidden_size: Size
    intermediate_size: Size
    num_hidden_layers: Layers
    num_attention_heads: Size
    num_key_value_heads: Size
    head_dim: Size
    rope_theta: float = 10_000.0


class PredictorConfig(TransformerConfig, frozen=True, kw_only=True):
    vocab_size: Size
    rms_norm_eps: float = 1e-6
    max_position_embeddings: Size = 32_768
    hidden_act: Literal["silu"] = "silu"
    sliding_window: None = None
    num_code_groups: Literal[16] = 16


class RopeScaling(Struct, frozen=True):
    """Its three axes share their positions in speech, so they rotate as one."""

    rope_type: Literal["default"] = "default"


class TalkerConfig(PredictorConfig, frozen=True, kw_only=True):
    """Its vocabulary is the predictor's, which is the codec's, and then the ids below."""

    code_predictor_config: PredictorConfig
    text_hidden_size: Size
    text_vocab_size: Size
    codec_pad_id: Id
    codec_bos_id: Id
    codec_eos_token_id: Id
    codec_think_id: Id
    codec_nothink_id: Id
    codec_think_bos_id: Id
    codec_think_eos_id: Id
    codec_language_id: dict[str, Id]
    spk_id: dict[str, Id] = {}
    spk_is_dialect: dict[str, str | bool] = {}
    rope_scaling: RopeScaling | None = None

    def __post_init__(self) -> None:
        marks = [getattr(self, name) for name in self.__struct_fields__ if name.startswith("codec_")]
        ids = [*(mark for mark in marks if isinstance(mark, int)), *self.codec_language_id.values()]
        if max(*ids, *self.spk_id.values()) >= self.vocab_size:
            raise ValueError("an id is beyond vocab_size")
        if set(self.spk_is_dialect.values()) - {False, *self.codec_language_id}:
            raise ValueError("a speaker's dialect is not in codec_language_id")

    @property
    def is_projected(self) -> bool:
        """Whether the predictor's inputs pass through `small_to_mtp_projection`."""
        return self.hidden_size != self.code_predictor_config.hidden_size


class SpeakerEncoderConfig(Struct, frozen=True):
    mel_dim: Literal[128] = 128
    enc_dim: Size = 1024
    enc_channels: tuple[Size, ...] = (512, 512, 512, 512, 1536)
    enc_kernel_sizes: tuple[Size, ...] = (5, 3, 3, 3, 1)
    enc_dilations: tuple[Size, ...] = (1, 2, 3, 4, 1)
    enc_attention_channels: Size = 128
    enc_res2net_scale: Layers = 8
    enc_se_channels: Size = 128
    sample_rate: Literal[24_000] = 24_000

    def __post_init__(self) -> None:
        if not len(self.enc_channels) == len(self.enc_kernel_sizes) == len(self.enc_dilations) > 2:
            raise ValueError("enc_channels, enc_kernel_sizes and enc_dilations must describe the same layers")


class ModelConfig(Struct, frozen=True, kw_only=True):
    """config.json"""

    tokenizer_type: Literal["qwen3_tts_tokenizer_12hz"]
    tts_model_type: Kind
    tts_model_size: str
    talker_config: TalkerConfig
    speaker_encoder_config: SpeakerEncoderConfig = SpeakerEncoderConfig()
    im_start_token_id: Id = 151_644
    im_end_token_id: Id = 151_645
    tts_pad_token_id: Id = 151_671
    tts_bos_token_id: Id = 151_672
    tts_eos_token_id: Id = 151_673

    def __post_init__(self) -> None:
        ids = [getattr(self, name) for name in self.__struct_fields__ if name.endswith("_token_id")]
        if max(ids) >= self.talker_config.text_vocab_size:
            raise ValueError("an id is beyond text_vocab_size")
        if self.tts_model_type == "custom_voice" and not self.talker_config.spk_id:
            raise ValueError("spk_id names no speaker")


class CodecDecoderConfig(TransformerConfig, frozen=True, kw_only=True):
    codebook_dim: Size
    codebook_size: Size = 2048
    latent_dim: Size = 1024
    decoder_dim: Size = 1536
    sliding_window: Size = 72
    rms_norm_eps: float = 1e-5
    hidden_act: Literal["silu"] = "silu"
    num_quantizers: Literal[16] = 16
    upsampling_ratios: tuple[Size, ...] = (2, 2)
    upsample_rates: tuple[Size, ...] = (8, 5, 4, 3)

    def __post_init__(self) -> None:
        if math.prod(self.upsampling_ratios + self.upsample_rates) != SAMPLES_PER_FRAME:
            raise ValueError(f"a frame must be {SAMPLES_PER_FRAME} samples")


class CodecEncoderConfig(Struct, frozen=True):
    """Of transformers' Mimi."""

    hidden_size: Size = 512
    intermediate_size: Size = 2048
    num_hidden_layers: Layers = 8
    num_attention_heads: Size = 8
    num_key_value_heads: Size = 8
    head_dim: Size = 64
    rope_theta: float = 10_000.0
    norm_eps: float = 1e-5
    sliding_window: Size = 250
    num_filters: Size = 64
    kernel_size: Size = 7
    last_kernel_size: Size = 3
    residual_kernel_size: Size = 3
    compress: Size = 2
    upsampling_ratios: tuple[Size, ...] = (8, 6, 5, 4)
    codebook_size: Size = 2048
    codebook_dim: Size = 256
    num_quantizers: Annotated[int, Meta(ge=CODEBOOKS, le=256)] = 32
    num_semantic_quantizers: Literal[1] = 1
    num_residual_layers: Literal[1] = 1
    hidden_act: Literal["gelu"] = "gelu"
    pad_mode: Literal["constant"] = "constant"
    use_causal_conv: bool = True

    def __post_init__(self) -> None:
        if not self.use_causal_conv:
            raise ValueError("use_causal_conv must be true")


class CodecConfig(Struct, frozen=True):
    """speech_tokenizer/config.json"""

    decoder_config: CodecDecoderConfig
    encoder_config: CodecEncoderConfig = CodecEncoderConfig()
    encoder_valid_num_quantizers: Literal[16] = 16
    input_sample_rate: Literal[24_000] = 24_000
    output_sample_rate: Literal[24_000] = 24_000


class GenerationConfig(Struct, frozen=True):
    """generation_config.json: the samplers' defaults. The makers call the predictor the subtalker."""

    do_sample: bool = True
    temperature: Annotated[float, Meta(ge=0)] = 0.9
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    top_k: Annotated[int, Meta(ge=1, le=1024)] = 50
    repetition_penalty: Annotated[float, Meta(gt=0)] = 1.05
    subtalker_dosample: bool = True
    subtalker_temperature: Annotated[float, Meta(ge=0)] = 0.9
    subtalker_top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    subtalker_top_k: Annotated[int, Meta(ge=1, le=1024)] = 50


class Config(Struct, frozen=True):
    """The three files, with short ways to their parts."""

    model: ModelConfig
    codec: CodecConfig
    generation: GenerationConfig = GenerationConfig()

    @property
    def kind(self) -> Kind:
        return self.model.tts_model_type

    @property
    def talker(self) -> TalkerConfig:
        return self.model.talker_config

    @property
    def predictor(self) -> PredictorConfig:
        return self.talker.code_predictor_config

    @property
    def speaker_encoder(self) -> SpeakerEncoderConfig:
        return self.model.speaker_encoder_config

    @property
    def codec_decoder(self) -> CodecDecoderConfig:
        return self.codec.decoder_config

    @property
    def codec_encoder(self) -> CodecEncoderConfig:
        return self.codec.encoder_config
