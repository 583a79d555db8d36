"""An utterance in a format, by one encoder from its first sample to its last."""

import asyncio
from collections.abc import AsyncGenerator
from typing import IO, TYPE_CHECKING, NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import TimedWord
from evenvox.engine.utterance import Utterance
from evenvox.server.formats.kinds import Format
from evenvox.server.formats.plain import CONVERTERS, header

if TYPE_CHECKING:
    from evenvox.server.formats.compressed import Compressor

MAX_FILE_BYTES = 2**32 - 64  # what a WAV header can state; it also bounds the disk that a request takes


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
            utterance.fail(SpeechError("too_large", "with stream false, audio is limited to 4 GiB", "input"))
    if audio_format == "wav":
        file.seek(0)
        file.write(header("wav", utterance.sample_rate, 2 * round(utterance.audio_seconds * utterance.sample_rate)))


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
    compressor = await asyncio.to_thread(_open_compressor, audio_format, utterance.sample_rate, file)
    try:
        async for chunk in utterance.chunks():
            yield Encoded(await asyncio.to_thread(compressor.encode, chunk.pcm) if chunk.pcm else b"", chunk.words)
        if utterance.audio_seconds and not utterance.cancelled:
            yield Encoded(await asyncio.to_thread(compressor.finish))
    finally:
        compressor.close()


def _open_compressor(audio_format: Format, sample_rate: int, file: IO[bytes] | None) -> "Compressor":
    from evenvox.server.formats.compressed import Compressor

    return Compressor(audio_format, sample_rate, file)
