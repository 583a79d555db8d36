"""The audio stage on a CPU, where it pays to run the flow to a sentence's end at once.

The flow is a sixth of a frame's cost but most of a window's context. A GPU would save less than the host would spend.
"""

import numpy as np
import torch

from evenvox.engine.models.piper.audio_stage import Aligned, AudioStage, Window
from evenvox.engine.runtime.packing import end_to_end

AHEAD = 8  # times a window's own frames, which makes it at most about twice as slow


class FlowingAhead(AudioStage):
    def window(self, sentence: Aligned, start: int, end: int) -> Window:
        """A sentence's windows must run in order. Its first is left as it is, since a listener may be waiting."""
        window = super().window(sentence, start, end)
        if sentence.latents is not None:
            return window._replace(flowed=window.begun)
        ahead = window._replace(flowed=range(window.flowed.start, self._end_of(sentence)))
        is_quick = len(ahead.flowed) <= AHEAD * (end - start)
        return ahead if start and is_quick and ahead.size <= self.buckets.largest else window

    def _make_latents(self, windows: list[Window], frames: int) -> None:
        places = list(zip(windows, end_to_end(len(window.flowed) for window in windows), strict=True))
        if fresh := tuple(place for window, place in places if window.sentence.latents is None):
            rows = torch.from_numpy(np.r_[fresh])
            self._latents[rows] = torch.cat(self._halves_of(self._table[rows]), 1)
        for (sentence, flowed, _, heard), place in places:
            if sentence.latents is not None:
                self._latents[place] = sentence.latents[flowed.start - self._end_of(sentence) :][: len(flowed)]
            elif heard.start and flowed.stop == self._end_of(sentence):
                sentence.latents = self._latents[place].clone()

    def _end_of(self, sentence: Aligned) -> int:
        return len(sentence.frame_tokens) + self._gap
