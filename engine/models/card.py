"""The part of a model that front ends use. It needs neither torch nor the weights."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from evenvox.engine.options import Options, OwnOptions
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model
    from evenvox.engine.text import Sentence


class WordTokens(NamedTuple):
    """A word as the caller wrote it, and the tokens that speak it."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Phrase:
    """As much of a sentence as the model takes at once."""

    tokens: list[int]
    words: Sequence[WordTokens] = ()


class Narrator(ABC):
    """One utterance's use of a model: its voice, its options, and whatever carries over between its phrases."""

    speaker = 0
    awaits_memory = False
    """While true, the next phrase is held back until the one before it is done, even in a whole file."""

    @abstractmethod
    def phrases(self, sentence: "Sentence") -> list[Phrase]:
        """None if there is nothing to say. Their `words` are filled in only if timestamps were asked for."""

    def details(self, phrase: Phrase) -> bytes:
        """What else the model needs to speak the phrase, in a form of its own. Called just before it is sent."""
        return b""

    def remember(self, memory: bytes) -> None:  # noqa: B027
        """Take the `Memory` that the model sent with a phrase."""


class Card(ABC):
    id: str
    sample_rate: int
    language: str
    """The default voice's, as a lower-case tag such as `en-us`."""
    guessed_languages: Collection[str] = ()
    """The codes of those that the model tells apart by itself, when a request names none."""
    max_chars: int
    """The longest sentence to hand to a narrator."""
    tags: Collection[str] = ()
    """The model's own tags, such as `[laugh]`, which the text reader leaves alone."""
    takes_phonemes = False
    """Whether its narrators honour `Sentence.pronunciations`."""
    reads_dashes = False
    """Whether it has a token for a dash, which the text reader otherwise turns into a comma."""
    speeds = (1.0, 1.0)
    """The slowest and fastest that the model does well. The front end stretches its audio to reach the others."""
    bytes_before_cache = 0
    """If it sizes a cache from what is left of the GPU: roughly its weights and graphs. Such models load last."""
    voices: Collection[str]
    """The voices to list. The first is the default."""
    clones = False
    """Whether a recording in `--voices` becomes one of its voices."""
    speakers: Mapping[str, int] = {}
    """If its voices are `id` and each `id:speaker`: the speakers' numbers, by name."""
    is_installed = True
    weights = ""
    """If it shares its `architecture`: the file that a worker loads for it, which is its `Source.name`."""

    @cached_property
    def architecture(self) -> str:
        """Cards with the same one run on one `Model`. A shared one is named `family:anything`."""
        return self.id

    @cached_property
    def own_options(self) -> "type[OwnOptions]":
        """Its family's. The catalog refuses any others, and `narrator` validates these from `Options.own`."""
        from evenvox.engine.options import OwnOptions

        return OwnOptions

    def has_voice(self, name: str) -> bool:
        """A model may also know voices that cannot be listed, such as one for every number."""
        return name in self.voices

    def own_speed(self, asked: float) -> float:
        slowest, fastest = self.speeds
        return min(max(asked, slowest), fastest)

    def title_of(self, voice: str) -> str:
        """For people to read."""
        return voice

    def language_of(self, voice: str) -> str:
        return self.language

    def usual_languages(self) -> set[str]:
        """Those whose rules a front end loads before any request."""
        return {*map(self.language_of, self.voices), *self.guessed_languages}

    @abstractmethod
    def usual_seconds(self, phrase: Phrase) -> float:
        """A rough length at speed 1, for admission."""

    @abstractmethod
    def narrator(self, voice: str, options: "Options") -> Narrator:
        """Raises a `SpeechError` for an option that the model cannot honour.

        The options are from `Catalog.settle`, so `language` is None for the voice's own, or else a lower-case tag.
        """

    @abstractmethod
    def load(self, runtime: "Runtime") -> "Model":
        """Load the weights and warm up. Only workers call this."""

    def join(self, model: "Model", runtime: "Runtime") -> None:  # noqa: B027
        """Load ahead of any request, onto the model that another card of its architecture has made."""
