from evenvox.batching import Capacity, Demand, Load
from evenvox.batching.admission import Gate, Newcomer

GPU, CPU, SLOW = Capacity.of(14_000, 0.016), Capacity.of(15, 0.3), Capacity.of(0.4, 10)
NOTHING = Load()


def load(capacity, sentences=0, waiting=0, **demand):
    seconds = 5 * sentences
    demand |= {"starting_seconds": seconds, "owed_seconds": seconds, "queued": sentences + waiting}
    return Load.of([(capacity, Demand(**demand))])


def verdict(capacity, *, kind="long", own=NOTHING, gate=None, line_seconds=0.0, now=0.0, **demand):
    return (gate or Gate([0.0])).judge(Newcomer(kind, capacity, load(capacity, **demand), own), line_seconds, now)


def test_an_idle_server_starts_a_request_even_if_it_is_slower_than_real_time():
    assert [verdict(SLOW, files=3), verdict(SLOW, sentences=1)] == ["start", "wait"]


def test_a_listener_waits_for_ordinary_ones_and_is_refused_behind_those_that_last():
    assert [verdict(CPU, listeners=count) for count in (12, 13)] == ["start", "wait"]
    assert [verdict(CPU, listeners=13, lasting=count) for count in (12, 13)] == ["wait", "listeners"]


def test_a_short_text_is_limited_only_by_the_queue_and_an_open_one_is_not_presumed_long():
    def verdicts(listeners):
        kinds, twice_real_time = ("short", "open", "long"), Capacity.of(2, 2)
        return [verdict(twice_real_time, kind=kind, listeners=listeners, lasting=listeners) for kind in kinds]

    assert verdicts(1) == ["start", "start", "listeners"]
    assert verdicts(3) == ["start", "listeners", "listeners"]


def test_models_share_the_workers_but_queue_only_with_their_peers():
    demands = [(GPU, Demand(listeners=7100)), (CPU, Demand(listeners=6, starting_seconds=100))]
    for_fast, for_slow = (Load.of(demands, model) for model in (GPU, Capacity.of(20, 0.3)))
    assert Newcomer("long", GPU, for_fast, NOTHING).obstacle() == "listeners"
    assert [Newcomer("short", GPU, each, NOTHING).obstacle() for each in (for_fast, for_slow)] == [
        None,
        "queue",
    ]


def test_fewer_may_join_a_line_that_has_stood_for_a_while():
    assert [verdict(CPU, sentences=8, waiting=count) for count in (55, 56)] == ["wait", "queue"]
    assert [verdict(CPU, sentences=8, waiting=count, line_seconds=4) for count in (7, 8)] == ["wait", "queue"]


def test_once_the_line_overflows_the_queue_is_kept_short_for_a_while():
    gate = Gate([0.0])
    assert [verdict(GPU, gate=gate, sentences=count) for count in (800, 900)] == ["start", "queue"]
    assert [verdict(GPU, gate=gate, now=0.5, sentences=count) for count in (270, 290)] == ["start", "queue"]
    assert verdict(GPU, gate=gate, now=1.6, sentences=800) == "start"


def test_an_overflow_is_forgotten_after_a_lull_but_not_in_a_chance_moment_of_idleness():
    for idle_at, expected in ((0.1, "queue"), (1.1, "wait")):
        gate = Gate([0.0])
        assert verdict(CPU, gate=gate, sentences=9, waiting=64) == "queue"
        assert verdict(CPU, gate=gate, now=idle_at) == "start"
        assert verdict(CPU, gate=gate, now=idle_at, sentences=9) == expected


def test_listeners_leave_less_room_for_a_queue():
    assert [verdict(CPU, listeners=count, sentences=3) for count in (0, 10)] == ["start", "wait"]


def test_one_connection_gets_half_and_its_refusal_costs_the_others_nothing():
    gate = Gate([0.0])
    for demand in ({"sentences": 3, "waiting": 32}, {"listeners": 8, "lasting": 8}):
        assert verdict(CPU, gate=gate, own=load(CPU, **demand), **demand) == "connection"
        assert verdict(CPU, gate=gate, **demand) == "start"


def test_whole_files_ignore_listeners_and_are_limited_by_their_wait_and_their_memory():
    assert verdict(SLOW, kind="file", listeners=5, sentences=50, file_seconds=1500) == "start"
    assert verdict(SLOW, kind="file", file_seconds=1700) == "files"
    assert [verdict(GPU, kind="file", file_seconds=seconds) for seconds in (19_000, 21_000)] == ["start", "files"]
