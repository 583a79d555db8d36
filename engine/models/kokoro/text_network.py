"""Phonemes to their durations, and to the features that prosody and the decoder read."""

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import LayerNorm, Weights
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layers import Lstms, StyleBank, product
from evenvox.engine.models.kokoro.layout import ALBERT_DEPTH, ALBERT_HEAD_WIDTH, ALBERT_LAYER, WIDTH

ALBERT_EPSILON = 1e-12


class Albert:
    """A transformer that repeats one layer (Lan et al., 2020)."""

    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        embeddings, layer = weights.under("bert.embeddings"), weights.under(ALBERT_LAYER)
        self._phonemes = embeddings["word_embeddings.weight"] + embeddings["token_type_embeddings.weight"][0]
        self._positions = embeddings["position_embeddings.weight"]
        self._embedding_norm = embeddings.norm("LayerNorm")._replace(epsilon=ALBERT_EPSILON)
        self._attention_norm = layer.norm("attention.LayerNorm")._replace(epsilon=ALBERT_EPSILON)
        self._output_norm = layer.norm("full_layer_layer_norm")._replace(epsilon=ALBERT_EPSILON)
        self._enter = product(kernels, *weights.linear("bert.encoder.embedding_hidden_mapping_in"))
        scales = {"query": ALBERT_HEAD_WIDTH**-0.5, "key": 1, "value": 1}
        weight, bias = (
            torch.cat([layer[f"attention.{role}.{part}"] * scale for role, scale in scales.items()])
            for part in ("weight", "bias")
        )
        self._qkv, self._leave = product(kernels, weight, bias), product(kernels, *weights.linear("bert_encoder"))
        self._attended, self._widen, self._narrow = (
            product(kernels, *layer.linear(name)) for name in ("attention.dense", "ffn", "ffn_output")
        )
        self._attend, self._no_window = kernels.attend, weight.new_zeros(1, ALBERT_HEAD_WIDTH)

    def __call__(self, tokens: Tensor, spans: Spans) -> Tensor:
        starts, ends = spans.starts[spans.owners], spans.ends[spans.owners]
        positions = (torch.arange(len(tokens), device=tokens.device) - starts).clamp(0, len(self._positions) - 1)
        x = self._enter(self._embedding_norm(self._phonemes[tokens] + self._positions[positions]))
        for _ in range(ALBERT_DEPTH):
            attended = self._attend(self._qkv(x), self._no_window, self._no_window, starts, ends)
            x = self._attention_norm(x + self._attended(attended))
            x = self._output_norm(x + self._narrow(functional.gelu(self._widen(x), approximate="tanh")))
        return self._leave(x)


class TextNetwork:
    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        encoder, predictor, bank = weights.under("text_encoder"), weights.under("predictor"), StyleBank()
        self._albert = Albert(weights, kernels)
        self._phonemes = encoder["embedding.weight"]
        self._convs = [
            (product(kernels, *layer.linear("0")), LayerNorm(layer["1.gamma"], layer["1.beta"]))
            for layer in encoder.each("cnn")
        ]
        stack = predictor.each("text_encoder.lstms")  # LSTMs and their norms in turn
        # Steps are what takes time, so the decoder's LSTM takes its own beside the first of the durations'.
        self._first_lstms = Lstms([stack[0], encoder.under("lstm")], kernels)
        later = [*stack[2::2], predictor.under("lstm")]
        self._layers = [(bank.add(norm), Lstms([lstm], kernels)) for norm, lstm in zip(stack[1::2], later, strict=True)]
        self._styles = bank.projection(kernels)
        self._durations = predictor.linear("duration_proj.linear_layer")

    def __call__(self, tokens: Tensor, styles: Tensor, spans: Spans) -> tuple[Tensor, Tensor, Tensor]:
        """For each token: its unrounded frames, prosody's input [WIDTH + STYLE_WIDTH] and the decoder's [WIDTH]."""
        sounds, mask = self._phonemes[tokens], spans.mask()[:, None]
        for conv, norm in self._convs:
            sounds = functional.leaky_relu(norm(conv(sounds * mask)), 0.2)

        style, projected = styles[spans.owners], self._styles(styles)[spans.owners]
        context = torch.cat([self._albert(tokens, spans), style], 1)
        x, sounds = self._first_lstms(spans, context, sounds).chunk(2, 1)
        for columns, lstm in self._layers:
            spread, mean = projected[:, columns].chunk(2, 1)
            context = torch.cat([mean.addcmul(functional.layer_norm(x, (WIDTH,)), spread), style], 1)
            x = lstm(spans, context)
        return self._durations(x).sigmoid().sum(1), context, sounds
