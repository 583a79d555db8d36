import numpy as np
import pytest

from evenvox.engine.frontend.trimming import Trimmer


@pytest.mark.parametrize("size", [1, 7, 100, 10_000])
def test_only_the_silence_at_the_end_goes_however_the_audio_is_cut(size):
    pcm = np.repeat(np.int16([5, 900, -5, -32_768, 5]), 200).tobytes()
    trimmer = Trimmer(1000)
    given = b"".join(trimmer.convert(pcm[start : start + 2 * size]) for start in range(0, len(pcm), 2 * size))
    assert given == pcm[: 2 * (800 + 30)]
