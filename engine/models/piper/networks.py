"""The weights behind each stage, and a voice as a pair of them."""

import math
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
from evenvox.engine.models.piper.flow import Flow, arranged
from evenvox.engine.runtime import Runtime
from evenvox.engine.runtime.slots import Slot

# A small tensor that was read in place would keep its neighbours in the file mapped, which packed copies stand in for.
COPIED_BYTES = 2**18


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
        flow = dict(arranged(Weights(Tensors(stored), torch.device("cpu")).each("flow")))
        others = {name: tensor for name, tensor in stored.items() if not name.startswith("flow.")}
        tensors = {name: self._arranged(name, tensor) for name, tensor in (others | flow | settings).items()}
        text = {name: tensors.pop(name) for name in list(tensors) if name.startswith(("encoder.", "durations."))}
        return Voice(self._text.keep(text), self._audio.keep(tensors))

    @torch.inference_mode()
    def rehearsed(self, voice: Voice) -> Voice:
        """A CPU's kernels transform the weights at their first use, which listeners would otherwise wait for."""
        if not self._pads:
            (flow, decoder, gains), zero = voice.audio(), torch.zeros(1, dtype=torch.int64)
            encoder, durations, *_ = voice.text()
            durations(encoder(zero, zero, zero + 1, zero == 0)[0], zero, (torch.zeros(1, 1),) * 2, zero == 0)
            latents = torch.cat(flow(torch.zeros(1, 2 * flow.channels), zero, zero, zero), 1)
            frames = zero.expand(2 * decoder.late_context + 1)
            pcm = zero.new_zeros(len(frames), math.prod(level.stride for level in decoder.levels), dtype=torch.int16)
            decoder.finish(decoder.begin(latents, zero, zero == 0)[frames], gains[frames], frames == 0, pcm)
        return voice

    def _arranged(self, name: str, tensor: Tensor) -> Tensor:
        if not self._pads:
            return tensor.clone() if tensor.nbytes < COPIED_BYTES else tensor
        missing = padded_rows(name, len(tensor)) - len(tensor) if tensor.dim() == 2 else 0
        return functional.pad(tensor, (0, 0, 0, missing)) if missing else tensor
