"""What happened to one request, as its listener saw it."""

import binascii

import msgspec

FINISHED = "finished"
REFUSED = "overloaded"
CUT_OFF = "cut_off"
"""The caller hung up as planned, because the run was over."""


class Trace(msgspec.Struct, gc=False):
    """Times are from `time.monotonic`, which the processes of one machine share."""

    sent_at: float
    lag_seconds: float = 0.0
    """How much later than planned the generator sent it."""
    first_audio_at: float | None = None
    last_byte_at: float = 0.0
    ended_at: float = 0.0
    dry_at: float = 0.0
    """When a listener who began at the first byte will have played everything received."""
    audio_seconds: float = 0.0
    sample_rate: int = 0
    underruns: int = 0
    stalled_seconds: float = 0.0
    outcome: str = ""
    """`FINISHED`, `CUT_OFF`, `REFUSED` or the name of an error."""

    def hear(self, pcm: bytes | memoryview, sample_rate: int, now: float) -> None:
        self.count(len(pcm) / (2 * sample_rate), sample_rate, now, self.first_audio_at is None and any(pcm))

    def hear_base64(self, string: msgspec.Raw, sample_rate: int, now: float) -> None:
        """PCM as a JSON string, which is decoded only until there has been a sound."""
        text = memoryview(string)[1:-1]
        if self.first_audio_at is None:
            self.hear(binascii.a2b_base64(text), sample_rate, now)
        else:
            pcm_bytes = len(text) * 3 // 4 - bytes(text[-2:]).count(b"=")
            self.count(pcm_bytes / (2 * sample_rate), sample_rate, now)

    def count(self, seconds: float, sample_rate: int, now: float, is_first_sound: bool = False) -> None:
        # Digital silence can be sent before any work is done, so it does not stop the clock.
        if is_first_sound:
            self.first_audio_at = now
        if now > self.dry_at:
            if self.audio_seconds:
                self.underruns += 1
                self.stalled_seconds += now - self.dry_at
            self.dry_at = now
        self.dry_at += seconds
        self.audio_seconds += seconds
        self.sample_rate, self.last_byte_at = sample_rate, now
