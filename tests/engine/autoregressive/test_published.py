"""Quantised checkpoints, laid out as AutoAWQ, AutoFP8, DeepSeek and compressed-tensors write them."""

import json
import logging

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from evenvox.bench.errors import BenchError
from evenvox.bench.tokens.checkpoints import published
from evenvox.bench.tokens.rounding import given_matrices
from evenvox.engine.autoregressive import Llama
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.llama_layout import llama_shapes
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.signals import snr_db

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"
# The keys' 64 rows and the 320 inner channels cut blocks and groups short.
CONFIG = {"model_type": "qwen3", "hidden_size": 256, "intermediate_size": 320, "num_hidden_layers": 1}
CONFIG |= {"num_attention_heads": 4, "num_key_value_heads": 1, "max_position_embeddings": 8, "vocab_size": 16}
JOINED = {
    "qkv": ("self_attn.q", "self_attn.k", "self_attn.v"),
    "attended": ("self_attn.o",),
    "gate_up": ("mlp.gate", "mlp.up"),
    "down": ("mlp.down",),
}
DOWN = "model.layers.0.mlp.down_proj"


def awq_words(levels):
    return (levels.long().unflatten(1, (-1, 8))[..., [0, 2, 4, 6, 1, 3, 5, 7]] << 4 * torch.arange(8)).sum(2).int()


def awq(group, **settings):
    def pack(weight):
        groups = weight.T.unflatten(0, (-1, group if group > 0 else weight.shape[1]))
        low, high = groups.aminmax(dim=1, keepdim=True)
        scales = ((high - low) / 15).half()
        zeros = (-low / scales).round().clamp(0, 15)
        levels = ((groups / scales).round() + zeros).clamp(0, 15)
        parts = {"qweight": awq_words(levels.flatten(0, 1)), "qzeros": awq_words(zeros[:, 0]), "scales": scales[:, 0]}
        return parts, ((levels - zeros) * scales).flatten(0, 1).T

    stored = {"quant_method": "awq", "bits": 4, "group_size": group, "zero_point": True, "version": "GEMM"}
    return stored | settings, pack, {"intermediate_size": 384 if group == 128 else 320}


def fp8(settings, name, shape, rows=None, columns=None, kind=torch.float32):
    def pack(weight):
        block = rows or len(weight), columns or weight.shape[1]
        scales = (functional.max_pool2d(weight[None].abs(), block, ceil_mode=True)[0] / 448).to(kind)
        each = torch.kron(scales.float(), torch.ones(block))[: len(weight), : weight.shape[1]]
        values = (weight / each).clamp(-448, 448).to(torch.float8_e4m3fn)
        parts = {"weight": values, name: scales if shape is None else scales.view(shape), "input_scale": torch.ones(())}
        return parts, values.float() * each

    return settings, pack, {}


def compressed(strategy, format="float-quantized", **weights):
    weights = {"type": "float", "num_bits": 8, "symmetric": True, "strategy": strategy} | weights
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "format": format, "config_groups": groups, "sparsity_config": {}}


