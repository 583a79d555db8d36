import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenvox.batching import Buckets, Playback, Ramp, Relay, ladder
from evenvox.batching.ramp import TURN_STEPS


def test_a_ladder_bounds_the_padding():
    sizes = ladder(128, 8000, per_octave=8)
    assert (sizes[0], sizes[-1]) == (128, 8000)
    assert all(0 < larger - smaller <= max(128, smaller / 8) for smaller, larger in pairwise(sizes))


def test_slow_buckets_are_dropped_unless_the_largest_task_needs_them():
    buckets = Buckets((4, 8, 16, 32), (1, 2, 4, 8))
    assert buckets.within(4, at_least=1).sizes == (4, 8, 16)
    assert buckets.within(0, at_least=5).sizes == (4, 8)


@settings(derandomize=True, deadline=None, database=None)
@given(frames=st.integers(1, 5000), lead=st.sampled_from([0, 7.5, 300, math.inf]), growth=st.floats(0.1, 4))
def test_chunks_cover_every_frame_once_and_stay_under_the_limit(frames, lead, growth):
    chunks = list(Ramp(16, growth, 200).cut(frames, lead))
    assert [frame for start, end in chunks for frame in range(start, end)] == list(range(frames))
    assert max(end - start for start, end in chunks) <= 200


def test_chunks_start_small_and_grow_unless_the_listener_has_a_lead():
    ramp = Ramp(16, 4, 600)
    assert [end - start for start, end in ramp.cut(1200)] == [16, 64, 320, 600, 200]
    assert list(ramp.cut(500, lead=200)) == [(0, 500)]


def test_a_fast_device_cuts_a_sentence_once_and_among_many_voices_or_sentences_not_at_all():
    fast, slow = (Ramp.for_speed(speed, 0.01, 800) for speed in (7000, 100))
    assert list(fast.among(2, 15).cut(600)) == [(0, 19), (19, 600)]
    assert list(fast.among(3, 3).cut(600)) == list(fast.among(1, 16).cut(600)) == [(0, 600)]
    assert list(fast.among(3, 3).cut(2000)) == [(0, 700), (700, 1500), (1500, 2000)]
    assert list(slow.among(3, 3).cut(600)) == [(0, 19), (19, 95), (95, 600)]


def test_a_slow_device_starts_with_a_longer_chunk_and_grows_more_gently():
    fast, slow = (Ramp.for_speed(speed, 0.01, 300) for speed in (5000, 2))
    assert slow.first > fast.first
    assert slow.growth < 1 < fast.growth


@pytest.mark.parametrize("step_seconds", [0.002, 0.012, 0.02, 0.045])
def test_a_relays_chunks_are_made_in_time_and_the_lead_grows(step_seconds):
    relay = Relay(0.08, step_seconds, slowest_seconds=0.015, streams=1)
    lead = first = 0.08 * relay.least(limit=16)
    for _ in range(4):
        size = max(relay.size(lead), relay.least(limit=16))
        needed = (size + TURN_STEPS) * step_seconds
        assert needed < lead
        lead += 0.08 * size - needed
    assert lead > 2 * first


def test_a_listener_who_ran_dry_resumes_from_the_next_delivery():
    playback = Playback()
    playback.deliver(1, now=10)
    playback.deliver(1, now=10.5)
    assert playback.dry_at == 12
    playback.deliver(1, now=20)
    assert playback.dry_at == 21


@pytest.mark.parametrize(("delivered", "margin"), [(0.2, 0.1), (0.5, 0.25), (9, 0.25)])
def test_the_network_margin_grows_to_a_quarter_of_a_second(delivered, margin):
    assert Playback(50, delivered).deadline(work_seconds=1) == pytest.approx(49 - margin)
