"""A whole reply as a file, whose headers state its true length."""

import asyncio
from concurrent.futures import ThreadPoolExecutor, wait
from typing import IO

from evenvox.clients.files.formats import COMPRESSED
from evenvox.clients.files.writer import BLOCK_BYTES, Writer
from evenvox.clients.files.writers import open_writer
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.server.formats.encoding import failing
from evenvox.server.formats.kinds import Format, require_pyav
from evenvox.server.formats.plain import CONVERTERS
from evenvox.server.formats.threads import FILE_THREADS, file_threads

MAX_FILE_BYTES = 16 * 2**30  # bounds the disk that a request takes; the longest text fits at 48 kHz and half speed

# Apart, so that a WAV never waits for a codec.
_PLAIN_WRITERS, _COMPRESSED_WRITERS = ThreadPoolExecutor(FILE_THREADS, "write-plain"), file_threads("write-compressed")
_SECTION_ENCODERS = file_threads("encode-section")


async def write_file(utterance: Utterance, audio_format: Format, file: IO[bytes]) -> None:
    """Fill the empty `file` with all of the utterance, without blocking the event loop."""
    threads = _COMPRESSED_WRITERS if audio_format in COMPRESSED else _PLAIN_WRITERS
    gathered: list[bytes] = []
    writer: Writer | None = None

    def write(last: bool) -> None:
        nonlocal writer
        if not writer:
            require_pyav(audio_format)
            writer = open_writer(file, audio_format, utterance.sample_rate, _SECTION_ENCODERS)
        writer.write(CONVERTERS.get(audio_format, bytes)(b"".join(gathered)))
        gathered.clear()
        if last:
            writer.finish()

    async def write_on_thread(last: bool) -> None:
        future = threads.submit(write, last)
        try:
            await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            await asyncio.to_thread(wait, [future])  # the file is about to be closed
            raise

    try:
        with failing(utterance):
            gathered_bytes = 0
            async for chunk in utterance.chunks(finishes=False):
                gathered.append(chunk.pcm)
                if (gathered_bytes := gathered_bytes + len(chunk.pcm)) >= BLOCK_BYTES:
                    gathered_bytes = 0
                    await write_on_thread(last=False)
                    if file.tell() > MAX_FILE_BYTES:
                        message = f"with stream false, audio is limited to {MAX_FILE_BYTES // 2**30} GiB"
                        raise SpeechError("too_large", message, "input")
            if not utterance.cancelled:
                await write_on_thread(last=True)
            utterance.finish()
    finally:
        if writer:
            writer.close()
