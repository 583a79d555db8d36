from evenvox.batching import Buckets, Ramp
from support.batches import spoken
from support.signals import snr_db
from support.voices import MEDIUM, SENTENCES, load, segment


def test_a_window_may_span_more_tokens_than_it_has_frames():
    model = load(MEDIUM, length_scale=0.01)  # a frame for each token, so four tokens to a frame at speed 4
    model.audio.buckets = Buckets(model.audio.sizes, (0.0,) * len(model.audio.sizes))
    request = segment(MEDIUM, SENTENCES[4], speed=4, lead_seconds=None)
    request.tokens = (request.tokens * 600)[:600]
    model.ramp = lambda: Ramp(first=150, growth=1, limit=150)
    whole = spoken(model, request)
    model.ramp = lambda: Ramp(first=30, growth=1, limit=30)
    assert snr_db(whole, spoken(model, request)) >= 60
