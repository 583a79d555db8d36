"""LiveKit's OpenAI plug-in, changed only in its URL."""

import asyncio

import pytest
from livekit.agents import APIConnectOptions, APIError
from livekit.plugins import openai


def speak(server, text, **options):
    async def run():
        async with (
            openai.TTS(base_url=f"{server.url}/v1", api_key=server.key, **options) as tts,
            tts.synthesize(text, conn_options=APIConnectOptions(max_retry=0)) as stream,
        ):
            return [event async for event in stream]

    return asyncio.run(run())


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "tts-1"}, *({"response_format": name} for name in ("opus", "aac", "flac", "wav", "pcm"))],
    ids=str,
)
def test_it_hears_all_of_the_speech_in_every_format(server, options):
    events = speak(server, "Hi. [pause:3s] Bye.", **options)
    assert 3.5 < sum(event.frame.duration for event in events) < 5.5
    samples = [sample for event in events for sample in event.frame.data]
    assert max(samples[-24000:]) > 2000
    assert {(event.frame.sample_rate, len(event.request_id)) for event in events} == {(24000, 16)}


@pytest.mark.parametrize("model", ["gpt-4o-mini-tts", "tts-1"])
def test_a_failure_after_the_first_audio_is_raised(server, model):
    with pytest.raises(APIError):
        speak(server, "Yes. No. Maybe. Well. [pause:31s] Never.", model=model)
