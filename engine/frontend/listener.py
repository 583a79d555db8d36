"""Whoever plays a live utterance, as its front end imagines them."""

from dataclasses import dataclass

from evenvox.batching import Playback
from evenvox.engine import metrics


@dataclass(slots=True)
class Listener(Playback):
    """It also keeps the metrics of first audio and underruns."""

    _waiting_since: float | None = None
    _has_heard: bool = False
    _is_playing: bool = False  # if so, a gap is our doing, and not that of late text or a stalled reader
    _speech_seconds: float = 0.0
    _pause_seconds: float = 0.0

    @property
    def speech_share(self) -> float:
        """How much of its time it hears speech. Pauses cost a worker nothing."""
        return self._speech_seconds / (self._speech_seconds + self._pause_seconds) if self._speech_seconds else 1.0

    def await_speech(self, now: float) -> None:
        if self._waiting_since is None:
            self._waiting_since = now

    def expect(self, pause_seconds: float, speech_seconds: float, now: float) -> None:
        """A part has been requested. Its pause is as good as delivered."""
        self._is_playing = self.dry_at > now
        self._pause_seconds += pause_seconds
        self._speech_seconds += speech_seconds
        if pause_seconds:
            self.deliver(pause_seconds, now)

    def hear(self, seconds: float, now: float) -> None:
        if self._is_playing and now > self.dry_at:
            metrics.UNDERRUNS.inc()
        if not self._has_heard and self._waiting_since is not None:
            metrics.FIRST_AUDIO_SECONDS.observe(now - self._waiting_since)
        self._has_heard = self._is_playing = True
        self.deliver(seconds, now)
