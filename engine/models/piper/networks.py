"""The weights behind each stage, and a voice as a pair of them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.checkpoints import Tensors, blaming
from evenvox.engine.models.piper.config import VoiceConfig, padded_rows, read_config
from evenvox.engine.models.piper.decoder import Decoder
from evenvox.engine.models.piper.durations import DurationPredictor
from evenvox.engine.models.piper.encoder import Encoder
from evenvox.engine.models.piper.flow import Flow
from evenvox.engine.runtime import Runtime
from evenvox.engine.runtime.slots import Slot


class TextNetwork(NamedTuple):
    encoder: Encoder
    durations: DurationPredictor
    noise_scale: Tensor
    length_scale: Tensor


class AudioNetwork(NamedTuple):
    flow: Flow
    decoder: Decoder
    gains: Tensor
    """[speakers, 1]"""


class Voice(NamedTuple):
    text: Callable[[], TextNetwork]
    audio: Callable[[], AudioNetwork]


class Networks:
    """For the voices of one architecture."""

    def __init__(self, config: VoiceConfig, runtime: Runtime) -> None:
        def text(tensors: Mapping[str, Tensor]) -> TextNetwork:
            weights = Weights(Tensors(tensors), runtime.device)
            encoder, durations = weights.under("encoder"), weights.under("durations")
            scales = durations["noise"], durations["length"]
            return TextNetwork(Encoder(encoder, runtime), DurationPredictor(durations, runtime), *scales)

        def audio(tensors: Mapping[str, Tensor]) -> AudioNetwork:
            weights = Weights(Tensors(tensors), runtime.device, runtime.half)
            flow = Flow(weights.each("flow"), weights["frame_noise"], runtime)
            return AudioNetwork(flow, Decoder(weights.under("decoder"), config.upsamplings, runtime), weights["gains"])

        self._text, self._audio = Slot(text, torch.float32, runtime), Slot(audio, runtime.half, runtime)
        self._pads = runtime.profile.fixed_shapes

    def read(self, path: Path, config: VoiceConfig | None = None) -> Voice:
        config = config or read_config(path)
        with blaming(path, "is damaged or is not a Piper voice"):
            return self.keep(load_file(path), config)

    def keep(self, stored: Mapping[str, Tensor], config: VoiceConfig) -> Voice:
        settings = {
            "durations.noise": torch.tensor([config.duration_noise]),
            "durations.length": torch.tensor([config.length_scale]),
            "frame_noise": torch.tensor([config.frame_noise]),
            "gains": torch.tensor(config.gains)[:, None],
        }
        tensors = {name: self._arranged(name, tensor) for name, tensor in {**stored, **settings}.items()}
        text = {name: tensors.pop(name) for name in list(tensors) if name.startswith(("encoder.", "durations."))}
        return Voice(self._text.keep(text), self._audio.keep(tensors))

    @torch.inference_mode()
    def rehearsed(self, voice: Voice) -> Voice:
        """A CPU's kernels transform the weights at their first use, which listeners would otherwise wait for."""
        if not self._pads:
            (flow, decoder, _), zero, mask = voice.audio(), torch.zeros(1, dtype=torch.int64), torch.ones(1, 1)
            decoder(flow(torch.zeros(1, 2 * flow.channels), zero, zero, mask), zero, mask[0].bool())
        return voice

    def _arranged(self, name: str, tensor: Tensor) -> Tensor:
        missing = padded_rows(name, len(tensor)) - len(tensor) if self._pads and tensor.dim() == 2 else 0
        return functional.pad(tensor, (0, 0, 0, missing)) if missing else tensor
