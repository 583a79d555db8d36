import random
from dataclasses import dataclass

import pytest

from evenvox.batching import Lease, PagePool


@dataclass
class Holder:
    due: float
    whole_file: bool = False
    needed: int = 0
    done: int = 0

    def slack(self):
        return self.whole_file, self.due


def claiming(pool, pages, **holder):
    lease = Lease(pool, holder=Holder(**holder))
    pool.claim(lease, pages)
    return lease


def test_a_newcomer_waits_for_its_whole_estimate_and_evicts_nobody():
    pool = PagePool(range(10))
    first, second = claiming(pool, 6, due=1), claiming(pool, 6, due=2)
    assert pool.settle() == [first]
    assert not second.pages
    assert not first.evicted
    pool.release(first)
    assert pool.settle() == [second]


def test_live_streams_are_admitted_before_whole_files():
    pool = PagePool(range(4))
    claiming(pool, 4, due=1, whole_file=True)
    live = claiming(pool, 4, due=2)
    assert pool.settle() == [live]


def test_whole_files_leave_room_for_a_listener_who_comes_later():
    pool = PagePool(range(32))
    for number in range(48):
        claiming(pool, 1, due=number, whole_file=True)
    assert len(pool.settle()) == 28
    live = claiming(pool, 4, due=99)
    assert pool.settle() == [live]


def test_a_whole_file_may_have_all_of_an_empty_pool():
    pool = PagePool(range(32))
    lease = claiming(pool, 32, due=1, whole_file=True)
    assert pool.settle() == [lease]


def test_outgrowing_a_full_pool_evicts_the_holder_with_the_most_slack_who_returns_before_newcomers():
    pool = PagePool(range(9))
    urgent, relaxed, other = (claiming(pool, 3, due=due) for due in (1, 9, 5))
    pool.settle()
    pool.claim(urgent, 4)
    assert pool.settle() == [relaxed]
    assert relaxed.evicted
    assert pool.settle() == []

    holder = relaxed.holder
    pool.release(relaxed)
    claiming(pool, 3, due=0)
    relaxed.holder = holder
    pool.claim(relaxed, 3)
    assert pool.settle() == [urgent]
    pool.release(other)
    assert pool.settle() == [relaxed]


def test_a_released_claim_is_never_granted():
    pool = PagePool(range(4))
    pool.release(claiming(pool, 4, due=1))
    assert pool.settle() == []
    assert pool.used == 0


@pytest.mark.parametrize("seed", range(30))
def test_every_admitted_stream_finishes_however_wrong_the_estimates_and_no_page_is_shared_or_lost(seed):
    chance, pool = random.Random(seed), PagePool(range(24))
    waiting = {
        claiming(pool, chance.randint(1, 8), due=0, whole_file=chance.random() < 0.5, needed=chance.randint(1, 24))
        for _ in range(20)
    }
    running = []
    for _ in range(20_000):
        for lease in pool.settle():
            if lease in waiting:
                waiting.remove(lease)
                running.append(lease)
        held = [page for lease in (*running, *waiting) for page in lease.pages]
        assert len(held) == len(set(held)) == pool.used
        if not running:
            break
        lease = chance.choice(running)
        holder = lease.holder
        holder.due += chance.random()
        if lease.evicted or holder.done == holder.needed:
            pool.release(lease)
        if holder.done == holder.needed:
            running.remove(lease)
        elif holder.done < len(lease.pages):
            holder.done += 1
        else:
            lease.holder = holder
            pool.claim(lease, holder.done + 1)
            running.remove(lease)
            waiting.add(lease)
    assert not waiting
    assert not running
    assert pool.used == 0


def filled(pool, pages, names):
    lease = Lease(pool, holder=Holder(due=0), names=names)
    pool.claim(lease, pages)
    assert pool.settle() == [lease]
    pool.share(lease, pages)
    return lease


def test_leases_share_the_written_pages_whose_names_agree_from_the_start():
    pool = PagePool(range(10))
    first, second = filled(pool, 4, ["a", "ab", "abc"]), filled(pool, 4, ["a", "ab", "abd"])
    assert (first.filled, second.filled, pool.used) == (0, 2, 6)
    assert first.pages[:2] == second.pages[:2]
    pool.release(first)
    assert pool.used == 4


def test_a_page_is_not_shared_before_it_is_written():
    pool = PagePool(range(10))
    pool.claim(first := Lease(pool, holder=Holder(due=0), names=["a", "ab"]), 3)
    pool.settle()
    pool.share(first, 1)
    assert filled(pool, 3, ["a", "ab"]).filled == 1


def test_a_prefix_that_nobody_holds_is_kept_until_its_pages_are_needed_and_then_goes_from_its_end():
    pool = PagePool(range(4))
    for others, still_there in [(2, 0), (3, 2), (4, 1), (1, 0)]:
        lease = filled(pool, 3, ["a", "ab"])
        assert lease.filled == still_there
        pool.release(lease)
        assert pool.used == 0
        pool.release(filled(pool, others, []))


def test_a_newcomer_waits_if_its_own_kept_prefix_is_all_that_is_free():
    pool = PagePool(range(4))
    pool.release(filled(pool, 3, ["a", "ab"]))
    other = filled(pool, 2, [])
    pool.claim(lease := Lease(pool, holder=Holder(due=0), names=["a", "ab"]), 3)
    assert pool.settle() == []
    pool.release(other)
    assert (pool.settle(), lease.filled) == ([lease], 2)
