"""Who starts, who waits and who is refused, and what they then hear, in simulated time."""

import asyncio

import pytest

from evenvox.engine.frontend.ledger import Account
from support.simulation import (
    KOKORO_ON_CPU,
    PIPER_ON_CPU,
    SLOWER_THAN_REAL_TIME,
    SMALL_GPU,
    Costs,
    Crowd,
    Host,
    Simulation,
)

# With the sentences a second that each can make.
DEVICES = [(PIPER_ON_CPU, 3.4, 1000), (SMALL_GPU, 425, 3000)]


def arrivals(costs, count, per_second, slowdown=1, front_ends=1, **options):
    simulation = Simulation({"voice": costs}, [slowdown], front_ends)
    return simulation.run(lambda it: it.arrivals(count, per_second, **options))


@pytest.mark.parametrize("sentences", [1, 3, 5])
@pytest.mark.parametrize("costs", [PIPER_ON_CPU, KOKORO_ON_CPU, SMALL_GPU], ids=["piper", "kokoro", "gpu"])
def test_thirty_two_at_once_are_all_served_and_so_are_those_who_come_just_after(costs, sentences):
    async def bursts(it):
        first = await it.burst(32, sentences)
        return Crowd([*first, *await it.burst(24, sentences)])

    crowd = Simulation({"voice": costs}, front_ends=2).run(bursts)
    assert len(crowd.served) == 56
    # Kokoro on a CPU cannot always make a long sentence while a short one plays.
    assert crowd.underruns <= (0.1 * 56 * sentences if costs is KOKORO_ON_CPU else 0)


def test_thirty_two_at_once_are_served_to_one_connection_and_by_a_device_slower_than_real_time():
    for costs, account in ((PIPER_ON_CPU, Account()), (SLOWER_THAN_REAL_TIME, None)):
        crowd = Crowd(Simulation({"voice": costs}).run(lambda it, account=account: it.burst(32, account=account)))
        assert len(crowd.served) == 32


@pytest.mark.parametrize("slowdown", [1, 2, 4, 8])
def test_thirty_two_long_sentences_are_served_whatever_the_devices_speed(slowdown):
    async def burst(it):
        await it.arrivals(100, 20)  # in which it notices its pace
        await asyncio.sleep(2)
        return Crowd(await asyncio.gather(*(it.say(it.text(3).lower().replace(".", "")) for _ in range(32))))

    assert not Simulation({"voice": SMALL_GPU}, [slowdown]).run(burst).refused


def test_a_burst_that_overflowed_is_forgotten_once_it_has_been_served():
    async def bursts(it):
        await it.burst(3)
        return Crowd(await it.burst(100)), Crowd(await it.burst(32))

    overflowing, after = Simulation({"voice": PIPER_ON_CPU}).run(bursts)
    assert (len(overflowing.refused) > 20, len(after.refused)) == (True, 0)
    # They are told to come back when the others have been served.
    last_audio = max(heard.last_audio for heard in overflowing.served)
    assert all(0.5 < heard.error.retry_seconds / last_audio < 1.5 for heard in overflowing.refused)


def test_paragraphs_that_cannot_all_play_at_once_take_turns_in_order():
    async def paragraphs(it):
        calls = []
        for _ in range(5):
            calls.append(asyncio.create_task(it.say(it.text(7), max_lead_seconds=10)))
            await asyncio.sleep(0.5)
        return await asyncio.gather(*calls)

    starts = [heard.asked_at + heard.first_audio for heard in Simulation({"voice": KOKORO_ON_CPU}).run(paragraphs)]
    assert starts == sorted(starts)
    assert starts[2] - starts[0] > 10


def test_nobody_is_made_to_wait_for_the_end_of_a_book_but_a_short_reply_is_still_spoken():
    async def beside_books(it):
        books = [asyncio.create_task(it.say(it.text(60), max_lead_seconds=10)) for _ in range(2)]
        await asyncio.sleep(20)
        calls = await it.say(it.text(7)), await it.say("Sure. The light is on.")
        return calls, await asyncio.gather(*books)

    (paragraph, reply), books = Simulation({"voice": KOKORO_ON_CPU}).run(beside_books)
    assert (paragraph.error.code, paragraph.error.retry_seconds) == ("overloaded", 60)
    assert reply.last_audio < 6
    assert not any(book.error for book in books)


def test_one_who_leaves_the_line_costs_nothing():
    async def leaving(it):
        for utterance in [it.open(it.text()) for _ in range(30)][::-1]:
            utterance.close()
        await asyncio.sleep(1)
        return it.workers[0].segments

    assert Simulation({"voice": PIPER_ON_CPU}).run(leaving) < 10


