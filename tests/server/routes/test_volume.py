import numpy as np
import pytest

from evenvox.engine.frontend.limiting import CEILING
from support.served import post_speech

TEXT = "Turn it up."


def samples(pcm):
    return np.frombuffer(pcm, np.int16).astype(float)


def test_every_protocol_scales_the_same_audio(server, client, socket):
    same = {"seed": 42, "sample_rate": 22050}
    raw = {"container": "raw", "sample_rate": 22050}
    cartesia = {"transcript": TEXT, "seed": 42, "output_format": raw, "generation_config": {"volume": 0.1}}
    plain = samples(socket.say(TEXT, **same).pcm)
    for pcm in (
        socket.say(TEXT, volume=0.1, **same).pcm,
        post_speech(server, TEXT, volume=0.1, **same).content,
        post_speech(server, TEXT, volume_multiplier=0.1, **same).content,
        client.post("/tts/bytes", json=cartesia).content,
        client.get("/v1/tts", params={"text": TEXT, "volume_gain": -20}).content[44:],
    ):
        assert abs(samples(pcm) - 0.1 * plain).max() < 2


def test_the_loudest_volume_neither_clips_nor_moves_the_words(socket):
    plain, loud = (socket.say(TEXT, seed=1, timestamps=True, speed=3, volume=volume) for volume in (1, 10))
    assert (loud.words, len(loud.pcm)) == (plain.words, len(plain.pcm))
    assert samples(loud.pcm).std() > 1.5 * samples(plain.pcm).std()
    assert abs(samples(loud.pcm)).max() <= CEILING


@pytest.mark.parametrize("name", ["volume", "volume_multiplier"])
@pytest.mark.parametrize("value", [-1, 11, "2"])
def test_a_bad_volume_is_refused_by_name(server, name, value):
    assert post_speech(server, TEXT, **{name: value}).json()["error"]["param"] == name
