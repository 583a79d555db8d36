"""LiveKit's streaming plug-ins, each with its own default voice, model, format and language."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from livekit.agents import APIConnectOptions, APIError
from livekit.agents.types import USERDATA_TIMED_TRANSCRIPT
from livekit.plugins import cartesia, deepgram, elevenlabs

ONE_TRY = APIConnectOptions(max_retry=0, timeout=60)
PATHS = {cartesia: "", elevenlabs: "/v1", deepgram: "/v1/speak"}


def each(*vendors):
    return pytest.mark.parametrize("vendor", vendors, ids=lambda vendor: vendor.__name__.rpartition(".")[2])


@asynccontextmanager
async def plug_in(vendor, server, **settings):
    async with (
        aiohttp.ClientSession() as session,
        vendor.TTS(api_key=server.key, base_url=server.url + PATHS[vendor], http_session=session, **settings) as tts,
    ):
        yield tts


async def turn(tts, *tokens):
    async with tts.stream(conn_options=ONE_TRY) as stream:
        for token in tokens:
            stream.push_text(token)
        stream.end_input()
        return [audio.frame async for audio in stream]


def seconds_of(frames):
    return sum(frame.duration for frame in frames)


@each(cartesia, elevenlabs)
def test_turns_share_a_socket_and_come_with_their_words(server, vendor):
    tokens = ["It costs $", "4 for the two of them. Is that fine with all of you?"]

    async def converse():
        async with plug_in(vendor, server) as tts:
            return [await turn(tts, *tokens), await turn(tts, "Good.")]

    for frames, text in zip(asyncio.run(converse()), ["".join(tokens), "Good."], strict=True):
        words = [word for frame in frames for word in frame.userdata.get(USERDATA_TIMED_TRANSCRIPT, ())]
        assert "".join(words).strip() == text
        assert 0 < seconds_of(frames) - words[-1].start_time < 1.2


@each(elevenlabs, deepgram)
def test_the_turn_after_an_interrupted_one_has_only_its_own_audio(server, vendor):
    async def converse():
        async with plug_in(vendor, server) as tts:
            async with tts.stream(conn_options=ONE_TRY) as stream:
                stream.push_text("This goes on for a long time. " * 5)
                await anext(stream)
            return await turn(tts, "Come ", "in.")

    assert 0.2 < seconds_of(asyncio.run(converse())) < 2


@each(*PATHS)
def test_synthesize_speaks_over_http(server, vendor):
    async def synthesize():
        async with plug_in(vendor, server) as tts:
            return await tts.synthesize("Hello.", conn_options=ONE_TRY).collect()

    assert 0.2 < asyncio.run(synthesize()).duration < 2


@pytest.mark.parametrize(
    ("vendor", "setting", "said"),
    [(cartesia, "voice", "unknown_voice"), (elevenlabs, "voice_id", "404"), (deepgram, "model", "404")],
)
def test_a_mistyped_voice_fails_the_turn(server, vendor, setting, said):
    async def converse():
        async with plug_in(vendor, server, **{setting: "nobody"}) as tts:
            await turn(tts, "Hello.")

    with pytest.raises(APIError, match=said):
        asyncio.run(converse())