@pytest.mark.parametrize(("costs", "capacity", "count"), DEVICES)
def test_at_twice_capacity_the_excess_is_refused_at_once_and_the_rest_hardly_notice(costs, capacity, count):
    calm = arrivals(costs, count // 4, 0.8 * capacity)
    stormy = arrivals(costs, count, 2 * capacity, front_ends=1 + (costs is SMALL_GPU))
    assert not calm.refused
    assert len(stormy.refused) > 0.4 * count
    assert stormy.underruns == calm.underruns == 0
    assert stormy.per_second > 0.9 * capacity
    assert all(heard.ended_after < 0.001 for heard in stormy.refused)
    # The others came in a rush after a lull, which might have been a burst.
    prompt = [heard for heard in stormy.served if heard.first_audio < max(0.15, 5 / capacity)]
    assert len(prompt) > 0.75 * len(stormy.served)


def test_front_ends_that_can_only_just_keep_up_still_serve_nearly_all_they_can_at_twice_capacity():
    host = Host(opening=0.001, reading=0.009, event=0.0007)
    simulation = Simulation({"voice": SMALL_GPU}, front_ends=6, host=host)
    stormy = simulation.run(lambda it: it.arrivals(3000, 2 * 425))
    assert len(stormy.refused) > 1200
    assert stormy.per_second > 0.9 * 425


def test_a_worker_that_has_yet_to_learn_its_pace_refuses_nobody_whom_it_will_have_room_for():
    async def keep_asking(it):
        for _ in range(8):
            assert not (await it.say(it.text())).error

    async def saturate(it):
        await asyncio.gather(*(keep_asking(it) for _ in range(160)))

    Simulation({"voice": SMALL_GPU}, [0.5]).run(saturate)


@pytest.mark.parametrize("slowdown", [1, 2])
def test_long_streams_never_run_dry_even_on_a_device_slower_than_at_warm_up(slowdown):
    capacity = 3.4 / 30 / slowdown
    stormy = arrivals(PIPER_ON_CPU, 100, 4 * capacity, slowdown, sentences=30)
    assert len(stormy.refused) > 40
    assert stormy.underruns == 0
    assert stormy.per_second > 0.8 * capacity


def test_below_a_gpus_capacity_first_audio_takes_a_few_batches():
    crowd = arrivals(SMALL_GPU, 1000, 250)
    assert (crowd.underruns, crowd.refused) == (0, [])
    assert crowd.p95 < 0.02


@pytest.mark.parametrize(("costs", "capacity", "count"), DEVICES)
def test_books_make_progress_in_overload_and_cost_listeners_little(costs, capacity, count):
    async def beside_books(it):
        books = [asyncio.create_task(it.say(it.text(1000), stream=False)) for _ in range(8)]
        crowd = await it.arrivals(count // 2, 2 * capacity)
        for book in books:
            book.cancel()
        await asyncio.wait(books)
        return crowd, sum(heard.seconds for heard in it.heard[:8])

    crowd, book_seconds = Simulation({"voice": costs}).run(beside_books)
    assert book_seconds > 0.01 * sum(heard.seconds for heard in crowd.served)
    assert crowd.underruns == 0
    assert crowd.per_second > 0.85 * capacity


@pytest.mark.parametrize("delay", [0.01, 0.5, 3])
def test_a_fast_voice_waits_for_one_batch_of_a_slow_one_and_not_for_its_queue(delay):
    async def overtaking(it):
        slow = asyncio.ensure_future(it.burst(8, voice="slow"))
        await asyncio.sleep(delay)
        return await it.say(it.text(2), voice="fast"), Crowd(await slow)

    fast, slow = Simulation({"fast": PIPER_ON_CPU, "slow": KOKORO_ON_CPU}).run(overtaking)
    assert fast.first_audio < 2.8  # the slow voice's longest sentence
    assert (fast.underruns, len(slow.served)) == (0, 8)


def test_a_fast_voice_is_not_held_back_for_having_been_busy():
    async def keep_asking(it, voice, delay):
        until = it.clock.now + 40
        await asyncio.sleep(delay)
        while it.clock.now < until:
            assert not (await it.say("Yes, of course.", voice=voice)).error

    async def one_then_both(it):
        await asyncio.gather(*(keep_asking(it, *caller) for caller in [("fast", 0)] * 8 + [("slow", 20)] * 4))
        return Crowd(it.heard)

    crowd = Simulation({"fast": PIPER_ON_CPU, "slow": KOKORO_ON_CPU}).run(one_then_both)
    assert max(heard.first_audio for heard in crowd.served) < 5


@pytest.mark.parametrize("sentences", [7, 40])
def test_a_fast_voices_paragraph_starts_beside_a_slow_voice_that_takes_all_the_time(sentences):
    async def overtaking(it):
        slow = asyncio.create_task(it.say(it.text(sentences), voice="slow"))
        await asyncio.sleep(10)
        return await it.say(it.text(7), voice="fast"), await slow

    about_real_time = Costs(KOKORO_ON_CPU.text, (32, 0, 0.011), in_chunks=False)
    fast, slow = Simulation({"fast": PIPER_ON_CPU, "slow": about_real_time}).run(overtaking)
    assert (fast.error, slow.error) == (None, None)
    assert fast.first_audio < 8  # the slow voice's longest sentence


def test_idle_voices_cost_nothing():
    alone, among = (
        Simulation({f"voice {number}": PIPER_ON_CPU for number in range(voices)}).run(lambda it: it.arrivals(150, 2.8))
        for voices in (1, 12)
    )
    assert among.p95 == pytest.approx(alone.p95, rel=0.01)
