"""Pipecat's services, in a pipeline, as a language model would feed them."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from pipecat.frames.frames import (
    BotStoppedSpeakingFrame,
    EndFrame,
    InterruptionFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TTSAudioRawFrame,
    TTSStoppedFrame,
    TTSTextFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.services.cartesia.tts import CartesiaHttpTTSService, CartesiaTTSService
from pipecat.services.deepgram.tts import DeepgramHttpTTSService, DeepgramTTSService
from pipecat.services.elevenlabs.tts import ElevenLabsHttpTTSService, ElevenLabsTTSService
from pipecat.services.tts_service import TextAggregationMode
from pipecat.workers.runner import WorkerRunner

VOICES = {
    "cartesia": "71a7ad14-091c-4e8e-a314-022ece01c121",
    "elevenlabs": "21m00Tcm4TlvDq8ikWAM",
    "deepgram": "aura-2-helena-en",
}
PATIENT = {"stop_frame_timeout_s": 60}  # by default it drops a turn after 3 s without audio


def over_socket(vendor, server, voice=None, **more):
    kind, address = {
        "cartesia": (CartesiaTTSService, {"url": f"{server.ws_url}/tts/websocket"}),
        "elevenlabs": (ElevenLabsTTSService, {"url": server.ws_url}),
        "deepgram": (DeepgramTTSService, {"base_url": server.ws_url}),
    }[vendor]
    return kind(api_key=server.key, settings=kind.Settings(voice=voice or VOICES[vendor]), **address, **PATIENT, **more)


def over_http(vendor, server, session):
    kinds = {
        "cartesia": CartesiaHttpTTSService,
        "elevenlabs": ElevenLabsHttpTTSService,
        "deepgram": DeepgramHttpTTSService,
    }
    settings = kinds[vendor].Settings(voice=VOICES[vendor])
    return kinds[vendor](api_key=server.key, base_url=server.url, aiohttp_session=session, settings=settings, **PATIENT)


def turn(*tokens):
    return [LLMFullResponseStartFrame(), *map(LLMTextFrame, tokens), LLMFullResponseEndFrame()]


class Speaker(FrameProcessor):
    """Stands where the output transport would, and plays everything at once."""

    def __init__(self):
        super().__init__()
        self.frames = []

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        self.frames.append(frame)
        await self.push_frame(frame, direction)
        if isinstance(frame, TTSStoppedFrame):
            await self.push_frame(BotStoppedSpeakingFrame(), FrameDirection.UPSTREAM)

    async def until(self, kind):
        while not any(isinstance(frame, kind) for frame in self.frames):
            await asyncio.sleep(0.01)


@asynccontextmanager
async def running(service):
    speaker, runner = Speaker(), WorkerRunner(handle_sigint=False)
    worker = PipelineWorker(Pipeline([service, speaker]), cancel_on_idle_timeout=False, enable_rtvi=False)
    await runner.add_workers(worker)
    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        tasks.create_task(runner.run())
        yield worker, speaker
        await worker.queue_frame(EndFrame())


async def run(service, frames):
    errors = []
    service.add_event_handler("on_error", lambda _, frame: errors.append(frame))
    async with running(service) as (worker, speaker):
        await worker.queue_frames(frames)
        await speaker.until(LLMFullResponseEndFrame)
    assert not errors
    return speaker.frames


def seconds_of(frames):
    return sum(frame.num_frames / frame.sample_rate for frame in frames if isinstance(frame, TTSAudioRawFrame))


def texts_of(frames):
    """What the pipeline counts as spoken."""
    return [frame for frame in frames if isinstance(frame, TTSTextFrame)]


def assert_words_keep_time(frames, expected):
    words = texts_of(frames)
    assert [word.text for word in words] == expected
    assert 0 < seconds_of(frames) - (words[-1].pts - words[0].pts) / 1e9 < 1


@pytest.mark.parametrize("mode", [TextAggregationMode.SENTENCE, TextAggregationMode.TOKEN])
@pytest.mark.parametrize("vendor", ["cartesia", "elevenlabs"])
def test_a_turn_is_spoken_over_the_socket_word_by_word(server, vendor, mode):
    service = over_socket(vendor, server, text_aggregation_mode=mode)
    frames = asyncio.run(run(service, turn("Good", " morn", "ing.", " Come", " in.", " Sit", " down.")))
    assert_words_keep_time(frames, ["Good", "morning.", "Come", "in.", "Sit", "down."])


@pytest.mark.parametrize("vendor", VOICES)
def test_an_interruption_cancels_its_turn_and_the_next_is_spoken_whole(server, vendor):
    async def converse():
        cancelled = server.utterances("cancelled")
        async with running(over_socket(vendor, server)) as (worker, speaker):
            await worker.queue_frames(turn("This goes on for a long time. " * 100))
            await speaker.until(TTSAudioRawFrame)
            await worker.queue_frame(InterruptionFrame())
            while server.utterances("cancelled") == cancelled:  # while the socket is still open
                await asyncio.sleep(0.05)
            await asyncio.sleep(0.5)  # the user speaks
            speaker.frames.clear()
            await worker.queue_frames(turn("Come", " in."))
            await speaker.until(LLMFullResponseEndFrame)
        return speaker.frames

    frames = asyncio.run(converse())
    assert 0.2 < seconds_of(frames) < 2
    assert " ".join(frame.text for frame in texts_of(frames)).split() == ["Come", "in."]


@pytest.mark.parametrize("vendor", ["elevenlabs", "deepgram"])
def test_a_mistyped_voice_is_reported_on_connecting(server, vendor):
    async def converse():
        errors, service = asyncio.Queue(), over_socket(vendor, server, voice="nobody")
        service.add_event_handler("on_error", lambda _, frame: errors.put_nowait(frame.error))
        async with running(service):
            return await errors.get()

    assert "404" in asyncio.run(converse())


@pytest.mark.parametrize("vendor", VOICES)
def test_a_turn_is_spoken_over_http(server, vendor):
    async def converse():
        async with aiohttp.ClientSession() as session:
            return await run(over_http(vendor, server, session), turn("Come", " in.", " Sit", " down."))

    frames = asyncio.run(converse())
    assert 0.6 < seconds_of(frames) < 4
    if vendor == "elevenlabs":
        assert_words_keep_time(frames, ["Come", "in.", "Sit", "down."])
    else:
        assert [frame.text.strip() for frame in texts_of(frames)] == ["Come in.", "Sit down."]
