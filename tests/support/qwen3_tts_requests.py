import msgspec
import numpy as np

from evenvox.engine.messages import Memory, Segment
from evenvox.engine.models.qwen3_tts import details
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.prompts import Prompter
from evenvox.engine.models.qwen3_tts.voice import Voice

TEXT = "The ferry leaves at dawn."
PRESET = Voice("ryan")


class Requests:
    """Segments for one checkpoint, which ask for their codes back."""

    def __init__(self, source):
        checkpoint = open_checkpoint(source)
        self.config, self.tokenizer = checkpoint.config, checkpoint.tokenizer()
        self._prompter = Prompter(self.config, self.tokenizer)

    def __call__(self, frames=None, text=TEXT, voice=PRESET, whole_text=True, style="", seed=0, lead=0.0, **changes):
        """`frames` forces the length."""
        made = self._prompter.prompt(self.tokenizer(text), voice, "english", self.tokenizer(style), whole_text)
        lengths = {"min_frames": frames, "max_frames": frames} if frames else {}
        packed = msgspec.msgpack.encode(msgspec.structs.replace(made, wants_codes=True, **lengths | changes))
        return Segment(0, "qwen3-tts", [], seed=seed, lead_seconds=lead, timed=True, details=packed)

    def cloned(self, transcript="", frames=0, seed=0):
        chance = np.random.default_rng(seed)
        vector = chance.normal(0, 0.3, self.config.talker.hidden_size).astype(np.float32)
        codes = chance.integers(self.config.predictor.vocab_size, size=(frames, details.CODEBOOKS), dtype=np.int16)
        return Voice("", vector.tobytes(), self.tokenizer(transcript), codes.tobytes())


def codes_of(events):
    (memory,) = (event.memory for event in events if isinstance(event, Memory))
    return details.codes_of(memory)
