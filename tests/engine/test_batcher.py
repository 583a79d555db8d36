"""The batcher on toy stages, whose lane holds two batches and lands them only when told."""

import pytest

from evenvox.batching import Buckets
from evenvox.engine.batcher import Batcher
from evenvox.engine.messages import Done, Failed, Segment, Timing
from evenvox.engine.runtime import Lane, Stage, Step


class SlowLane(Lane):
    depth = 2
    launched = landed = 0

    def mark(self):
        self.launched += 1
        number = self.launched
        return lambda: self.landed >= number


class Toy(Stage):
    """Both the stage and the model. A segment's one token is the size of its one step."""

    name, sample_rate = "toy", 1
    buckets = Buckets((8,), (1.0,))

    def __init__(self, repeats):
        self.repeats, self.lane, self.stages = repeats, SlowLane(), [self]
        self.batches, self.closed, self.events, self.ending, self.broken = [], [], [], set(), False
        self.batcher = Batcher({"toy": self}, lambda key, event: self.events.append((key, event)))

    def example(self, size):
        return []

    def launch(self, inputs, bucket):
        if self.broken:
            raise RuntimeError("with the user's text in it")
        self.batches.append(inputs)
        ended = [row for row, key in enumerate(inputs) if key in self.ending]
        return lambda: ended if self.repeats else inputs

    def speak(self, segment):
        try:
            output = yield Step(self, segment.id, segment.tokens[0])
            yield Timing([output])
        finally:
            self.closed.append(segment.id)

    def submit(self, key, size):
        self.batcher.submit(key, Segment(key, "toy", [size]))

    def land(self):
        self.lane.landed += 1
        self.batcher.collect()


def test_waiting_segments_share_a_batch_and_each_gets_its_own_output():
    toy = Toy(repeats=False)
    toy.submit(1, 3)
    toy.submit(2, 3)
    toy.batcher.launch()
    toy.land()
    assert toy.batches == [[1, 2]]
    assert toy.events == [(1, Timing([1])), (1, Done()), (2, Timing([2])), (2, Done())]


@pytest.mark.parametrize("repeats", [False, True])
def test_a_cancelled_segment_that_waits_is_freed_at_once_and_never_runs(repeats):
    toy = Toy(repeats)
    toy.submit(1, 3)
    toy.batcher.cancel(1)
    toy.batcher.launch()
    assert (toy.closed, toy.batches, toy.events, len(toy.batcher)) == ([1], [], [], 0)


@pytest.mark.parametrize("stop", ["cancel", "end"])
def test_a_sequence_keeps_its_memory_until_its_last_step_has_left_the_device(stop):
    toy = Toy(repeats=True)
    toy.submit(1, 99)
    toy.ending = {1} if stop == "end" else set()
    for _ in range(3):
        toy.batcher.launch()
    assert toy.batches == [[1], [1]]  # the second did not wait for the first
    if stop == "cancel":
        toy.batcher.cancel(1)
    toy.land()
    toy.batcher.launch()
    assert (toy.closed, len(toy.batches)) == ([], 2)
    toy.land()
    assert toy.closed == [1]
    assert ((1, Done()) in toy.events) == (stop == "end")


@pytest.mark.parametrize("repeats", [False, True])
def test_a_failed_batch_fails_each_of_its_segments_once_and_the_next_one_runs(repeats):
    toy = Toy(repeats)
    toy.submit(1, 1)
    toy.submit(2, 5)
    toy.broken = True
    toy.batcher.launch()
    assert not toy.closed  # part of the batch may be on the device
    toy.land()
    assert toy.events == [(key, Failed("synthesis failed with RuntimeError")) for key in (1, 2)]
    assert len(toy.batcher) == 0
    toy.broken = False
    toy.submit(3, 1)
    toy.batcher.launch()
    toy.land()
    assert toy.events[-1] == (3, Done())


def test_a_step_that_fits_no_bucket_fails_only_its_segment():
    toy = Toy(repeats=False)
    toy.submit(1, 9)
    toy.submit(2, 8)
    assert [(key, type(event)) for key, event in toy.events] == [(1, Failed)]
    assert (toy.closed, len(toy.batcher)) == ([1], 1)


def test_deadlines_allow_for_steps_that_have_become_slower_than_they_were_measured(monkeypatch):
    toy, clock = Toy(repeats=True), [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    toy.submit(1, 999)
    assert Step(toy, None, 10).seconds == 10
    toy.batcher.launch()
    for _ in range(100):
        toy.batcher.launch()
        clock[0] += 3
        toy.land()
    assert Step(toy, None, 10).seconds == pytest.approx(30, rel=0.01)


@pytest.mark.parametrize(("overhead", "largest"), [(0, 4), (20, 16)])
def test_a_stage_whose_time_is_mostly_overhead_keeps_its_large_buckets(overhead, largest):
    toy = Toy(repeats=False)
    toy.sizes, toy._time = (1, 2, 4, 8, 16), lambda _, size: (overhead + size) / 1000
    assert toy.measure(max_seconds=0.004, at_least=1).largest == largest
