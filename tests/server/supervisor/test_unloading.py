"""`--unload-after`: its rules in simulated time, and then a real server."""

import asyncio
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import pytest

from evenvox.bench.load.launch import launch
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.pool import LIVE_WAIT_SECONDS
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.models import prepare
from evenvox.engine.options import Options
from evenvox.server.supervisor.children import TEND_SECONDS
from evenvox.server.supervisor.unloading import Unloader
from support.faults import children, has_ended
from support.served import Socket, health, http, metric, post_speech, wait_until
from support.simulation import PIPER_ON_CPU, Crowd, Simulation, Voice
from support.voices import JOHN

IDLE_SECONDS = 5


class Sleeper:
    """In place of a `Child`."""

    def __init__(self, worker, waking_seconds, wakes=True):
        self.worker, self._waking_seconds, self._wakes = worker, waking_seconds, wakes
        self.is_excused, self.unloadings, self.wakings = False, 0, 0
        self.on_pause = lambda: None

    @property
    def is_ready(self):
        return not self.worker.is_away

    @contextmanager
    def paused(self):
        self.on_pause()
        yield

    def unload(self):
        self.is_excused = True
        self.unloadings += 1
        self.worker.leave()

    def wake(self):
        self.wakings += 1
        then = self.worker.come_back if self._wakes else lambda: setattr(self, "is_excused", False)
        asyncio.get_running_loop().call_later(self._waking_seconds, then)


def supervised(scenario, waking_seconds=3, wakes=(True,)):
    """`scenario` gets the simulation, which has two front ends, and the first worker's `Sleeper`."""

    async def tend(unloader):
        while True:
            unloader.tend(time.monotonic())
            await asyncio.sleep(TEND_SECONDS)

    async def main(it):
        sleepers = [Sleeper(worker, waking_seconds, each) for worker, each in zip(it.workers, wakes, strict=True)]
        tending = asyncio.create_task(tend(Unloader(IDLE_SECONDS, sleepers, it.rest, it.board)))
        result = await scenario(it, sleepers[0])
        assert not tending.done()
        return result

    return Simulation({"voice": PIPER_ON_CPU}, [1] * len(wakes), front_ends=2).run(main)


def statuses(it):
    return {front_end.pool.status for front_end in it.front_ends}


def test_a_request_is_served_whenever_it_comes():
    async def scenario(it, sleeper):
        for step in range(-30, 60):
            await asyncio.sleep(IDLE_SECONDS + step / 100)
            assert statuses(it) == {"ok"}
            await it.say("Hello there.")
        assert 0 < sleeper.unloadings < len(it.heard)
        return it.heard

    assert all(heard.seconds and not heard.error for heard in supervised(scenario))


def test_a_request_at_the_last_moment_keeps_the_workers():
    async def scenario(it, sleeper):
        opened = []
        sleeper.on_pause = lambda: opened.append(it.open("Hello there."))
        await asyncio.sleep(IDLE_SECONDS + 1)
        opened.pop().close()
        return sleeper.unloadings

    assert supervised(scenario) == 0


@pytest.mark.parametrize("stream", [True, False])
def test_all_who_come_during_a_slow_wake_wait_for_it(stream):
    async def scenario(it, _):
        await asyncio.sleep(2 * IDLE_SECONDS)
        return await it.arrivals(40, 0.5, stream=stream)

    crowd = supervised(scenario, waking_seconds=150)
    assert not crowd.refused
    assert crowd.served[0].first_audio == pytest.approx(150, abs=10)


def test_a_waking_server_takes_as_many_as_an_idle_one():
    async def scenario(it, _, after_seconds):
        await asyncio.sleep(after_seconds)
        return Crowd(await it.burst(200))

    idle, waking = (supervised(partial(scenario, after_seconds=each), 300) for each in (0, 2 * IDLE_SECONDS))
    assert len(waking.served) == len(idle.served) == 64
    assert all(heard.ended_after < 0.001 for heard in waking.refused)


def test_a_gate_that_a_dead_front_end_left_tight_does_not_keep_the_workers():
    async def scenario(it, sleeper):
        it.board[-1, 0] = 1
        await asyncio.sleep(2 * IDLE_SECONDS)
        return sleeper.unloadings

    assert supervised(scenario) == 1


def test_a_silent_utterance_does_not_keep_the_workers_but_a_slow_listener_does():
    async def scenario(it, sleeper):
        await it.say(it.text(12), max_lead_seconds=0.5)
        assert sleeper.wakings == 0
        with Utterance(it.front_ends[0], Options()) as utterance:
            utterance.add_text("Hello there. ")
            chunks = utterance.chunks()
            await anext(chunks)
            await asyncio.sleep(3 * IDLE_SECONDS)
            assert not sleeper.is_ready
            utterance.add_text(it.text(), end=True)
            return sum([chunk.seconds async for chunk in chunks])

    assert supervised(scenario) > 2


@pytest.mark.parametrize("stream", [True, False])
def test_a_front_end_that_starts_while_unloaded_is_healthy_and_wakes_the_workers(stream):
    async def scenario(it, _):
        await asyncio.sleep(2 * IDLE_SECONDS)
        with patch("evenvox.engine.frontend.follower.open_card", Voice):
            it.front_ends = [FrontEnd(it.front_ends[0].follower.shelf)]
        it.connect(it.front_ends[0], 0)
        assert statuses(it) == {"ok"}
        return await it.say(it.text(5), stream=stream)

    heard = supervised(scenario)
    assert heard.seconds > 10
    assert not heard.error


def test_a_failure_to_wake_is_a_fault_once_no_worker_is_left():
    async def scenario(it, _):
        await asyncio.sleep(2 * IDLE_SECONDS)
        return await it.say("Hello there."), statuses(it)

    heard, found = supervised(scenario, wakes=(False, True))
    assert (heard.error, found) == (None, {"ok"})
    heard, found = supervised(scenario, wakes=(False,))
    assert found == {"no_worker"}
    assert "no other could speak" in heard.error.message
    assert heard.ended_after > 3 + LIVE_WAIT_SECONDS


def test_an_unloaded_server_lists_takes_voices_wakes_and_drains(tmp_path):
    arguments = ["--device=cpu", "--unload-after=1", f"--voices={tmp_path}", "--drain-seconds=60"]
    with launch(arguments) as server, http(server) as client:
        with Socket(server):
            wait_until(lambda: not children(server, "worker"))
        (front_end,) = children(server, "front-end")
        front_end.kill()
        wait_until(lambda: has_ended(front_end))
        (tmp_path / "john.safetensors").symlink_to(prepare(f"piper:{JOHN}").name)
        wait_until(lambda: "john" in client.get("/v1/audio/voices").text)
        assert health(server) == "ok"
        assert client.post("/v1/text", json={"input": "It is 5 pm."}).status_code == 200
        assert "Loading" not in server.log.read_text()

        assert len(post_speech(server, "Hello there.", voice="john").content) > 20_000
        wait_until(lambda: not children(server, "worker"))
        assert metric(server, "restarts_total", role="worker") == metric(server, "refusals_total") == 0
        assert "Replacing worker" not in server.log.read_text()

        with Socket(server) as socket:
            socket.send("start", text="Hello there.", end=True)
            wait_until(lambda: children(server, "worker"))
            server.process.terminate()
            assert socket.hear().last["type"] == "done"
        assert server.process.wait(30) == 0
