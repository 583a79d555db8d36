"""A compressed file with a title, a cover and chapters, as far as its container takes them. This loads PyAV."""

from fractions import Fraction
from typing import IO

import av

from evenvox.clients.files.compressed import CodecWriter
from evenvox.clients.files.tags import Tags

_WITH_COVERS = ("mp4", "mp3", "flac")


class TaggedWriter(CodecWriter):
    def __init__(
        self, file: IO[bytes], audio_format: str, sample_rate: int, bit_rate: int | None, tags: Tags | None
    ) -> None:
        self._tags, self._samples = tags or Tags(), 0
        # Many car stereos, and Windows, read no later version of ID3.
        options = {"id3v2_version": "3"} if audio_format == "mp3" and self._tags.fields else {}
        if audio_format == "m4a":  # FFmpeg's own muxer for it is one that PyAV will give no cover
            options["brand"] = "M4A "
        super().__init__(file, audio_format, sample_rate, bit_rate, **options)

    def write(self, pcm: bytes | memoryview) -> None:
        self._samples += len(pcm) // 2
        super().write(pcm)

    def finish(self) -> None:
        if self._codec.container == "mp4" and (marks := self._tags.chapters):
            ends, tick = [*(mark.first_sample for mark in marks[1:]), self._samples], Fraction(1, self._sample_rate)
            # One of MP4's two lists of chapters would cut a longer title, perhaps inside a character.
            titles = (mark.title.encode()[:255].decode(errors="ignore") for mark in marks)
            starts = (mark.first_sample for mark in marks)
            self._container.set_chapters(
                [
                    {"id": number, "start": start, "end": end, "time_base": tick, "metadata": {"title": title}}
                    for number, (title, start, end) in enumerate(zip(titles, starts, ends, strict=True))
                ]
            )
        super().finish()

    def _start(self) -> None:
        self._container.metadata.update(self._tags.fields)
        if not (cover := self._tags.cover) or self._codec.container not in _WITH_COVERS:
            return super()._start()
        picture = self._container.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
        picture.disposition = av.stream.Disposition.attached_pic
        picture.metadata["comment"] = "Cover (front)"
        super()._start()
        packet = av.Packet(cover.data)
        packet.stream, packet.pts, packet.dts = picture, 0, 0
        return self._container.mux(packet)
