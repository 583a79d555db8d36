import msgspec
import numpy as np

from evenvox.engine.messages import Memory, Segment
from evenvox.engine.models.chattts.details import CODEBOOKS, Details
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence

GREEDY = 1e-5


def request(card, text, codes=None, voice="default", seed=0, lead_seconds=0.0, refine_text=False, **changes):
    """A segment that asks for its codes back. `codes` forces its length."""
    narrator = card.narrator(voice, Options(min_tokens=codes, max_tokens=codes, refine_text=refine_text))
    (phrase,) = narrator.phrases(Sentence(text, (), 0.0))
    details = msgspec.msgpack.decode(narrator.details(phrase), type=Details)
    details = msgspec.msgpack.encode(msgspec.structs.replace(details, wants_codes=True, **changes))
    return Segment(0, card.id, phrase.tokens, seed=seed, lead_seconds=lead_seconds, details=details)


def codes_of(events):
    (memory,) = (event.memory for event in events if isinstance(event, Memory))
    return np.frombuffer(memory, np.int16).reshape(-1, CODEBOOKS)
