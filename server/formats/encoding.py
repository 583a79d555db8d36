"""An utterance in a format, by one encoder from its first sample to its last."""

import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from evenvox.clients.files.writers import wav_header
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.speech import TimedWord
from evenvox.server.formats.encoder import Encoder
from evenvox.server.formats.kinds import Format
from evenvox.server.formats.plain import CONVERTERS

log = logging.getLogger(__name__)


class Encoded(NamedTuple):
    """The next bytes, and the words that are newly known. Either may be empty."""

    audio: bytes
    words: tuple[TimedWord, ...] = ()


def encoded(utterance: Utterance, audio_format: Format, bit_rate: int | None = None) -> AsyncGenerator[Encoded, None]:
    """Takes the place of `utterance.chunks()`, and ends or raises as that does. No audio gives no bytes at all."""
    if audio_format in CONVERTERS:
        return _converted(utterance, audio_format)
    return _compressed(utterance, audio_format, bit_rate)


async def _converted(utterance: Utterance, audio_format: Format) -> AsyncGenerator[Encoded, None]:
    convert, prefix = CONVERTERS[audio_format], wav_header(utterance.sample_rate) if audio_format == "wav" else b""
    async for chunk in utterance.chunks():
        if chunk.pcm:
            yield Encoded(prefix + convert(chunk.pcm), chunk.words)
            prefix = b""
        else:
            yield Encoded(b"", chunk.words)


async def _compressed(
    utterance: Utterance, audio_format: Format, bit_rate: int | None
) -> AsyncGenerator[Encoded, None]:
    with failing(utterance), closing(Encoder(audio_format, utterance.sample_rate, bit_rate)) as encoder:
        await encoder.open()
        async for chunk in utterance.chunks():
            if chunk.words:
                yield Encoded(b"", chunk.words)
            left = memoryview(chunk.pcm)
            while left and utterance.is_open:
                pcm, left = left[: encoder.slice_bytes], left[encoder.slice_bytes :]
                if audio := await encoder.encode(pcm):
                    yield Encoded(audio)
        if utterance.audio_seconds and not utterance.cancelled:
            yield Encoded(await encoder.finish())


@contextmanager
def failing(utterance: Utterance) -> Iterator[None]:
    """Makes an error in the block the utterance's outcome."""
    try:
        yield
    except SpeechError as error:
        utterance.fail(error)
        raise
    except Exception as error:
        log.exception("An encoder failed")
        utterance.fail(failure := SpeechError("internal", f"encoding failed with {type(error).__name__}"))
        raise failure from None
