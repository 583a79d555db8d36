"""The tensors of a transformers `LlamaModel`."""

from collections.abc import Mapping
from typing import Any


def llama_shapes(config: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    width, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    head_width = config.get("head_dim") or width // heads
    queries, keys = heads * head_width, (config.get("num_key_value_heads") or heads) * head_width
    layer: dict[str, tuple[int, ...]] = {
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, queries),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
    }
    layers = range(config["num_hidden_layers"])
    return {
        "embed_tokens.weight": (config["vocab_size"], width),
        **{f"layers.{index}.{name}.weight": shape for index in layers for name, shape in layer.items()},
        "norm.weight": (width,),
    }
