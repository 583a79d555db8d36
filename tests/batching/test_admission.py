from evenvox.batching import Capacity, Gate, Load

GPU, CPU, SLOW = Capacity.of(14_000, 0.016), Capacity.of(15, 0.3), Capacity.of(0.4, 10)
NOTHING = Load()


def load(capacity, listeners=0, sentences=0, files=0):
    return Load.of([(capacity, listeners, 5 * sentences, files)])


def refusal(capacity, *, kind="long", own=NOTHING, gate=None, now=0.0, **demand):
    return (gate or Gate()).refusal(kind, capacity, load(capacity, **demand), own, now)


def test_an_idle_server_admits_even_if_it_is_slower_than_real_time():
    assert refusal(SLOW, files=3) is None
    assert refusal(SLOW, sentences=1) == "listeners"


def test_listeners_with_more_to_come_are_admitted_while_all_can_be_kept_playing():
    assert [refusal(CPU, listeners=count) for count in (12, 13)] == [None, "listeners"]


def test_a_short_text_is_limited_only_by_the_queue_and_an_open_one_is_not_presumed_long():
    twice_real_time = Capacity.of(2, 2)
    kinds = ("short", "open", "long")
    assert [refusal(twice_real_time, kind=kind, listeners=1) for kind in kinds] == [None, None, "listeners"]
    assert [refusal(twice_real_time, kind=kind, listeners=3) for kind in kinds] == [None, "listeners", "listeners"]
    assert [refusal(SLOW, kind="short", sentences=count) for count in (3, 4)] == [None, "queue"]


def test_models_share_the_workers():
    both = Load.of([(GPU, 7000, 0, 0), (CPU, 6, 0, 0)])
    assert Gate().refusal("long", GPU, both, NOTHING, 0.0) == "listeners"


def test_a_burst_may_queue_but_once_the_queue_overflows_it_is_kept_short_for_a_while():
    gate = Gate()
    assert refusal(GPU, gate=gate, sentences=800) is None
    assert refusal(GPU, gate=gate, sentences=900) == "queue"
    assert [refusal(GPU, gate=gate, now=0.5, sentences=count) for count in (270, 290)] == [None, "queue"]
    assert refusal(GPU, gate=gate, now=1.6, sentences=800) is None


def test_lulls_bring_the_next_burst_forward():
    gate = Gate()
    assert [refusal(CPU, gate=gate, sentences=count) for count in (13, 5, 0, 0, 0, 0)] == ["queue"] * 2 + [None] * 4
    assert refusal(CPU, gate=gate, now=1.0, sentences=5) is None


def test_listeners_leave_less_room_for_a_queue():
    assert [refusal(CPU, listeners=count, sentences=5) for count in (0, 10)] == [None, "queue"]


def test_one_connection_gets_half_and_its_refusal_costs_the_others_nothing():
    gate = Gate()
    for demand in ({"sentences": 7}, {"listeners": 8}):
        assert refusal(CPU, gate=gate, own=load(CPU, **demand), **demand) == "connection"
        assert refusal(CPU, gate=gate, **demand) is None


def test_whole_files_ignore_listeners_and_have_a_long_queue_of_their_own():
    assert refusal(SLOW, kind="file", listeners=5, sentences=50, files=240) is None
    assert refusal(SLOW, kind="file", files=450) == "files"
