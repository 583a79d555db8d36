"""What happened to one request, as its listener saw it."""

import msgspec

FINISHED = "finished"
REFUSED = "overloaded"


class Trace(msgspec.Struct, gc=False):
    """Times are from `time.monotonic`, which the processes of one machine share."""

    sent_at: float
    lag_seconds: float = 0.0
    """How much later than planned the generator sent it."""
    first_audio_at: float | None = None
    last_byte_at: float = 0.0
    dry_at: float = 0.0
    """When a listener who began at the first byte will have played everything received."""
    audio_seconds: float = 0.0
    underruns: int = 0
    stalled_seconds: float = 0.0
    outcome: str = ""
    """`FINISHED`, `REFUSED` or the name of an error."""

    def hear(self, pcm: bytes | memoryview, sample_rate: int, now: float) -> None:
        # Digital silence can be sent before any work is done, so it does not stop the clock.
        if self.first_audio_at is None and any(pcm):
            self.first_audio_at = now
        if now > self.dry_at:
            if self.audio_seconds:
                self.underruns += 1
                self.stalled_seconds += now - self.dry_at
            self.dry_at = now
        seconds = len(pcm) / (2 * sample_rate)
        self.dry_at += seconds
        self.audio_seconds += seconds
        self.last_byte_at = now
