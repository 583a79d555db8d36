"""Where segments go, and what becomes of them when a worker is lost, in simulated time."""

import asyncio

import pytest

from evenvox.engine.frontend.pool import LIVE_WAIT_SECONDS
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from support.simulation import PIPER_ON_CPU, SMALL_GPU, Simulation

SENTENCE = "The ferry leaves at dawn, so bring a warm coat and something to read on the way over the sound."


def test_unequal_workers_get_work_by_their_speed():
    simulation = Simulation({"voice": SMALL_GPU}, slowdowns=(1, 4), front_ends=2)

    async def twice(it):
        await it.arrivals(1200, 450)  # in which they notice their pace
        before = [worker.segments for worker in it.workers]
        crowd = await it.arrivals(600, 450)
        return crowd, [worker.segments - count for worker, count in zip(it.workers, before, strict=True)]

    crowd, (fast, slow) = simulation.run(twice)
    assert (crowd.refused, crowd.underruns) == ([], 0)
    assert 3 < fast / slow < 10


def test_segments_go_to_the_least_loaded_worker_whichever_front_end_has_them():
    async def scenario(simulation):
        utterances = [Utterance(front_end, Options()) for front_end in simulation.front_ends]
        for utterance in utterances:
            utterance.add_text("Hi.", end=True)
        await asyncio.sleep(0.001)
        for utterance in utterances:
            utterance.release()
        return [worker.segments for worker in simulation.workers]

    assert Simulation({"piper": PIPER_ON_CPU}, slowdowns=(1, 1), front_ends=4).run(scenario) == [2, 2]


def test_a_lone_request_goes_to_the_faster_worker():
    async def alone(it):
        await it.arrivals(60, 3)
        before = it.workers[0].segments
        for _ in range(5):
            await it.say(SENTENCE)
        return it.workers[0].segments - before

    assert Simulation({"voice": PIPER_ON_CPU}, slowdowns=(3, 1)).run(alone) == 0


def losing(*workers):
    """A scenario in which those workers are lost in turn, in the middle of a sentence."""

    async def scenario(it):
        call = asyncio.create_task(it.say(SENTENCE))
        for index in workers:
            await asyncio.sleep(0.1)
            for wire in it.workers[index].links:
                wire.cut()
        return await call

    return scenario


def test_another_worker_goes_on_from_the_next_sample():
    whole, resumed = (Simulation({"voice": PIPER_ON_CPU}, (1, 1)).run(losing(*lost)) for lost in ((), (0,)))
    assert (resumed.error, resumed.seconds) == (None, pytest.approx(whole.seconds))
    assert resumed.last_audio > whole.last_audio


def test_a_sentence_that_loses_two_workers_is_not_given_a_third():
    simulation = Simulation({"voice": PIPER_ON_CPU}, (1, 1, 1))
    assert "two workers were lost" in simulation.run(losing(0, 1)).error.message
    assert simulation.workers[2].segments == 0


def test_with_no_worker_left_a_listener_waits_a_little_and_is_then_told():
    heard = Simulation({"voice": PIPER_ON_CPU}).run(losing(0))
    assert "no other could speak" in heard.error.message
    assert heard.ended_after == pytest.approx(LIVE_WAIT_SECONDS, abs=0.2)
