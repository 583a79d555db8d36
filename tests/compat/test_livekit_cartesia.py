"""LiveKit's Cartesia plug-in, with its own default voice, model and language."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from livekit.agents import APIConnectOptions, APIError
from livekit.agents.types import USERDATA_TIMED_TRANSCRIPT
from livekit.plugins import cartesia

ONE_TRY = APIConnectOptions(max_retry=0, timeout=60)


@asynccontextmanager
async def plug_in(server, **settings):
    async with (
        aiohttp.ClientSession() as session,
        cartesia.TTS(api_key="unused", base_url=server.url, http_session=session, **settings) as tts,
    ):
        yield tts


async def turn(tts, *tokens):
    async with tts.stream(conn_options=ONE_TRY) as stream:
        for token in tokens:
            stream.push_text(token)
        stream.end_input()
        return [audio.frame async for audio in stream]


def test_turns_share_a_socket_and_come_with_their_words(server):
    async def converse():
        async with plug_in(server) as tts:
            return [await turn(tts, "It costs $", "4. Is that fine?"), await turn(tts, "Good.")]

    for frames, text in zip(asyncio.run(converse()), ["It costs $4. Is that fine?", "Good."], strict=True):
        words = [word for frame in frames for word in frame.userdata.get(USERDATA_TIMED_TRANSCRIPT, ())]
        assert "".join(words).strip() == text
        assert sum(frame.duration for frame in frames) > words[-1].start_time


def test_synthesize_speaks_over_http(server):
    async def synthesize():
        async with plug_in(server) as tts:
            return await tts.synthesize("Hello.", conn_options=ONE_TRY).collect()

    assert 0.2 < asyncio.run(synthesize()).duration < 2


def test_a_mistyped_voice_fails_the_turn(server):
    async def converse():
        async with plug_in(server, voice="nobody") as tts:
            await turn(tts, "Hello.")

    with pytest.raises(APIError, match="unknown_voice"):
        asyncio.run(converse())
