"""Pipecat's Cartesia services, in a pipeline, as a language model would feed them."""

import asyncio

import pytest
from pipecat.frames.frames import (
    ErrorFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TTSAudioRawFrame,
    TTSTextFrame,
)
from pipecat.services.cartesia.tts import CartesiaHttpTTSService, CartesiaTTSService
from pipecat.services.tts_service import TextAggregationMode
from pipecat.tests.utils import run_test

SETTINGS = CartesiaTTSService.Settings(voice="71a7ad14-091c-4e8e-a314-022ece01c121")
PATIENT = {"stop_frame_timeout_s": 60}  # by default it drops a turn after 3 s without audio


def speak(service, *tokens):
    """The seconds of audio that leave the pipeline, and the text that it counts as spoken."""
    turn = [LLMFullResponseStartFrame(), *map(LLMTextFrame, tokens), LLMFullResponseEndFrame()]
    down, up = asyncio.run(run_test(service, frames_to_send=turn, start_timeout=60))
    assert not [frame for frame in (*down, *up) if isinstance(frame, ErrorFrame)]
    seconds = sum(frame.num_frames / frame.sample_rate for frame in down if isinstance(frame, TTSAudioRawFrame))
    return seconds, [frame.text for frame in down if isinstance(frame, TTSTextFrame)]


@pytest.mark.parametrize("mode", [TextAggregationMode.SENTENCE, TextAggregationMode.TOKEN])
def test_a_turn_is_spoken_over_the_socket_word_by_word(server, mode):
    url = f"{server.ws_url}/tts/websocket"
    service = CartesiaTTSService(api_key="unused", url=url, settings=SETTINGS, text_aggregation_mode=mode, **PATIENT)
    seconds, words = speak(service, "Good", " morn", "ing.", " Come", " in.")
    assert words == ["Good", "morning.", "Come", "in."]
    assert 0.8 < seconds < 4


def test_a_turn_is_spoken_over_http(server):
    service = CartesiaHttpTTSService(api_key="unused", base_url=server.url, settings=SETTINGS, **PATIENT)
    seconds, texts = speak(service, "Come", " in.")
    assert texts == ["Come in."]
    assert 0.2 < seconds < 2
