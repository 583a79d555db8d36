"""Which cells a run has, and what is known of each. `Cell` is also the layout of the JSON file."""

from dataclasses import dataclass, field

from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api
from evenvox.bench.load.inputs import Input
from evenvox.bench.load.target import Target
from evenvox.bench.matrix.models import ALL, Model

SAY, SAY_URL = "say", "say-url"
INTERFACES: list[str] = [*Api, SAY, SAY_URL]
ONE, MIXED = VOICES = ("one", "mixed")

_LOCAL = (Api.IN_PROCESS, SAY)
_FOR_BOOKS = (Api.OPENAI_WAV, SAY, SAY_URL)


@dataclass
class Cell:
    model: str
    input: Input
    voices: str
    interface: str
    first_audio_ms: float | None = None
    """A lone caller's median."""
    added_ms: float | None = None
    """The median of what each of its texts took beyond the native socket."""
    times_real_time: float | None = None
    ratio: float | None = None
    """To the native socket's throughput; for a book, to the model's saturation rate on sentences."""
    seconds: float | None = None
    """That a whole book took."""
    start_seconds: float | None = None
    """That `evenvox say` took to be ready, which the other figures leave out."""
    peak_memory_mib: float | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def is_compressed(self) -> bool:
        return self.interface not in (SAY, SAY_URL) and Api(self.interface).is_compressed


@dataclass(frozen=True, kw_only=True)
class Settings:
    target: Target
    interfaces: list[str] | None
    """None for all that can be reached."""
    inputs: list[Input]
    voices: list[str]
    seconds: float
    min_requests: int
    in_flight: int
    book_words: int
    book_seconds: float
    server_pid: int | None
    processes: int | None
    seed: int

    def cells(self, models: list[Model]) -> list[list[Cell]]:
        """Each model's, in the order to run them: the native socket comes before those that are compared with it."""
        planned = [
            [
                Cell(model.name, text, voices, interface)
                for text in self.inputs
                for voices in self._voices(model, text)
                for interface in self._interfaces(model, text, voices)
            ]
            for model in models
        ]
        reached = {cell.interface for cells in planned for cell in cells}
        if not reached:
            raise BenchError("No cell has all that was chosen. A book is read in one voice, and `all` is mixed")
        if missing := [name for name in self.interfaces or () if name not in reached]:
            raise BenchError(
                f"No cell can use {missing[0]}. wyoming needs --wyoming-port, in-process and say need --local, "
                "say and say-url speak in one voice, and only they read an EPUB"
            )
        return planned

    def _voices(self, model: Model, text: Input) -> list[str]:
        return [each for each in self.voices if not (text.is_book if each == MIXED else model.name == ALL)]

    def _interfaces(self, model: Model, text: Input, voices: str) -> list[str]:
        wanted = self.interfaces or (_FOR_BOOKS if text.is_book else INTERFACES)
        return [
            name
            for name in INTERFACES
            if name in wanted or (name == Api.WEBSOCKET and not text.is_book)
            if model.spec or name not in _LOCAL
            if self.target.wyoming_port or name != Api.WYOMING
            if voices == ONE or name not in (SAY, SAY_URL)
            if text is not Input.EPUB or name in (SAY, SAY_URL)
        ]
