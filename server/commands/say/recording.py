"""Speaks books into their files, in the same way through a server or in this process."""

import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from evenvox.clients.files.formats import nearest_rate
from evenvox.clients.files.tags import ChapterMark, Tags
from evenvox.engine.speech import TimedWord
from evenvox.server.commands.say import audio, subtitles
from evenvox.server.commands.say.books.book import Book
from evenvox.server.commands.say.checkpoints import Checkpoints
from evenvox.server.commands.say.labels import tags_of
from evenvox.server.commands.say.narration import Narration
from evenvox.server.commands.say.plan import CHAPTER_SECONDS, Track, plan
from evenvox.server.commands.say.source import STANDARD_STREAM
from evenvox.server.commands.say.speakers import Speaker
from evenvox.server.commands.say.targets import Targets

Tell = Callable[[str], object]


def record(
    speaker: Speaker,
    books: Sequence[Book],
    options: Mapping[str, Any],
    targets: Targets,
    tell: Tell,
    *,
    block_chars: int | None = None,
    work_folder: Path | None = None,
) -> None:
    """With a `work_folder`, it goes on from the checkpoints there, and leaves more."""
    # Saying nothing costs nothing, and it checks the voice and tells its rate.
    rate = nearest_rate(targets.rates, speaker.engine.speak("", **options).sample_rate)
    targets.check_bit_rate(rate)
    options = {**options, "sample_rate": rate}
    block_chars = block_chars or speaker.block_chars(options, sum(book.chars for book in books))
    tracks, voice_tags = plan(books, block_chars, normalize=options.get("normalize", True))
    texts = [block.text for track in tracks for block in track.blocks]
    is_subtitled = targets.subtitles_path is not None
    checkpoints = None
    if work_folder:
        sample = speaker.voice_sample(options, voice_tags)
        checkpoints = Checkpoints(work_folder, [speaker.settings, texts, options, is_subtitled], sample)
        if checkpoints.numbers:
            tell(f"Resuming: {len(checkpoints.numbers)} of {len(texts)} blocks were made before.")
        elif checkpoints.found_other_work:
            tell("Starting over: the unfinished work here was for another text, voice, version or options.")
    # Timed words are what moves the bar. They slow the front end, so they are left out if nobody would see them.
    options["timestamps"] = is_subtitled or sys.stderr.isatty()

    files = targets.files([track.title for track in tracks])
    samples, is_estimated = 0, False
    with closing(Narration(speaker, texts, options, checkpoints)) as narration, _progress(texts) as advance:
        for number, (audio_path, subtitles_path) in enumerate(files):
            own_tracks = tracks[number : number + 1] if targets.is_folder else tracks
            tags = tags_of(books, targets.suffix, tracks, number if targets.is_folder else None)
            with ExitStack() as stack:
                captions = subtitles_path and stack.enter_context(subtitles.to_file(subtitles_path))
                write = stack.enter_context(audio.opened(audio_path, rate, targets.bit_rate, tags))
                for pcm, words in stack.enter_context(closing(_joined(narration, own_tracks, rate, tags, advance))):
                    write(pcm)
                    samples += len(pcm) // 2
                    if captions:
                        captions.add(words)
                if targets.is_folder and number + 1 < len(files):  # players go straight on to the next
                    write(bytes(2 * (silence := round(CHAPTER_SECONDS * rate))))
                    samples += silence
            is_estimated |= bool(captions and captions.cues.estimated)

    if targets.audio_path != STANDARD_STREAM:
        chapters = f", {len(tracks)} chapters" * (
            len(tracks) > 1 and (targets.is_folder or targets.audio_format == "m4a")
        )
        tell(f"Wrote {targets.audio_path} ({timedelta(seconds=round(samples / rate))}{chapters})")
    if not samples:
        tell("The text has nothing to say, so the audio is empty.")
    if is_estimated:
        tell("This model's times are per sentence, so those of subtitles within a sentence are estimates.")


def _joined(
    narration: Narration, tracks: Sequence[Track], rate: int, tags: Tags, advance: Callable[[int], object]
) -> Generator[tuple[bytes, list[TimedWord]], None, None]:
    """The blocks as if they were one utterance. Each chapter is marked in `tags` where its speech starts."""
    samples, pause_seconds = 0, 0.0
    for track in tracks:
        is_marked = False
        for block in track.blocks:
            start, letters_left = None, _letters(block.text) if sys.stderr.isatty() else 0
            with closing(narration.next_block()) as chunks:
                for chunk in chunks:
                    if start is None:  # only now, so that a block with nothing to say adds no pause
                        silence = round(pause_seconds * rate) if samples else 0
                        yield bytes(2 * silence), []
                        samples, pause_seconds = samples + silence, 0.0
                        start = samples / rate
                    if not is_marked:
                        tags.chapters.append(ChapterMark(track.title, samples))
                        is_marked = True
                    yield (
                        chunk.pcm,
                        [TimedWord(word.text, start + word.start, start + word.end) for word in chunk.words],
                    )
                    samples += len(chunk.pcm) // 2
                    if letters_left and chunk.words:
                        advance(letters := min(letters_left, sum(_letters(word.text) for word in chunk.words)))
                        letters_left -= letters
            advance(letters_left)
            pause_seconds = max(pause_seconds, block.pause_seconds)


@contextmanager
def _progress(texts: Sequence[str]) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task("Speaking", total=sum(map(_letters, texts)))
        yield lambda letters: progress.advance(bar, letters)


def _letters(text: str) -> int:
    """The measure of progress, which spacing and most markup do not affect."""
    return sum(map(str.isalnum, text))
