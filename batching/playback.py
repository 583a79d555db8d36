"""The server's model of a listener, who plays audio in real time from its first byte."""

from dataclasses import dataclass

MAX_NETWORK_MARGIN_SECONDS = 0.25


@dataclass(slots=True)
class Playback:
    dry_at: float = 0.0
    """When the listener will have played everything delivered so far."""
    delivered_seconds: float = 0.0

    def deliver(self, seconds: float, now: float) -> None:
        self.dry_at = max(self.dry_at, now) + seconds
        self.delivered_seconds += seconds

    def lead_seconds(self, now: float) -> float:
        return max(self.dry_at - now, 0.0)

    def deadline(self, work_seconds: float) -> float:
        """The last moment to start `work_seconds` of work whose audio must arrive before the listener runs dry."""
        # A full margin would make the second chunk late before the first had been sent.
        margin = min(self.delivered_seconds / 2, MAX_NETWORK_MARGIN_SECONDS)
        return self.dry_at - margin - work_seconds
