"""Fills in the cells, one at a time, with one set of generator processes."""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api
from evenvox.bench.load.generator import Generator
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.patterns import Listeners, Pattern, Recital, Saturate
from evenvox.bench.load.trace import CUT_OFF, FINISHED
from evenvox.bench.load.worker import Load
from evenvox.bench.matrix.cells import MIXED, ONE, SAY, SAY_URL, Cell, Settings
from evenvox.bench.matrix.epub import epub_of
from evenvox.bench.matrix.memory import MemoryMonitor
from evenvox.bench.matrix.models import Model
from evenvox.bench.matrix.say import say
from evenvox.bench.report import output, scrape
from evenvox.bench.report.results import Result, Round, summarize

# Their users cannot have a model's own rate, so they are measured at the one that they get.
_OWN_RATE = (Api.REALTIME, Api.OPENAI_MULAW, Api.OPENAI_ALAW)
# Saturation is cut off, so its first moments weigh less the longer it lasts. Every book is held to this figure.
_BOOK_BASELINE_LENGTH = 3


class Matrix:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def run(self, models: list[Model]) -> Iterator[Cell]:
        """A cell that fails has an `error`, and the rest go on."""
        with Generator(self._settings.processes) as generator:
            for model, cells in zip(models, self._settings.cells(models), strict=True):
                with Generator() as host:  # holds the model for the in-process API
                    yield from map(_ModelRun(self._settings, model, generator, host).fill, cells)


