"""Speaks a text into its files, in the same way through a server or in this process."""

import sys
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias

from rich.console import Console
from rich.progress import Progress

from evenvox.clients.files.formats import nearest_rate
from evenvox.engine.speech import Speech, TimedWord
from evenvox.server.commands.say import audio, subtitles
from evenvox.server.commands.say.blocks import Block, blocks
from evenvox.server.commands.say.source import STANDARD_STREAM
from evenvox.server.commands.say.targets import Targets

if TYPE_CHECKING:
    from evenvox.clients import Client
    from evenvox.engine import Synthesizer

Speaker: TypeAlias = "Client | Synthesizer"


def record(speaker: Speaker, texts: Sequence[str], options: Mapping[str, Any], targets: Targets) -> list[str]:
    """Returns the lines to tell the user."""
    # Saying nothing costs nothing, and it checks the voice and tells its rate.
    rate = nearest_rate(targets.rates, speaker.speak("", **options).sample_rate)
    on_terminal = sys.stderr.isatty()
    # Timed words are what moves the bar. They slow the front end, so they are left out if nobody would see them.
    options = {**options, "sample_rate": rate, "timestamps": on_terminal or targets.subtitles_path is not None}
    # Each text is read alone, so that a comment or code fence left open in one cannot silence the next.
    # A blank line at a text's end would change how its last line is read.
    parts = (block for text in texts for block in blocks(text.rstrip()))
    seconds = 0.0
    with ExitStack() as stack:
        captions = targets.subtitles_path and stack.enter_context(subtitles.to_file(targets.subtitles_path))
        piped = targets.audio_path == STANDARD_STREAM
        write = stack.enter_context(
            audio.to_standard_output(rate) if piped else audio.to_file(targets.audio_path, rate)
        )
        progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar = progress.add_task("Speaking", total=sum(map(_letters, texts)) if on_terminal else None)
        if on_terminal:
            stack.enter_context(progress)
        for chunk in stack.enter_context(closing(narrate(speaker, parts, options))):
            write(chunk.pcm)
            seconds += chunk.seconds
            if captions:
                captions.add(chunk.words)
            if chunk.words:
                progress.advance(bar, sum(_letters(word.text) for word in chunk.words))

    report = [] if piped else [f"Wrote {targets.audio_path} ({timedelta(seconds=round(seconds))})"]
    if not seconds:
        report.append("The text has nothing to say, so the audio is empty.")
    if captions and captions.cues.estimated:
        report.append("This model's times are per sentence, so those of subtitles within a sentence are estimates.")
    return report


def narrate(speaker: Speaker, parts: Iterable[Block], options: Mapping[str, Any]) -> Generator[Speech, None, None]:
    """The blocks as if they were one utterance. `options` must have the `sample_rate`."""
    rate, samples, pause_seconds = options["sample_rate"], 0, 0.0
    for block in parts:
        block_start = None
        with closing(speaker.stream(block.text, stream=False, **options)) as chunks:
            for chunk in chunks:
                if block_start is None:  # only now, so that a block with nothing to say adds no pause
                    silence = round(pause_seconds * rate) if samples else 0
                    yield Speech(bytes(2 * silence), rate)
                    samples, pause_seconds = samples + silence, 0.0
                    block_start = samples / rate
                words = (TimedWord(word.text, block_start + word.start, block_start + word.end) for word in chunk.words)
                yield Speech(chunk.pcm, rate, tuple(words))
                samples += len(chunk.pcm) // 2
        pause_seconds = max(pause_seconds, block.pause_seconds)


def _letters(text: str) -> int:
    """The measure of progress, which spacing and most markup do not affect."""
    return sum(map(str.isalnum, text))
