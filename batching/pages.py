"""Accounting for memory that comes in pages, such as a KV cache's."""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Hashable, Sequence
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
    names: Sequence[Hashable] = ()
    """Of what its first pages will hold. Leases share the pages whose names agree. It wants at least one more."""
    filled: int = 0
    """How many of those another lease had already filled when they were granted."""


class PagePool:
    """A newcomer waits until its whole estimate is free. A holder that outgrows its estimate goes first, and if
    nothing is free the holder with the most slack is evicted, so an admitted stream always finishes. Whole-file
    newcomers leave `LIVE_SHARE` of the pages free.

    A shared page outlives its last holder. It then counts as free, and is the last free page to be given out.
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
        self._shared: dict[Hashable, int] = {}
        self._names: dict[int, Hashable] = {}
        self._sharers: Counter[int] = Counter()
        self._idle: OrderedDict[int, None] = OrderedDict()
        """The shared pages that nobody holds, longest unused first."""

    @property
    def used(self) -> int:
        return self.capacity - len(self._free) - len(self._idle)

    def claim(self, lease: Lease, pages: int) -> None:
        """Ask that the lease hold `pages` in all. `settle` says when it does."""
        if pages > self.capacity:
            raise ValueError(f"{pages} pages are more than the pool's {self.capacity}")
        standing = _Standing.GROWING if lease.pages else _Standing.RETURNING if lease.admitted else _Standing.NEW
        lease.wanted, self._tickets[lease] = pages, next(self._next_ticket)
        heappush(self._waiting, (standing, lease.holder.slack(), self._tickets[lease], lease))

    def share(self, lease: Lease, filled: int) -> None:
        """Its first `filled` pages are written, so later leases may have those that it has named."""
        for name, page in zip(lease.names[:filled], lease.pages, strict=False):
            if name not in self._shared:
                self._shared[name], self._names[page], self._sharers[page] = page, name, 1

    def forget_idle(self) -> None:
        while self._idle:
            self._free.append(self._reclaim())

    def release(self, lease: Lease) -> None:
        """Free its pages and withdraw its claim."""
        for page in reversed(lease.pages):  # so a prefix is forgotten from its end
            if page not in self._names:
                self._free.append(page)
                continue
            self._sharers[page] -= 1
            if not self._sharers[page]:
                self._idle[page] = None
        self._holders.discard(lease)
        self._tickets.pop(lease, None)
        if lease is self._evicted:
            self._evicted = None
        lease.pages, lease.filled, lease.evicted, lease.holder = [], 0, False, None

    def settle(self) -> list[Lease]:
        """The leases that are newly granted, or newly evicted."""
        changed = []
        while self._waiting:
            standing, (whole_file, _), ticket, lease = self._waiting[0]
            if self._tickets.get(lease) == ticket:
                found = [] if lease.pages else self._find(lease.names)
                missing = lease.wanted - len(lease.pages) - sum(page not in self._idle for page in found)
                kept = self._live_pages if whole_file and standing is _Standing.NEW and self._holders else 0
                if missing + kept > self.capacity - self.used:
                    if lease.pages and not self._evicted:
                        changed.append(self._evict())
                    break
                self._grant(lease, found)
                changed.append(lease)
            heappop(self._waiting)
        return list(dict.fromkeys(changed))

    def _find(self, names: Sequence[Hashable]) -> list[int]:
        return [self._shared[name] for name in itertools.takewhile(self._shared.__contains__, names)]

    def _grant(self, lease: Lease, found: list[int]) -> None:
        for page in found:
            self._sharers[page] += 1
            self._idle.pop(page, None)
        lease.pages += found
        lease.filled += len(found)
        for _ in range(lease.wanted - len(lease.pages)):
            lease.pages.append(self._free.pop() if self._free else self._reclaim())
        lease.admitted = True
        self._holders.add(lease)
        del self._tickets[lease]

    def _reclaim(self) -> int:
        page, _ = self._idle.popitem(last=False)
        del self._shared[self._names.pop(page)], self._sharers[page]
        return page

    def _evict(self) -> Lease:
        self._evicted = max(self._holders, key=lambda lease: lease.holder.slack())
        self._evicted.evicted = True
        self._tickets.pop(self._evicted, None)
        return self._evicted
