"""How much audio the bytes of a reply hold, without decoding them. Compressed formats are right to within a frame."""

import re
from abc import ABC, abstractmethod

# Bytes a sample, and the byte that silence is made of.
_RAW = {"pcm": (2, b"\0"), "wav": (2, b"\0"), "pcm_f32le": (4, b"\0"), "mulaw": (1, b"\xff"), "alaw": (1, b"\xd5")}
_WAV_HEADER_BYTES = {b"RIFF": 44, b"RF64": 80}


class Meter(ABC):
    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate

    @abstractmethod
    def seconds(self, data: bytes) -> float:
        """What the reply's next bytes add."""

    def is_audible(self, data: bytes) -> bool:
        """Of the bytes last measured. A codec's silence cannot be told without decoding it."""
        return True


def meter_for(audio_format: str, sample_rate: int) -> Meter:
    if audio_format in _RAW:
        return _Samples(sample_rate, *_RAW[audio_format])
    return _COMPRESSED[audio_format](sample_rate)


class _Samples(Meter):
    """Skips a WAV header whatever was asked for, since some servers answer a request for PCM with WAV."""

    def __init__(self, sample_rate: int, width: int, silence: bytes) -> None:
        super().__init__(sample_rate)
        self._width, self._silence = width, silence
        self._has_begun = False

    def seconds(self, data: bytes) -> float:
        self._skipped = 0 if self._has_begun else _WAV_HEADER_BYTES.get(data[:4], 0)
        self._has_begun = True
        return (len(data) - self._skipped) / (self._width * self._sample_rate)

    def is_audible(self, data: bytes) -> bool:
        return bool(data[self._skipped :].lstrip(self._silence))


class _Marked(Meter):
    """A format whose frames or pages begin with a mark that chance imitates less than once in 100 MB."""

    mark: re.Pattern[bytes]
    mark_bytes = 4
    _tail = b""

    def _marks(self, data: bytes) -> list[bytes]:
        data = self._tail + data
        self._tail = data[1 - self.mark_bytes :]  # a mark may be cut in two
        return self.mark.findall(data)


class _Frames(_Marked):
    def seconds(self, data: bytes) -> float:
        return 1024 * len(self._marks(data)) / self._sample_rate


class _Aac(_Frames):
    mark = re.compile(rb"\xff\xf1[\x4c-\x6c]\x40")  # ADTS, low complexity, mono


class _Flac(_Frames):
    mark = re.compile(rb"\xff\xf8[\xa0-\xae]\x08")  # 1,024 samples of 16-bit mono, as Evenvox writes them


class _Opus(_Marked):
    mark = re.compile(rb"OggS\0.(.{8})", re.DOTALL)  # a page, and the samples at 48 kHz up to its end
    mark_bytes = 14
    _samples = 0

    def seconds(self, data: bytes) -> float:
        before = self._samples
        if positions := self._marks(data):
            self._samples = int.from_bytes(positions[-1], "little")
        return (self._samples - before) / 48_000


class _Mp3(Meter):
    """At the constant bit rate that the first frame states."""

    _FRAME = re.compile(rb"\xff[\xe3\xf3\xfb](.)", re.DOTALL)
    _KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
    _KILOBITS_BELOW_32_KHZ = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
    _bytes_a_second = 0

    def seconds(self, data: bytes) -> float:
        if not self._bytes_a_second and (frame := self._FRAME.search(data)):
            kilobits = self._KILOBITS if self._sample_rate >= 32_000 else self._KILOBITS_BELOW_32_KHZ
            self._bytes_a_second = 125 * kilobits[frame[1][0] >> 4]
        return len(data) / self._bytes_a_second if self._bytes_a_second else 0.0


_COMPRESSED: dict[str, type[Meter]] = {"aac": _Aac, "flac": _Flac, "opus": _Opus, "mp3": _Mp3}
