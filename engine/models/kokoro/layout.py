"""The published architecture: its constants, and the name and shape of every tensor that we read.

Names are those of training. Convolutions are [outputs, taps, inputs], transposed ones [inputs, outputs, taps], and
LSTMs are as ONNX has them.
"""

from collections.abc import Iterator

SAMPLE_RATE = 24_000
SAMPLES_PER_FRAME = 600
MAX_PHONEMES = 510
MAX_FRAMES = 2046
"""Our own limit on a segment, about 51 seconds. It sizes the decoder's buffers."""

STYLE_WIDTH = 128
"""A voice has two styles: the decoder's, then that of durations and prosody."""
WIDTH = 512
ALBERT_LAYER = "bert.encoder.albert_layer_groups.0.albert_layers.0"
ALBERT_DEPTH = 12
ALBERT_HEAD_WIDTH = 64
DILATIONS = (1, 3, 5)
BRANCH_TAPS = (3, 7, 11)

Shapes = Iterator[tuple[str, tuple[int, ...]]]


def shapes() -> dict[str, tuple[int, ...]]:
    return dict(
        named for part in (_albert(), _text_encoder(), _predictor(), _decoder(), _generator()) for named in part
    )


def _albert() -> Shapes:
    for table, rows in (("word", 178), ("position", MAX_PHONEMES + 2), ("token_type", 2)):
        yield f"bert.embeddings.{table}_embeddings.weight", (rows, 128)
    yield from _layer("bert.embeddings.LayerNorm", 128)
    yield from _layer("bert.encoder.embedding_hidden_mapping_in", 768, 128)
    for role in ("query", "key", "value", "dense"):
        yield from _layer(f"{ALBERT_LAYER}.attention.{role}", 768, 768)
    yield from _layer(f"{ALBERT_LAYER}.attention.LayerNorm", 768)
    yield from _layer(f"{ALBERT_LAYER}.ffn", 2048, 768)
    yield from _layer(f"{ALBERT_LAYER}.ffn_output", 768, 2048)
    yield from _layer(f"{ALBERT_LAYER}.full_layer_layer_norm", 768)
    yield from _layer("bert_encoder", WIDTH, 768)


def _text_encoder() -> Shapes:
    yield "text_encoder.embedding.weight", (178, WIDTH)
    for index in range(3):
        yield from _layer(f"text_encoder.cnn.{index}.0", WIDTH, 5, WIDTH)
        yield f"text_encoder.cnn.{index}.1.gamma", (WIDTH,)
        yield f"text_encoder.cnn.{index}.1.beta", (WIDTH,)
    yield from _lstm("text_encoder.lstm", WIDTH)


def _predictor() -> Shapes:
    for index in (0, 2, 4):
        yield from _lstm(f"predictor.text_encoder.lstms.{index}", WIDTH + STYLE_WIDTH)
        yield from _styled(f"predictor.text_encoder.lstms.{index + 1}", WIDTH)
    yield from _lstm("predictor.lstm", WIDTH + STYLE_WIDTH)
    yield from _layer("predictor.duration_proj.linear_layer", 50, WIDTH)
    yield from _lstm("predictor.shared", WIDTH + STYLE_WIDTH)
    for curve in ("F0", "N"):
        yield from _block(f"predictor.{curve}.0", WIDTH, WIDTH)
        yield from _block(f"predictor.{curve}.1", WIDTH, 256, doubles=True)
        yield from _block(f"predictor.{curve}.2", 256, 256)
        yield from _layer(f"predictor.{curve}_proj", 1, 1, 256)


def _decoder() -> Shapes:
    for curve in ("F0", "N"):
        yield from _layer(f"decoder.{curve}_conv", 1, 3, 1)
    yield from _layer("decoder.asr_res.0", 64, 1, WIDTH)
    yield from _block("decoder.encode", WIDTH + 2, 1024)
    for index in range(3):
        yield from _block(f"decoder.decode.{index}", 1090, 1024)
    yield from _block("decoder.decode.3", 1090, WIDTH, doubles=True)


def _generator() -> Shapes:
    named = "decoder.generator.{}".format
    yield from _layer(named("m_source.l_linear"), 1, 9)
    for level, (channels, stride, source_taps, source_branch_taps) in enumerate([(256, 10, 12, 7), (128, 6, 1, 11)]):
        yield named(f"ups.{level}.weight"), (2 * channels, channels, 2 * stride)
        yield named(f"ups.{level}.bias"), (channels,)
        yield from _layer(named(f"noise_convs.{level}"), channels, source_taps, 22)
        yield from _branch(named(f"noise_res.{level}"), channels, source_branch_taps)
        for index, taps in enumerate(BRANCH_TAPS, level * len(BRANCH_TAPS)):
            yield from _branch(named(f"resblocks.{index}"), channels, taps)
    yield from _layer(named("conv_post"), 22, 7, 128)


def _block(name: str, inputs: int, outputs: int, doubles: bool = False) -> Shapes:
    for half, channels in ((1, inputs), (2, outputs)):
        yield from _styled(f"{name}.norm{half}", channels)
        yield from _layer(f"{name}.conv{half}", outputs, 3, channels)
    if inputs != outputs:
        yield f"{name}.conv1x1.weight", (outputs, 1, inputs)
    if doubles:
        yield f"{name}.pool.weight", (inputs, 1, 3)
        yield f"{name}.pool.bias", (inputs,)


def _branch(name: str, channels: int, taps: int) -> Shapes:
    for unit in range(len(DILATIONS)):
        for half in (1, 2):
            yield from _styled(f"{name}.adain{half}.{unit}", channels)
            yield f"{name}.alpha{half}.{unit}", (1, channels, 1)
            yield from _layer(f"{name}.convs{half}.{unit}", channels, taps, channels)


def _lstm(name: str, inputs: int) -> Shapes:
    yield f"{name}.input", (2, 2 * WIDTH, inputs)
    yield f"{name}.recurrent", (2, 2 * WIDTH, WIDTH // 2)
    yield f"{name}.bias", (2, 4 * WIDTH)


def _styled(name: str, channels: int) -> Shapes:
    return _layer(f"{name}.fc", 2 * channels, STYLE_WIDTH)


def _layer(name: str, outputs: int, *inputs: int) -> Shapes:
    yield f"{name}.weight", (outputs, *inputs)
    yield f"{name}.bias", (outputs,)
