"""The process in which `qwen-tts` runs, with its own transformers. It answers pickled calls on standard input."""

import json
import os
import pickle
import sys
import traceback
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import torch
import transformers
from qwen_tts import Qwen3TTSModel
from qwen_tts.core import Qwen3TTSTokenizerV2Config, Qwen3TTSTokenizerV2Model
from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
from safetensors.torch import save_file

PROSE = Path(__file__).with_name("prose.txt")
SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<tts_pad>", "<tts_text_bos>", "<tts_text_eod>"]


def write(folder, config, codec_config, pieces):
    """The talker is stored in bfloat16 and the codec in float32, as they are published."""
    torch.manual_seed(0)
    _randomised(Qwen3TTSTokenizerV2Model(Qwen3TTSTokenizerV2Config(**codec_config))).save_pretrained(
        codec := Path(folder, "speech_tokenizer")
    )
    transformers.EncodecFeatureExtractor(sampling_rate=24_000).save_pretrained(codec)
    model = _randomised(Qwen3TTSForConditionalGeneration(Qwen3TTSConfig(**json.loads(json.dumps(config)))))
    save_file(model.bfloat16().state_dict(), Path(folder, "model.safetensors"), {"format": "pt"})
    _write_tokenizer(folder, pieces)
    sampling = {"temperature": 0.9, "top_p": 1.0, "top_k": 50}
    generation = sampling | {f"subtalker_{name}": value for name, value in sampling.items()}
    generation |= {"do_sample": True, "subtalker_dosample": True, "repetition_penalty": 1.05, "max_new_tokens": 8192}
    Path(folder, "generation_config.json").write_text(json.dumps(generation))
    Path(folder, "config.json").write_text(json.dumps(config))


def _randomised(module):
    """Weights that keep signals near unit size, and no scale or bias so tidy that forgetting it would go unseen."""
    transposed = {f"{name}.weight": each for name, each in module.named_modules() if "Transpose" in type(each).__name__}
    for name, tensor in module.state_dict().items():
        if name.endswith("bias"):
            tensor.normal_(0, 0.1)
        elif name.endswith(("alpha", "beta")):
            tensor.normal_(0, 0.3)
        elif name.endswith("cluster_usage"):
            tensor.uniform_(0.5, 2)
        elif name.endswith(("gamma", "scale")):
            tensor.uniform_(0.2, 0.6)
        elif name.endswith(("embedding_sum", "embed_sum")) or "embedding" in name:
            tensor.normal_(0, 1 if "text" in name else 0.3)
        elif name in transposed:
            tensor.normal_(0, (tensor[:, 0].numel() / transposed[name].stride[0]) ** -0.5)
        elif tensor.ndim > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5 * (0.3 if name.endswith("conv2.conv.weight") else 1))
        elif not name.endswith("initialized"):
            tensor.uniform_(0.7, 1.3)
    if isinstance(module, Qwen3TTSTokenizerV2Model):
        _make_some_codes_rare(module.state_dict())
        for tensor in module.decoder.decoder[-1].parameters():
            tensor *= 0.05  # so that the waveform is not clipped
    return module


def _make_some_codes_rare(tensors):
    """Training can leave a code's count below the floor that its sum is divided by."""
    for name, sums in tensors.items():
        if name.endswith("_sum"):
            sums[::8] *= 1e-5
            tensors[f"{name.rpartition('.')[0]}.cluster_usage"][::8] = 1e-7


def _write_tokenizer(folder, pieces):
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers
    from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(PRETOKENIZE_REGEX), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    common = "assistant\nuser\n你好，世界。今天天气很好。Привет, мир. Grüße! ...\n\n" * 200
    common += "iPhone McCoy it'sa I'LL a./b\n" * 200  # pieces that only Qwen's own way of splitting words keeps or cuts
    trainer = trainers.BpeTrainer(
        vocab_size=pieces, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([PROSE.read_text(), common], trainer)
    assert tokenizer.get_vocab_size() == pieces
    tokenizer.model.save(str(folder))
    added = {pieces + index: {"content": token, "special": True} for index, token in enumerate(SPECIAL_TOKENS)}
    settings = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added, "pad_token": SPECIAL_TOKENS[0]}
    Path(folder, "tokenizer_config.json").write_text(json.dumps(settings))


@cache
def _loaded(folder):
    tts = Qwen3TTSModel.from_pretrained(folder, dtype=torch.float32)
    # For a folder, unlike a repository's name, the package has transformers put Mistral's pattern in place of Qwen's.
    tts.processor.tokenizer = transformers.Qwen2TokenizerFast.from_pretrained(folder, fix_mistral_regex=False)
    return tts


def call(folder, source, name, arguments):
    exec(source, scope := {"np": np, "torch": torch})
    torch.manual_seed(0)
    return _plain(scope[name](_loaded(folder), *arguments))


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.numpy() if isinstance(value, torch.Tensor) else value


def serve():
    answers = os.fdopen(int(sys.argv[1]), "wb")  # not standard output, to which the package prints
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    while sys.stdin.buffer.peek(1):
        name, arguments = pickle.load(sys.stdin.buffer)
        try:
            with torch.no_grad():
                answer = globals()[name](*arguments), None
        except Exception:
            answer = None, traceback.format_exc()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
