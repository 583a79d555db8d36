"""The batcher on toy stages, whose lane holds two batches and lands them only when told."""

from collections import Counter

import pytest

from evenvox.batching import Buckets
from evenvox.engine.messages import Audio, Done, Failed, Segment, Timing
from evenvox.engine.runtime import Lane
from evenvox.engine.stage import Stage, Step
from evenvox.engine.worker.batcher import Batcher
from evenvox.engine.worker.retiming import Retiming


class SlowLane(Lane):
    depth = 2
    launched = landed = 0

    def mark(self):
        self.launched += 1
        number = self.launched
        return lambda: self.landed >= number

    def wait(self):
        self.landed = self.launched


class Toy(Stage):
    """Both the stage and the model. A segment's one token is the size of its one step."""

    name, sample_rate, now = "toy", 1, 0.0
    buckets = Buckets((8,), (0.001,))

    def __init__(self, repeats):
        self.repeats, self.lane, self.stages = repeats, SlowLane(), [self]
        self.batches, self.closed, self.events, self.ending = [], [], [], set()
        self.bad_launch, self.bad_outputs, self.taken = set(), set(), Counter()
        self.batcher = Batcher({"toy": self}, lambda *event: self.events.append(event), clock=lambda: self.now)

    def example(self, size):
        return []

    def launch(self, inputs, bucket):
        if self.bad_launch.intersection(inputs):
            raise RuntimeError("with the user's text in it")
        self.batches.append(inputs)
        ended = [row for row, key in enumerate(inputs) if key in self.ending]

        def outputs():
            if self.bad_outputs.intersection(inputs):
                raise RuntimeError("with the user's text in it")
            self.taken.update(inputs)
            return ended if self.repeats else inputs

        return outputs

    def speak(self, segment):
        try:
            output = yield Step(self, segment.id, segment.tokens[0])
            while self.repeats and segment.id not in self.ending and self.taken[segment.id] < segment.tokens[0]:
                yield Step(self, segment.id, segment.tokens[0] - self.taken[segment.id])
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


@pytest.mark.parametrize("place", ["bad_launch", "bad_outputs"])
@pytest.mark.parametrize("repeats", [False, True])
def test_a_failed_batch_fails_only_the_segments_that_cause_it(repeats, place):
    toy = Toy(repeats)
    for key in range(7):
        toy.submit(key, 3 if repeats else 1)
    getattr(toy, place).update({2, 5})
    toy.batcher.launch()
    toy.batcher.launch()
    toy.batcher.cancel(6)
    assert not toy.closed  # part of the batch may be on the device
    toy.land()
    for _ in range(3):
        toy.batcher.launch()
        toy.land()
    failure = Failed("synthesis failed with RuntimeError")
    ends = sorted((key, event) for key, event in toy.events if not isinstance(event, Timing))
    assert ends == list(enumerate([Done(), Done(), failure, Done(), Done(), failure]))
    assert {toy.taken[key] for key in (0, 1, 3, 4)} == {3 if repeats else 1}
    assert (len(toy.batcher), toy.batcher.running()) == (0, set())


def test_an_error_from_the_lane_is_left_to_end_the_worker_and_fails_no_segment():
    toy = Toy(repeats=False)
    toy.submit(1, 1)
    toy.bad_launch, toy.lane.wait = {1}, lambda: 1 / 0
    toy.batcher.launch()
    with pytest.raises(ZeroDivisionError):
        toy.land()
    assert not toy.events


@pytest.mark.parametrize(("heard", "sent"), [(0, [b"aabb", b"ccdd"]), (1, [b"bb", b"ccdd"]), (2, [b"ccdd"]), (4, [])])
def test_a_resent_segment_sends_only_what_was_not_heard(heard, sent):
    toy = Toy(repeats=False)
    toy.speak = lambda _: (Audio(pcm) for pcm in (b"aabb", b"ccdd"))
    toy.batcher.submit(1, Segment(1, "toy", [], heard_samples=heard))
    assert [event for _, event in toy.events] == [*map(Audio, sent), Done()]


def test_a_step_that_cannot_be_queued_fails_only_its_segment():
    toy = Toy(repeats=False)
    toy.submit(1, 0)
    toy.submit(2, 8)
    assert [(key, type(event)) for key, event in toy.events] == [(1, Failed)]
    assert (toy.closed, len(toy.batcher)) == ([1], 1)


def test_deadlines_allow_for_steps_that_have_become_slower_than_they_were_measured():
    toy = Toy(repeats=True)
    toy.submit(1, 999)
    assert Step(toy, None, 10).seconds == 0.01
    toy.batcher.launch()
    for _ in range(100):
        toy.batcher.launch()
        toy.now += 3
        toy.land()
    assert Step(toy, None, 10).seconds == pytest.approx(30, rel=0.01)


