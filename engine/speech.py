"""What an utterance yields."""

from dataclasses import dataclass
from os import PathLike


@dataclass(frozen=True, slots=True)
class TimedWord:
    """A word as the caller wrote it, in seconds from the utterance's start."""

    text: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Speech:
    """Some or all of an utterance: mono 16-bit samples, and the words that are newly known."""

    pcm: bytes
    sample_rate: int
    words: tuple[TimedWord, ...] = ()
    at_mark: bool = False
    """Whether it completes the audio of the text before an `Utterance.mark`."""

    @property
    def seconds(self) -> float:
        return len(self.pcm) / 2 / self.sample_rate

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file in the format that its extension names. A failure leaves an earlier file as it was."""
        from evenvox.clients.files.saving import save

        save(path, self.pcm, self.sample_rate)
