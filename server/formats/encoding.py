"""An utterance in a format, by one encoder from its first sample to its last."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import IO, TYPE_CHECKING, NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import TimedWord
from evenvox.engine.utterance import Utterance
from evenvox.server.formats.kinds import Format
from evenvox.server.formats.plain import CONVERTERS, header

if TYPE_CHECKING:
    from evenvox.server.formats.compressed import Compressor

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 2**32 - 64  # what a WAV header can state; it also bounds the disk that a request takes
SLICE_SECONDS = 0.5  # a few milliseconds of a codec's time, after which another reply has its turn

# Codecs run beside the event loop, and a newcomer never queues behind replies that are already playing.
_FOR_FIRST_AUDIO = ThreadPoolExecutor(1, "encode-first")
_FOR_LATER_AUDIO = ThreadPoolExecutor(2, "encode-later")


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
        pcm_bytes = max(file.tell() - len(header("wav", utterance.sample_rate)), 0)
        file.seek(0)
        file.write(header("wav", utterance.sample_rate, pcm_bytes))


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
    run, rate = asyncio.get_running_loop().run_in_executor, utterance.sample_rate
    threads, step = _FOR_FIRST_AUDIO, 2 * int(SLICE_SECONDS * rate)
    try:
        with closing(await run(threads, _open_compressor, audio_format, rate, file)) as compressor:
            async for chunk in utterance.chunks():
                if chunk.words:
                    yield Encoded(b"", chunk.words)
                for start in range(0, len(chunk.pcm), step):
                    if audio := await run(threads, compressor.encode, chunk.pcm[start : start + step]):
                        yield Encoded(audio)
                    if not utterance.is_open:
                        break
                    threads = _FOR_LATER_AUDIO
            if utterance.cancelled or not (utterance.audio_seconds or file):
                return
            if not utterance.audio_seconds:  # a file of no frames at all would not open
                await run(threads, compressor.encode, bytes(2 * (rate // 10)))
            yield Encoded(await run(threads, compressor.finish))
    except SpeechError as error:
        utterance.fail(error)
        raise
    except Exception as error:
        log.exception("An encoder failed")
        utterance.fail(failure := SpeechError("internal", f"encoding failed with {type(error).__name__}"))
        raise failure from None


def _open_compressor(audio_format: Format, sample_rate: int, file: IO[bytes] | None) -> "Compressor":
    try:
        from evenvox.server.formats.compressed import Compressor
    except ImportError as error:
        message = f"{audio_format} needs PyAV, which this server lacks: ask for wav or pcm, or install av"
        raise SpeechError("invalid_request", message) from error
    return Compressor(audio_format, sample_rate, file)