DEEPSEEK = {"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
KEPT = {
    "awq": awq(128),
    "awq by row": awq(-1),
    "fp8": fp8({"quant_method": "fp8", "activation_scheme": "static"}, "weight_scale", ()),
    "tensor": fp8(compressed("tensor", "naive-quantized"), "weight_scale", (1,), kind=torch.bfloat16),
    "channel": fp8(compressed("channel"), "weight_scale", None, 1, kind=torch.bfloat16),
}
WIDENED = {
    "awq by 64": awq(64),
    "deepseek": fp8(DEEPSEEK, "weight_scale_inv", None, 128, 128),
    "block": fp8(compressed("block", block_structure=[128, 128]), "weight_scale", None, 128, 128, torch.bfloat16),
}


def write(folder, settings, pack, sizes, left_out="", changes=()):
    """Gives the weights that the files stand for."""
    torch.manual_seed(0)
    tensors, meant = {}, {}
    for name, shape in llama_shapes(CONFIG | sizes).items():
        name, weight = f"model.{name}", torch.randn(shape) * (0.5 + torch.rand(shape[-1])) / 16
        parts, meant[name] = {"weight": weight.half()}, weight.half().float()
        if "_proj" in name and not (left_out and left_out in name):
            parts, meant[name] = pack(weight)
        tensors |= {name.removesuffix("weight") + part: each.contiguous() for part, each in parts.items()}
    tensors = sorted((name, each) for name, each in (tensors | dict(changes)).items() if each is not None)
    for shard in (0, 1):  # which parts weights from their scales
        save_file(dict(tensors[shard::2]), folder / f"model-0000{shard + 1}-of-00002.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | sizes | {"quantization_config": settings}))
    return meant


def least_db(folder, meant, **tuning):
    """Of the loaded layer's four products."""
    checkpoint, runtime = published(f"llama:{folder}"), Runtime(Tuning(DEVICE, **tuning))
    assert all(torch.equal(checkpoint.tensors[name].float(), weight) for name, weight in meant.items())
    weights = Weights(checkpoint.tensors, runtime.device, runtime.half).under("model")
    [layer], ratios = Llama(checkpoint.config, weights, 8, runtime, given_matrices(checkpoint, runtime)).layers, []
    for matrix, parts in JOINED.items():
        weight = torch.cat([meant[f"model.layers.0.{part}_proj.weight"] for part in parts])
        signs = torch.randn(32, weight.shape[1]).sign()  # which FP8 holds exactly
        ratios.append(snr_db(getattr(layer, matrix)(signs.to(DEVICE, runtime.half)).float().cpu(), signs @ weight.T))
    return min(ratios)


def test_the_stand_in_packs_a_word_as_autoawq_does():
    assert awq_words(torch.tensor([[*range(16)]])).tolist() == [[0x75316420, 0xFDB9ECA8 - 2**32]]


@pytest.mark.parametrize("name", [*KEPT, *WIDENED])
def test_a_published_checkpoint_multiplies_as_its_dequantised_weights_do(name, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        assert least_db(tmp_path, write(tmp_path, *(KEPT | WIDENED)[name])) > 48
    assert ("so they are widened" in caplog.text) == (name in WIDENED)


@pytest.mark.parametrize(("name", "weights"), [("awq", "int4"), ("channel", "fp8")])
def test_asking_for_a_checkpoints_own_format_does_not_round_it_again(name, weights, tmp_path):
    assert least_db(tmp_path, write(tmp_path, *KEPT[name]), weights=weights) > 48


def test_blocks_can_be_rounded_again_to_a_scale_for_each_row(tmp_path):
    assert 28 < least_db(tmp_path, write(tmp_path, *WIDENED["deepseek"]), weights="fp8") < 48


@pytest.mark.parametrize("name", ["awq", "channel"])
def test_a_matrix_that_its_maker_left_at_full_precision_stays_so(name, tmp_path):
    assert least_db(tmp_path, write(tmp_path, *KEPT[name], left_out="k_proj")) > 48


@pytest.mark.parametrize(
    ("name", "settings", "changes", "cause"),
    [
        ("awq", {"quant_method": "gptq"}, {}, "quant_method 'gptq'"),
        ("awq", {"version": "gemv"}, {}, "version 'gemv'"),
        ("awq", {"bits": 8}, {}, "bits 8"),
        ("awq", {"zero_point": False}, {}, "zero_point False"),
        ("awq", {"group_size": 64}, {}, "GEMM layout with groups of 64"),
        ("awq", {}, {f"{DOWN}.qzeros": None}, "no .*down_proj.qzeros"),
        ("awq", {}, {f"{DOWN}.bias": torch.ones(256)}, "not supported: .*down_proj.bias"),
        ("awq", None, {}, "torch.int32, which its quantization_config does not explain"),
        ("fp8", None, {}, "float8_e4m3fn, which"),
        ("fp8", {}, {f"{DOWN}.weight": torch.ones(256, 320).to(torch.float8_e4m3fnuz)}, "float8_e4m3fnuz"),
        ("fp8", {}, {f"{DOWN}.weight_scale": None}, "no .*down_proj.weight_scale"),
        ("deepseek", {"weight_block_size": [64, 64]}, {}, "weight_scale_inv is not a scale for"),
        ("deepseek", {}, {f"{DOWN}.weight_scale_inv": torch.ones(2, 3).byte()}, "weight_scale_inv is not a scale"),
        ("channel", {"format": "pack-quantized"}, {}, "format 'pack-quantized'"),
        ("channel", {"sparsity_config": {"format": "sparse-24-bitmask"}}, {}, "sparse-24-bitmask"),
        ("channel", {"transform_config": {"config_groups": {}}}, {}, "transform_config"),
        ("channel", compressed("channel", type="int"), {}, "type 'int'"),
        ("channel", compressed("group"), {}, "strategy 'group'"),
    ],
)
def test_what_cannot_be_loaded_is_refused_by_name(name, settings, changes, cause, tmp_path):
    usual, *layout = (KEPT | WIDENED)[name]
    write(tmp_path, None if settings is None else usual | settings, *layout, changes=changes)
    with pytest.raises((BenchError, SetupError), match=cause):
        least_db(tmp_path, {})
