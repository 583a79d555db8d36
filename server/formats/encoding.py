"""An utterance in a format, by one encoder from its first sample to its last."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import closing
from typing import IO, NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import TimedWord
from evenvox.engine.utterance import Utterance
from evenvox.server.formats.encoder import Encoder
from evenvox.server.formats.kinds import Format
from evenvox.server.formats.plain import CONVERTERS, header

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 16 * 2**30  # bounds the disk that a request takes; the longest text fits at 48 kHz and half speed
_MOVE_BYTES = 2**22


class Encoded(NamedTuple):
    """The next bytes, and the words that are newly known. Either may be empty."""

    audio: bytes
    words: tuple[TimedWord, ...] = ()


def encoded(utterance: Utterance, audio_format: Format) -> AsyncGenerator[Encoded, None]:
    """Takes the place of `utterance.chunks()`, and ends or raises as that does. No audio gives no bytes at all."""
    return (_converted if audio_format in CONVERTERS else _compressed)(utterance, audio_format)


async def write_file(utterance: Utterance, audio_format: Format, file: IO[bytes]) -> None:
    """Fill the empty `file` with all of the utterance, under headers that state its true length."""
    plain = audio_format in CONVERTERS
    async for audio, _ in _converted(utterance, audio_format) if plain else _compressed(utterance, audio_format, file):
        file.write(audio)
        if file.tell() > MAX_FILE_BYTES:
            message = f"with stream false, audio is limited to {MAX_FILE_BYTES // 2**30} GiB"
            utterance.fail(SpeechError("too_large", message, "input"))
    if audio_format == "wav" and not utterance.cancelled:
        first = header("wav", utterance.sample_rate)
        true = header("wav", utterance.sample_rate, max(file.tell() - len(first), 0), may_grow=True)
        if len(true) > len(first):
            await asyncio.to_thread(_move_along, file, len(true) - len(first))
        file.seek(0)
        file.write(true)


def _move_along(file: IO[bytes], distance: int) -> None:
    """Makes room at the start. Keeping some in every file would break readers that expect 44 bytes of header."""
    for start in reversed(range(0, size := file.tell(), _MOVE_BYTES)):
        file.seek(start)
        block = file.read(min(_MOVE_BYTES, size - start))
        file.seek(start + distance)
        file.write(block)


async def _converted(utterance: Utterance, audio_format: Format) -> AsyncGenerator[Encoded, None]:
    convert, prefix = CONVERTERS[audio_format], header(audio_format, utterance.sample_rate)
    async for chunk in utterance.chunks():
        if chunk.pcm:
            yield Encoded(prefix + convert(chunk.pcm), chunk.words)
            prefix = b""
        else:
            yield Encoded(b"", chunk.words)


async def _compressed(
    utterance: Utterance, audio_format: Format, file: IO[bytes] | None = None
) -> AsyncGenerator[Encoded, None]:
    try:
        with closing(Encoder(audio_format, utterance.sample_rate, file)) as encoder:
            await encoder.open()
            async for chunk in utterance.chunks():
                if chunk.words:
                    yield Encoded(b"", chunk.words)
                left = memoryview(chunk.pcm)
                while left and utterance.is_open:
                    pcm, left = left[: encoder.slice_bytes], left[encoder.slice_bytes :]
                    if (audio := await encoder.encode(pcm)) or file:
                        yield Encoded(audio)
            if utterance.cancelled or not (utterance.audio_seconds or file):
                return
            if not utterance.audio_seconds:  # a file of no frames at all would not open
                await encoder.encode(memoryview(bytes(2 * (utterance.sample_rate // 10))))
            yield Encoded(await encoder.finish())
    except SpeechError as error:
        utterance.fail(error)
        raise
    except Exception as error:
        log.exception("An encoder failed")
        utterance.fail(failure := SpeechError("internal", f"encoding failed with {type(error).__name__}"))
        raise failure from None
