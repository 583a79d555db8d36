from unittest.mock import patch

import pytest

from evenvox.server.commands.say.speakers import loaded


@pytest.mark.parametrize(
    ("models", "asked", "compile", "chars", "device"),
    [
        (["piper:en_GB-cori-high"], "auto", None, 1_000, "cpu"),
        (["piper"], "auto", None, 10_000, "auto"),
        (["piper"], "auto", True, 5, "auto"),
        (["piper"], "cuda:1", None, 5, "cuda:1"),
        (["kokoro"], "auto", None, 5, "cpu"),
        (["piper", "kokoro"], "auto", None, 1_000, "auto"),
        (["qwen3-tts"], "auto", None, 5, "auto"),
    ],
)
def test_auto_takes_the_cpu_for_what_it_says_before_a_gpu_has_started(models, asked, compile, chars, device):
    with patch("evenvox.engine.synthesizer.Synthesizer") as made, loaded(models, None, asked, compile, {}, chars):
        assert made.call_args.kwargs["device"] == device