class _ModelRun:
    def __init__(self, settings: Settings, model: Model, generator: Generator, host: Generator) -> None:
        self._settings, self._model, self._generator, self._host = settings, model, generator, host
        self._native: dict[tuple[Input, str], tuple[list[float], float]] = {}
        """First audio of each text in turn, and throughput."""
        self._saturation: float | None = None

    def fill(self, cell: Cell) -> Cell:
        try:
            if cell.interface in (SAY, SAY_URL):
                self._say(cell)
            elif cell.input.is_book:
                self._read_book(cell)
            else:
                self._compare(cell)
            if cell.input.is_book and cell.times_real_time and self._saturation_rate():
                cell.ratio = cell.times_real_time / self._saturation_rate()
        except (BenchError, OSError) as error:
            cell.error = str(error)
        return cell

    def _compare(self, cell: Cell) -> None:
        settings = self._settings
        load = self._load(cell, Saturate(settings.in_flight, settings.seconds, cuts_off=True))
        self._generator_of(load).check(load)
        cell.times_real_time = self._run(cell, load)[1].times_real_time
        if not cell.times_real_time:
            cell.notes.append("no audio in time: raise --seconds")
        # Second, so that every front end has by now run this interface's code.
        lone = Listeners(1, settings.seconds / 4, ramp_seconds=0.0, min_requests=settings.min_requests)
        traces = self._run(cell, replace(load, pattern=lone))[0].traces
        if any(trace.outcome != FINISHED for trace in traces):
            raise BenchError("The lone caller was refused")
        first_ms = [1000 * (trace.first_audio_at - trace.sent_at) for trace in traces if trace.first_audio_at]
        cell.first_audio_ms = statistics.median(first_ms)
        if cell.interface == Api.WEBSOCKET:
            self._native[cell.input, cell.voices] = first_ms, cell.times_real_time
        elif native := self._native.get((cell.input, cell.voices)):
            cell.added_ms = statistics.median(own - base for own, base in zip(first_ms, native[0], strict=False))
            cell.ratio = cell.times_real_time / native[1] if native[1] else None

    def _read_book(self, cell: Cell) -> None:
        seconds = self._settings.book_seconds
        load = self._load(cell, Recital(1, seconds))
        generator = self._generator_of(load)
        generator.check(load)
        load = replace(load, target=replace(load.target, timeout_seconds=seconds))
        with MemoryMonitor(generator.pids[0] if generator is self._host else self._settings.server_pid) as memory:
            round_, result = self._run(cell, load)
        cell.times_real_time, cell.peak_memory_mib = result.times_real_time or None, memory.peak_mib
        if result.refusals:
            raise BenchError("The book was refused")
        self._end_book(cell, result.seconds, finished=round_.traces[0].outcome != CUT_OFF)

    def _say(self, cell: Cell) -> None:
        settings, voice = self._settings, self._model.voices[0]
        target = settings.target
        local = ["--model", self._model.spec or "", "--device", target.device]
        if cell.input.is_book:
            local.append("--compile")  # or a book and its tenth would not be spoken by the same code
        arguments = ["--voice", voice.id, *(local if cell.interface == SAY else ["--url", target.url])]
        scrape.read_when_idle(target)
        text = "".join(self._script(cell).text(0))
        source = ("book.epub", epub_of(text)) if cell.input is Input.EPUB else ("text.md", text.encode())
        said = say(*source, arguments, target.api_key, settings.book_seconds)
        cell.start_seconds = said.start_seconds
        if cell.input.is_book:
            cell.times_real_time = said.file_bytes / (2 * voice.sample_rate) / said.seconds
            cell.peak_memory_mib = said.peak_memory_mib
            self._end_book(cell, said.seconds, said.finished)
        elif said.first_audio_seconds is None:
            raise BenchError(f"evenvox say wrote no audio in {settings.book_seconds:g} s")
        else:
            cell.first_audio_ms = 1000 * said.first_audio_seconds
            cell.notes.append("one cold request")

    def _end_book(self, cell: Cell, seconds: float, finished: bool) -> None:
        if finished:
            cell.seconds = seconds
        else:
            cell.notes.append(f"cut off after {self._settings.book_seconds:g} s")

    def _saturation_rate(self) -> float:
        if self._saturation is None:
            cell = Cell(self._model.name, Input.SENTENCE, ONE, Api.WEBSOCKET)
            pattern = Saturate(self._settings.in_flight, _BOOK_BASELINE_LENGTH * self._settings.seconds, cuts_off=True)
            self._saturation = self._run(cell, self._load(cell, pattern))[1].times_real_time
        return self._saturation

    def _script(self, cell: Cell) -> Script:
        voices = tuple(voice.id for voice in self._model.voices)
        return Script(cell.input, self._settings.seed, book_words=self._settings.book_words, voices=voices)

    def _load(self, cell: Cell, pattern: Pattern) -> Load:
        """With what the interface can carry, and a note of what it cannot."""
        api = Api(cell.interface)
        cast = tuple(
            {
                name: value
                for name, value in (options | ({"stream": False} if cell.input.is_book else {})).items()
                if api.carries(name) and not (name == "sample_rate" and api in _OWN_RATE)
            }
            for options in self._model.cast(cell.voices == MIXED)
        )
        if cell.voices == MIXED and not api.carries("speed"):
            cell.notes.append("one speed")
        if cell.voices == MIXED and api.has_options_in_address:
            cell.notes.append("a new socket for each voice")
        if cell.input is Input.MARKDOWN and not api.takes_pieces:
            cell.notes.append("sent whole")
        if cell.input.is_book and not api.carries("stream"):
            cell.notes.append("a sentence at a time")
        options = {"model": self._model.spec} if api is Api.IN_PROCESS else {}
        target = replace(self._settings.target, api=api, options=options)
        return Load(target, pattern, replace(self._script(cell), cast=cast))

    def _generator_of(self, load: Load) -> Generator:
        return self._host if load.target.api is Api.IN_PROCESS else self._generator

    def _run(self, cell: Cell, load: Load) -> tuple[Round, Result]:
        generator = self._generator_of(load)
        generator.next_number = 0  # every interface gets the same texts
        generator.connect([load])
        scrape.read_when_idle(load.target)
        [round_] = generator.run()
        result = summarize(load.pattern, [round_], None, None)
        if result.errors:
            message = max(tally.error_message for tally in round_.tallies)
            raise BenchError(f"Requests failed: {output.errors_of(result)}. {message}".strip())
        rates = {trace.sample_rate for trace in round_.traces} - {0, *(v.sample_rate for v in self._model.voices)}
        notes = [f"resampled to {rate:,} Hz" for rate in rates]
        if result.refusals:
            notes.append(f"{result.refusals:,} refused")
        if load.pattern.sockets > 1 and result.generator.is_busy:
            notes.append(f"the caller used {result.generator.cpu_share:.0%} of a core")
        cell.notes += [note for note in notes if note not in cell.notes]
        return round_, result
