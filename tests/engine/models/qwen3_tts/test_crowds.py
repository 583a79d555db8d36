"""Whether listeners keep playing under load, in simulated time."""

import asyncio

import pytest

from support.qwen3_tts_simulation import Machine, simulate
from support.simulation import Crowd

H100, SLOW_HOST, RTX_4090 = Machine(), Machine(host=2), Machine(talker=3, prefill=5, codec=6)
FIXED, CLONED = {"frames": 58}, {"opening_rows": 130, "withheld_frames": 0}


@pytest.mark.parametrize(("machine", "voice"), [(SLOW_HOST, FIXED), (H100, CLONED), (RTX_4090, FIXED)])
def test_the_earliest_of_a_burst_are_not_swamped_by_the_rest(machine, voice):
    crowd = Crowd(simulate(lambda simulation: simulation.burst(700), machine, **voice))
    assert crowd.served
    assert crowd.underruns == 0


@pytest.mark.parametrize("machine", [H100, RTX_4090])
def test_a_burst_of_long_prompts_waits_for_those_who_are_playing(machine):
    async def scenario(simulation):
        early = asyncio.create_task(simulation.burst(10))
        while not any(heard.seconds > 0.4 for heard in simulation.heard):
            await asyncio.sleep(0.001)
        return await simulation.burst(400) + await early

    assert Crowd(simulate(scenario, machine, **CLONED)).underruns == 0


@pytest.mark.parametrize("machine", [H100, SLOW_HOST])
def test_a_flood_of_newcomers_does_not_outlast_a_first_chunk_that_has_just_gone(machine):
    async def scenario(simulation):
        early = asyncio.create_task(simulation.burst(10))
        while not any(heard.seconds for heard in simulation.heard):
            await asyncio.sleep(0.001)
        return await simulation.burst(400) + await early

    assert Crowd(simulate(scenario, machine, **FIXED)).underruns == 0


def test_chunks_allow_for_a_slow_host_when_a_whole_crowd_ends_them_together():
    async def scenario(simulation):
        await simulation.arrivals(30, 20)
        return await simulation.burst(640)

    crowd = Crowd(simulate(scenario, Machine(host=3), **FIXED))
    assert len(crowd.served) == 640
    assert crowd.underruns == 0
