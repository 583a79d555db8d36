"""The tensors of a transformers `LlamaModel`, or of a `Qwen3Model`, which adds query and key norms."""

from collections.abc import Mapping
from typing import Any

UNUSED_TENSORS = r"(embed_tokens|lm_head)\.weight|(.+\.)?rotary_emb\.inv_freq"
"""The token table and head, which a caller takes or leaves, and what the settings imply."""


def llama_heads(config: Mapping[str, Any]) -> tuple[int, int, int]:
    """Query heads, kv heads, and their width."""
    queries = config["num_attention_heads"]
    return (
        queries,
        config.get("num_key_value_heads") or queries,
        config.get("head_dim") or config["hidden_size"] // queries,
    )


def llama_shapes(config: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    width, inner = config["hidden_size"], config["intermediate_size"]
    query_heads, kv_heads, head_width = llama_heads(config)
    queries, keys = query_heads * head_width, kv_heads * head_width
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
    if config.get("model_type") == "qwen3":
        layer |= {"self_attn.q_norm": (head_width,), "self_attn.k_norm": (head_width,)}
    layers = range(config["num_hidden_layers"])
    return {
        "embed_tokens.weight": (config["vocab_size"], width),
        **{f"layers.{index}.{name}.weight": shape for index in layers for name, shape in layer.items()},
        "norm.weight": (width,),
    }
