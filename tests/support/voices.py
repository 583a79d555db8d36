"""Published voices, and seeded exports of the kinds of voice that are too large or too many to fetch."""

import json
import warnings
from functools import cache

import msgspec
import numpy as np
import torch

from evenvox.engine.messages import Segment
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.piper.store import download
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime

MEDIUM = "en_US-ljspeech-medium"
JOHN = "en_US-john-medium"
HIGH = "en_GB-cori-high"

SENTENCES = [
    "The ferry leaves at dawn, so bring a warm coat and something to eat.",
    "Yes.",
    "Would you like me to turn off the kitchen lights?",
    "Nobody in the village could remember a colder winter, or a kinder neighbour.",
    "Please hold the line.",
]


def onnx_path(name):
    locale, speaker, quality = name.split("-")
    file = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    download(f"{file}.json")
    return download(file)


@cache
def card_of(name):
    return open_card(prepare(f"piper:{name}"))


def load(name, runtime=None, **changes):
    card = open_card(prepare(f"piper:{name}"))
    card.config = msgspec.structs.replace(card.config, **changes)
    return card.load(runtime or Runtime(Tuning()))


def segment(name, text, **fields):
    card = card_of(name)
    return Segment(0, card.architecture, card.tokenizer.tokens(text), weights=card.weights, **fields)


def export_seeded(path, width, speakers):
    """Has Piper's own model write a voice with random weights. Width 96 is the x_low quality."""
    from piper.train.vits.models import SynthesizerTrn

    torch.manual_seed(0)
    dilations, speaker_width = ((1, 2), (2, 6), (3, 12)), 512 if speakers > 1 else 0
    model = SynthesizerTrn(
        256, 513, 32, width, width, 4 * width, 2, 2, 3, 0.0, "2", (3, 5, 7), dilations, (8, 8, 4), 256, (16, 16, 8),
        speakers, speaker_width,
    ).eval()  # fmt: skip
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            # Many start at zero or one, which would hide a tensor that we misread.
            parameter += torch.randn_like(parameter) * (0.1 if name == "dp.flows.0.logs" else 0.01)
        model.dec.remove_weight_norm()

    def forward(tokens, lengths, scales, speaker=None):
        return model.infer(tokens, lengths, speaker, scales[0], scales[1], scales[2])[0]

    model.forward = forward
    example = (torch.randint(150, (1, 30)), torch.tensor([30]), torch.tensor([0.6, 1, 0.8]), torch.tensor([0]))
    count = 4 if speakers > 1 else 3
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            example[:count],
            path,
            input_names=["input", "input_lengths", "scales", "sid"][:count],
            dynamic_axes={"input": {1: "tokens"}},
            opset_version=15,
            dynamo=False,
        )
    settings = json.loads(onnx_path(MEDIUM).with_suffix(".onnx.json").read_text())
    settings["audio"]["sample_rate"] = 16000
    settings["speaker_id_map"] = {f"reader {number}": number for number in range(speakers)}
    path.with_suffix(".onnx.json").write_text(json.dumps(settings))
    return path


def spoken_by_onnxruntime(path, tokens, speaker=None):
    import onnxruntime

    inputs = {"input": [tokens], "input_lengths": [len(tokens)], "scales": np.float32([0, 1, 0])}
    if speaker is not None:
        inputs["sid"] = [speaker]
    return onnxruntime.InferenceSession(path).run(None, inputs)[0].ravel()
