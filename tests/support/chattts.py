"""The `chattts` package as an oracle, on a checkpoint in the published layout with every tensor randomised."""

import atexit
import shutil
import string
import sys
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path
from unittest.mock import MagicMock

import torch
from safetensors.torch import save_file

TEXT_TOKENS = 21_178
TAGS = [
    *("[Sasr]", "[Pasr]", "[Easr]", "[Stts]", "[Ptts]", "[Etts]", "[Sbreak]", "[Pbreak]", "[Ebreak]"),
    *("[uv_break]", "[v_break]", "[lbreak]", "[llbreak]", "[undefine]", "[laugh]"),
    *("[spk_emb]", "[empty_spk]", "[music]", "[pure]"),
    *(
        f"[{name}_{level}]"
        for name, levels in {"break": 8, "laugh": 3, "oral": 10, "speed": 10}.items()
        for level in range(levels)
    ),
]
WORDS = (
    "the of and to in is it you that he she was for on are with as his they be at one have this from or had by but "
    "what some we can out other were all there when up use your how an each which do their time if will way about "
    "many then them would like so these her long make see two has look more day go come no my know than first hello "
    "world good morning speech voice three four five six seven eight nine ten ##ing ##ed ##er ##ly ##es ##tion ##est"
)


@cache
def package():
    """The `ChatTTS` module. Import it through here."""
    # The native library in PyPI's torchaudio loads only beside a CUDA torch, and the mel transform does not need it.
    sys.modules.setdefault("torchaudio._extension", MagicMock(_IS_TORCHAUDIO_EXT_AVAILABLE=False))
    import ChatTTS

    return ChatTTS


@cache
def checkpoint():
    folder = Path(tempfile.mkdtemp(prefix="chattts-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    write_checkpoint(folder)
    return folder


@cache
def oracle():
    return load_oracle(checkpoint(), "cpu")


def load_oracle(folder, device):
    """A `ChatTTS.Chat` with as many layers as the checkpoint in `folder` has."""
    chat = package().Chat()
    paths = {name: str(Path(folder, path)) for name, path in asdict(chat.config.path).items()}
    assert chat._load(**paths, device=torch.device(device))  # `load` would insist on the published checksums
    return chat


def write_checkpoint(folder, layers=2):
    """Fill `folder/asset`. The published model has 20 layers."""
    config, assets = package().config.Config(), Path(folder, "asset")
    assets.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        for name, module in _modules(config).items():
            save_file(module.state_dict(), assets / f"{name}.safetensors")
        _llama(config, layers).save_pretrained(assets / "gpt")
    _tokenizer().save_pretrained(assets / "tokenizer")
    speaker = package().model.Speaker(config.gpt.hidden_size, config.spk_stat)
    torch.save(torch.cat([speaker.std, speaker.mean]), assets / "spk_stat.pt")


def _modules(config):
    from vocos import Vocos
    from vocos.pretrained import instantiate_class

    model, dvae = package().model, config.dvae
    vocos = _randomised(Vocos(**{name: instantiate_class((), part) for name, part in asdict(config.vocos).items()}))
    log_magnitudes, _ = vocos.head.out.bias.chunk(2)
    log_magnitudes -= 0.5  # the waveform then peaks at about 0.2
    return {
        "Embed": _randomised(model.Embed(**asdict(config.embed))),
        "Decoder": _randomised(model.DVAE(asdict(config.decoder), dim=config.decoder.idim)),
        "DVAE": _randomised(model.DVAE(asdict(dvae.decoder), asdict(dvae.encoder), asdict(dvae.vq), dvae.decoder.idim)),
        "Vocos": vocos,
    }


def _llama(config, layers):
    from transformers import LlamaConfig, LlamaModel

    # The model's own token table is never read, so it may as well be small.
    settings = asdict(config.gpt) | {"num_hidden_layers": layers, "vocab_size": 8}
    return _randomised(LlamaModel(LlamaConfig(**settings)))


def _randomised(module):
    """Weights that keep signals near unit size, and no scale or bias so tidy that forgetting it would go unseen."""
    for name, tensor in module.state_dict().items():
        if name.endswith("bias"):
            tensor.normal_(0, 0.1)
        elif name.endswith(("coef", "original0")) or "norm" in name:
            tensor.uniform_(0.7, 1.3)
        elif name.endswith(("weight", "gamma")) and tensor.ndim == 1:  # a ConvNeXt block's layer scale
            tensor.uniform_(0.2, 0.6)
        elif name.startswith("emb_"):
            tensor.normal_(0, 0.5)
        elif name.endswith(("weight", "original1")):
            tensor.normal_(0, tensor[0].numel() ** -0.5)
    return module


def _tokenizer():
    from transformers import BertTokenizerFast

    characters = string.ascii_lowercase + string.digits
    # GB 2312's first level, the 3,755 commonest characters, without those that the published vocabulary lacks.
    chinese = bytes(byte for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF) for byte in (row, cell))
    pieces = [
        *("[PAD]", *(f"[unused{number}]" for number in range(1, 100)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *string.punctuation,
        *"，。！？、：；“”‘’（）《》…—",
        *characters,
        *(f"##{character}" for character in characters),
        *WORDS.split(),
        *(han for han in chinese[: 2 * 3755].decode("gb2312") if han not in "侩傈僳岿毖沤泅硷耪螟誊讣诌谰貉酞铱锗锨镊"),
    ]
    pieces += [f"[unused{number}]" for number in range(len(pieces), TEXT_TOKENS - len(TAGS))]
    tokenizer = BertTokenizerFast(vocab={piece: number for number, piece in enumerate(pieces)})
    tokenizer.add_special_tokens({"additional_special_tokens": TAGS})
    assert len(tokenizer) == TEXT_TOKENS
    return tokenizer
