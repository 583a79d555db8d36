"""Accounting for memory that comes in pages, such as a KV cache's."""

import itertools
from dataclasses import dataclass, field
from enum import IntEnum
from heapq import heappop, heappush
from typing import Any

Slack = tuple[bool, float]
"""Orders holders, least slack first: whether it is whole-file work, then when it is due."""

# Whole files would otherwise fill a pool, and a listener would wait for one of their sentences to end.
LIVE_SHARE = 1 / 8


class _Standing(IntEnum):
    GROWING = 0  # first, or they could hold the very pages that the head of the line waits for
    RETURNING = 1
    NEW = 2


@dataclass(slots=True, eq=False)
class Lease:
    pool: "PagePool"
    pages: list[int] = field(default_factory=list)
    evicted: bool = False
    """Its holder must release it soon. Until then the pages stay valid."""
    wanted: int = 0
    """While it waits, the pages that it wants in all."""
    admitted: bool = False
    holder: Any = None
    """Has a method `slack() -> Slack`."""


class PagePool:
    """A newcomer waits until its whole estimate is free. A holder that outgrows its estimate goes first, and if
    nothing is free the holder with the most slack is evicted, so an admitted stream always finishes. Whole-file
    newcomers leave `LIVE_SHARE` of the pages free.
    """

    def __init__(self, pages: range) -> None:
        self.capacity = len(pages)
        self._live_pages = int(LIVE_SHARE * len(pages))
        self._free = list(reversed(pages))
        self._holders: set[Lease] = set()
        self._waiting: list[tuple[_Standing, Slack, int, Lease]] = []
        self._tickets: dict[Lease, int] = {}
        self._next_ticket = itertools.count()
        self._evicted: Lease | None = None

    @property
    def used(self) -> int:
        return self.capacity - len(self._free)

    def claim(self, lease: Lease, pages: int) -> None:
        """Ask that the lease hold `pages` in all. `settle` says when it does."""
        if pages > self.capacity:
            raise ValueError(f"{pages} pages are more than the pool's {self.capacity}")
        standing = _Standing.GROWING if lease.pages else _Standing.RETURNING if lease.admitted else _Standing.NEW
        lease.wanted, self._tickets[lease] = pages, next(self._next_ticket)
        heappush(self._waiting, (standing, lease.holder.slack(), self._tickets[lease], lease))

    def release(self, lease: Lease) -> None:
        """Free its pages and withdraw its claim."""
        self._free += reversed(lease.pages)
        self._holders.discard(lease)
        self._tickets.pop(lease, None)
        if lease is self._evicted:
            self._evicted = None
        lease.pages, lease.evicted, lease.holder = [], False, None

    def settle(self) -> list[Lease]:
        """The leases that are newly granted, or newly evicted."""
        changed = []
        while self._waiting:
            standing, (whole_file, _), ticket, lease = self._waiting[0]
            if self._tickets.get(lease) == ticket:
                missing = lease.wanted - len(lease.pages)
                kept = self._live_pages if whole_file and standing is _Standing.NEW and self._holders else 0
                if missing + kept > len(self._free):
                    if lease.pages and not self._evicted:
                        changed.append(self._evict())
                    break
                lease.pages += [self._free.pop() for _ in range(missing)]
                lease.admitted = True
                self._holders.add(lease)
                del self._tickets[lease]
                changed.append(lease)
            heappop(self._waiting)
        return list(dict.fromkeys(changed))

    def _evict(self) -> Lease:
        self._evicted = max(self._holders, key=lambda lease: lease.holder.slack())
        self._evicted.evicted = True
        self._tickets.pop(self._evicted, None)
        return self._evicted