@pytest.mark.parametrize(("overhead", "largest"), [(0, 4), (20, 16)])
def test_a_stage_whose_time_is_mostly_overhead_keeps_its_large_buckets(overhead, largest):
    toy = Toy(repeats=False)
    toy.sizes, toy._time = (1, 2, 4, 8, 16), lambda _, size: (overhead + size) / 1000
    assert toy.measure(max_seconds=0.004, at_least=1).largest == largest


def test_a_stage_that_was_timed_on_a_busy_device_gets_its_large_batches_back_while_idle():
    toy = Toy(repeats=False)
    toy.sizes, toy._time = (1, 2, 4, 8, 16), lambda _, size: slowdown * size / 4000
    slowdown = 4
    toy.buckets = toy.measure(max_seconds=0.004, at_least=1)
    toy.batcher.adopt_buckets()
    retiming, largest = Retiming(toy.batcher.models, now=0), []
    for now, slowdown in ((5, 1), (11, 8), (20, 1), (40, 1), (100, 8)):  # noqa: B007
        while retiming.is_due(now):
            if retiming.advance(now):
                toy.batcher.adopt_buckets()
        largest.append(toy.buckets.largest)
    assert largest == [4, 4, 4, 16, 16]
    for key in range(16):
        toy.submit(key, 1)
    toy.batcher.launch()
    assert toy.batches == [list(range(16))]


@pytest.mark.parametrize("size", [10, 200])
def test_a_models_speed_follows_the_work_that_its_speech_takes(size):
    def speak(_):
        yield Step(toy, None, size)
        yield Audio(bytes(8))  # four seconds

    toy = Toy(repeats=False)
    toy.speak = speak
    for key in range(200):
        toy.submit(key, 0)
        toy.batcher.launch()
        toy.now += size / 8000
        toy.land()
    toy.batcher.pace.update()
    assert toy.batcher.pace.capacities["toy"].speed == pytest.approx(4 / (size / 8000), rel=0.03)


def test_a_long_step_of_few_rows_is_followed_only_just_in_time_so_that_a_newcomer_can_join():
    toy = Toy(repeats=True)
    toy.buckets = Buckets((8,), (0.005,))
    toy.batcher.adopt_buckets()
    toy.submit(1, 9)
    for toy.now in (0, 0.002):
        toy.batcher.launch()
    toy.submit(2, 9)
    toy.now = 0.004
    toy.batcher.launch()
    assert toy.batches == [[1], [1, 2]]


@pytest.mark.parametrize(("voices", "batches"), [(2, [[8], [9]]), (6, [[8, 9]])])
def test_newcomers_gather_into_one_batch_while_many_voices_queue_on_another_lane(voices, batches):
    crowded, toy = Toy(repeats=False), Toy(repeats=False)
    toy.batcher.add("crowded", crowded)
    for key in range(voices):
        toy.batcher.submit(key, Segment(key, "crowded", [1], weights=str(key)))
    for key in (8, 9):
        toy.now += 1
        toy.submit(key, 1)
        toy.batcher.launch()
        toy.land()
    while len(toy.batcher):
        toy.batcher.launch()
        crowded.lane.wait()
        toy.land()
    assert (toy.batches, crowded.batches) == (batches, [[key] for key in range(voices)])


def test_two_crowded_lanes_never_wait_for_each_other():
    """The deadline on the quick lane is imminent only by the slow one's horizon."""
    slow, quick = Toy(repeats=False), Toy(repeats=False)
    slow.buckets = Buckets((8,), (0.5,))
    quick.batcher.add("slow", slow)
    for model in ("slow", "toy"):
        quick.now += 100
        for voice in "abc":
            quick.batcher.submit((model, voice), Segment(0, model, [1], weights=voice))
    quick.batcher.submit("playing", Segment(0, "toy", [1], lead_seconds=0.5))
    quick.batcher.launch()
    assert slow.batches == quick.batches == [[0]]


@pytest.mark.parametrize(
    ("voices", "queue_seconds"), [("a", 0.1), ("a" * 97 + "bcd", 0.1), (range(10), 0.16), (range(100), 0.3)]
)
def test_more_may_be_under_way_where_many_busy_voices_each_need_to_fill_a_batch(voices, queue_seconds):
    def speak(_):
        yield Step(toy, None, 8)
        yield Audio(bytes(8))

    toy = Toy(repeats=False)
    toy.speak, toy.buckets = speak, Buckets((8,), (0.01,))
    for key in range(200):
        toy.batcher.submit(key, Segment(key, "toy", [], weights=str(voices[key % len(voices)])))
        toy.batcher.launch()
        toy.now += 0.01
        toy.land()
    toy.batcher.pace.update()
    assert toy.batcher.pace.capacities["toy"].queue_seconds == pytest.approx(queue_seconds)
