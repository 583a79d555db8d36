"""Converts a Piper `.onnx` and its `.onnx.json` into one safetensors file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.messages import Audio, Segment
from evenvox.engine.models.common.checkpoints import BadData, blaming, check_finite, first_line
from evenvox.engine.models.piper.config import VoiceConfig, read_config
from evenvox.engine.models.piper.layout import Layout
from evenvox.engine.models.piper.model import Piper
from evenvox.engine.models.piper.narrator import Tokenizer
from evenvox.engine.models.piper.networks import Networks, Voice
from evenvox.engine.models.piper.onnx_file import read_export
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Speaking, Step
from evenvox.engine.text.phonemes import espeak

TARGET_RMS = 10 ** (-22 / 20)
MAX_PEAK = 0.8
CALIBRATION_TEXT = "384, 17, 2596."  # espeak reads digits as words in every language
CALIBRATED_SPEAKERS = 16  # the others get the median gain of these
TRIED_SIZE = 64

_Index = Annotated[int, msgspec.Meta(ge=0)]


class _Audio(msgspec.Struct):
    sample_rate: Annotated[int, msgspec.Meta(ge=8000)]


class _Espeak(msgspec.Struct):
    voice: str = ""


class _Inference(msgspec.Struct):
    noise_scale: float = 0.667
    length_scale: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    noise_w: float = 0.8


class _Settings(msgspec.Struct):
    """What we use of an `.onnx.json`."""

    audio: _Audio
    phoneme_id_map: dict[str, Annotated[list[_Index], msgspec.Meta(min_length=1)]]
    espeak: _Espeak = msgspec.field(default_factory=_Espeak)
    inference: _Inference = msgspec.field(default_factory=_Inference)
    phoneme_type: str = "espeak"
    phoneme_map: dict[str, list[str]] = {}
    speaker_id_map: dict[str, _Index] = {}
    default_speaker_id: _Index = 0
    vowel_clusters: list[list[str]] | None = None


def convert(model: Path, settings_file: Path) -> bytes:
    settings = _read_settings(settings_file)
    with _converting(model):
        layout = Layout(read_export(model))
        weights, upsamplings = layout.weights(), layout.upsamplings()
        check_finite(weights)

    speaker_count = len(weights["decoder.speakers"])
    numbered = {str(number): number for number in range(speaker_count)}
    config = VoiceConfig(
        sample_rate=settings.audio.sample_rate,
        espeak_voice=settings.espeak.voice,
        phoneme_ids=settings.phoneme_id_map,
        phoneme_map=settings.phoneme_map,
        speakers=(settings.speaker_id_map or numbered) if speaker_count > 1 else {},
        length_scale=settings.inference.length_scale,
        duration_noise=settings.inference.noise_w,
        frame_noise=settings.inference.noise_scale,
        upsamplings=upsamplings,
        gains=[0.5] * speaker_count,  # well under the limiter's knee, for calibration
        default_speaker=settings.default_speaker_id,
        vowel_clusters=["".join(cluster) for cluster in settings.vowel_clusters or () if cluster],
    )
    if not _has_rows_for(config, weights):
        raise SetupError(f"{settings_file} lists phonemes or speakers that {model.name} lacks: is it another voice's?")
    with _converting(model):
        gains = _calibrated_gains(weights, config)
    return save(weights, msgspec.structs.replace(config, gains=gains).to_header())


def checked(path: Path) -> bytes:
    """A converted file's content, once its stages have run. Otherwise it could stop a worker's start."""
    config, content = read_config(path), path.read_bytes()
    with _converting(path):
        check_finite(weights := load(content))
        if not _has_rows_for(config, weights):
            raise BadData("it lists phonemes or speakers that it lacks")
        model, _ = _on_cpu(weights, config)
        model.text.run(model.text.example(TRIED_SIZE), TRIED_SIZE)
        model.audio.run(model.audio.example(TRIED_SIZE), TRIED_SIZE)
    return content


def _has_rows_for(config: VoiceConfig, weights: dict[str, Tensor]) -> bool:
    highest_id = max(number for numbers in config.phoneme_ids.values() for number in numbers)
    highest_speaker = max([config.default_speaker, *config.speakers.values()])
    return highest_id < len(weights["encoder.phonemes"]) and highest_speaker < len(weights["decoder.speakers"])


def _on_cpu(weights: dict[str, Tensor], config: VoiceConfig) -> tuple[Piper, Voice]:
    networks = Networks(config, runtime := Runtime(Tuning(warm_up=False)))
    return Piper(networks, voice := networks.keep(weights, config), config, runtime), voice


@contextmanager
def _converting(model: Path) -> Iterator[None]:
    """A voice has no fixed shapes to check, so layers that do not fit together look just like a fault of ours."""
    try:
        with blaming(model, "is damaged or is not a Piper voice"):
            yield
    except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise SetupError(f"cannot convert {model} ({cause}): if Piper can use it, the fault is Evenvox's") from error


def _read_settings(path: Path) -> _Settings:
    try:
        settings = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SetupError(f"{path} is not a Piper voice's UTF-8 JSON: {error}") from error
    # Some exports wrote the enum's name, "PhonemeType.ESPEAK".
    if not settings.phoneme_type.lower().endswith("espeak") or not settings.espeak.voice:
        raise SetupError(f"{path} has phoneme type {settings.phoneme_type!r}: only espeak-based voices are supported")
    if missing := [mark for mark in "_^$" if mark not in settings.phoneme_id_map]:
        raise SetupError(f"{path} has no {missing[0]!r} in its phoneme_id_map")
    try:
        espeak().phonemes("", settings.espeak.voice)
    except SpeechError:
        raise SetupError(f"{path} names the espeak voice {settings.espeak.voice!r}, which espeak-ng lacks") from None
    return settings


def _calibrated_gains(weights: dict[str, Tensor], config: VoiceConfig) -> list[float]:
    """One fixed gain for each speaker, so that loudness stays steady and needs no look-ahead."""
    model, voice = _on_cpu(weights, config)
    tokens = Tokenizer(config).tokens(CALIBRATION_TEXT)
    gains = []
    for speaker, gain in enumerate(config.gains[:CALIBRATED_SPEAKERS]):
        samples = _spoken(model.speak_in(voice, Segment(0, "calibration", tokens, speaker, lead_seconds=None)))
        rms, peak = np.sqrt(np.mean(samples**2)), np.abs(samples).max()
        gains.append(round(gain / max(rms / TARGET_RMS, peak / MAX_PEAK, 0.05), 3))
    return [float(gain) for gain in gains + [np.median(gains)] * (len(config.gains) - len(gains))]


def _spoken(speaking: Speaking) -> NDArray[np.float64]:
    pcm, output = b"", None
    with suppress(StopIteration):
        while True:
            match speaking.send(output):
                case Step(stage, given, size):
                    (output,) = stage.run([given], stage.buckets.fit(size))
                case Audio(samples):
                    pcm, output = pcm + samples, None
    return np.frombuffer(pcm, np.int16) / 32767
