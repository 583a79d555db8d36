import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenvox.batching import Buckets, Queue, Roster, Task, Urgency, next_turn

FIRST, PLAYING, WHOLE = Urgency.FIRST_AUDIO, Urgency.PLAYING, Urgency.WHOLE_FILE
BUCKETS = Buckets((4, 8, 16, 32), (0.001, 0.0014, 0.002, 0.004))
NOW = 100.0

seeded = settings(derandomize=True, deadline=None, database=None)
dues = st.integers(-5, 5).map(lambda ms: NOW + ms / 1000)
tasks = st.lists(
    st.tuples(
        st.integers(1, 32),
        st.sampled_from([FIRST, PLAYING, WHOLE]),
        dues,
        st.booleans(),
    ),
    max_size=60,
)


def place(task):
    return Urgency.UNDERRUN if task.urgency is PLAYING and task.due <= NOW else task.urgency, task.due


def chosen(lines, now, busy=False):
    turn = next_turn(lines, now, busy=busy)
    return turn and turn[0]


def line(kind, *specs, max_jobs=None):
    made = kind(BUCKETS, max_jobs)
    for spec in specs:
        made.add(Task(*spec))
    return made


@pytest.mark.parametrize("kind", [Queue, Roster])
def test_underruns_go_first_then_first_audio_then_the_earliest_deadline_then_whole_files(kind):
    specs = [("file", WHOLE, NOW), ("later", PLAYING, 109), ("soon", PLAYING, 101), ("new", FIRST, 99)]
    specs += [("older", FIRST, 98), ("dry", PLAYING, 100)]
    waiting = line(kind, *((job, 1, urgency, due) for job, urgency, due in specs))
    assert waiting.take(NOW, NOW).jobs == ["dry", "older", "new", "soon", "later", "file"]


def test_an_idle_lane_starts_a_lone_task_at_once_in_the_smallest_bucket():
    queue = line(Queue, ("only", 5, FIRST, NOW))
    assert chosen([line(Queue), queue], NOW) is queue
    assert queue.take(NOW, NOW).bucket == 8
    assert chosen([queue], NOW) is None


def test_only_a_full_batch_or_a_repeating_one_is_queued_behind_a_running_one():
    queue = line(Queue, ("a", 31, PLAYING, 200))
    assert chosen([queue], NOW, busy=True) is None
    queue.add(Task("b", 1, PLAYING, 200))
    assert chosen([queue], NOW, busy=True) is queue
    assert chosen([line(Roster, ("a", 9, PLAYING, 200))], NOW, busy=True)


def test_where_several_voices_wait_the_next_is_queued_behind_the_running_one():
    first, second = (line(Queue, ("a", 1, FIRST, place)) for place in (98, 99))
    assert chosen([second, first], NOW, busy=True) is first
    assert chosen([line(Roster, ("a", 9, PLAYING, 200)), first], NOW, busy=True) is None


@pytest.mark.parametrize(("others", "used"), [(2, 8), (12, 32)])
def test_a_voice_fills_its_batch_once_the_lane_owes_many_voices_a_small_one(others, used):
    lines = [line(Queue, ("playing", 1, PLAYING, 101)) for _ in range(others)]
    lines.append(line(Queue, ("new", 2, FIRST, 99), *[("playing", 6, PLAYING, 101)] * 5))
    best, horizon = next_turn(lines, NOW)
    assert best.take(NOW, horizon).used == used


def test_the_line_with_the_most_urgent_task_gets_the_lane():
    relaxed, new, dry = (line(Queue, ("a", 1, *rank)) for rank in [(PLAYING, 101), (FIRST, 99), (PLAYING, 99.5)])
    assert chosen([relaxed, new], NOW) is new
    assert chosen([relaxed, new, dry], NOW) is dry


def test_a_newcomer_is_prefilled_before_an_earlier_one_has_finished_its_steps():
    prefill, decode = line(Queue, ("second", 4, FIRST, 99)), line(Roster, ("first", 60, FIRST, 98))
    assert chosen([decode, prefill], NOW) is prefill


def test_spare_room_is_filled_with_whatever_fits():
    queue = line(Queue, ("a", 20, PLAYING, 101), ("too big", 20, PLAYING, 102), ("small", 12, WHOLE, NOW))
    assert queue.take(NOW, NOW).jobs == ["a", "small"]
    assert queue.take(NOW, NOW).jobs == ["too big"]


@pytest.mark.parametrize("kind", [Queue, Roster])
def test_work_with_slack_does_not_make_a_newcomers_batch_much_slower(kind):
    waiting = line(kind, *((number, 1, PLAYING, 200 + number) for number in range(10)), ("new", 1, FIRST, NOW))
    for number in range(60):
        waiting.add(Task(f"file {number}", 1, WHOLE, NOW))
    assert waiting.take(NOW, NOW).jobs == ["new", *range(7)]
    assert waiting.take(NOW, NOW).bucket == 32


@pytest.mark.parametrize(("listeners", "rows"), [(10, 8), (13, 14), (20, 21), (60, 32)])
def test_the_larger_the_crowd_the_fewer_of_it_sit_a_newcomers_step_out(listeners, rows):
    roster = line(Roster, *((number, 5, PLAYING, 200) for number in range(listeners)), ("new", 5, FIRST, NOW))
    assert len(roster.take(NOW, NOW).jobs) == rows


def test_streams_about_to_run_dry_are_not_left_out_for_a_newcomer():
    roster = line(Roster, *((number, 5, PLAYING, 99) for number in range(20)), ("new", 5, FIRST, NOW))
    assert len(roster.take(NOW, NOW).jobs) == 21


def test_tasks_join_and_leave_a_roster_at_every_step():
    roster = line(Roster, ("long", 3, PLAYING, 200))
    batches = [roster.take(NOW, NOW)]
    roster.add(Task("short", 1, PLAYING, 201))
    batches += [roster.take(NOW, NOW), roster.take(NOW, NOW)]
    assert [batch.jobs for batch in batches] == [["long"], ["long", "short"], ["long"]]
    assert [batch.leaving for batch in batches] == [[], ["short"], ["long"]]


@pytest.mark.parametrize("kind", [Queue, Roster])
def test_batching_can_be_turned_off(kind):
    assert line(kind, ("a", 1, FIRST, 1), ("b", 1, FIRST, 2), max_jobs=1).take(NOW, NOW).jobs == ["a"]


def test_a_task_that_fits_no_bucket_has_a_batch_to_itself():
    queue = line(Queue, ("huge", 40, FIRST, 1), ("small", 1, FIRST, 2))
    batch = queue.take(NOW, NOW)
    assert (batch.jobs, BUCKETS.cost(batch.bucket)) == (["huge"], 0.005)


@pytest.mark.parametrize("kind", [Queue, Roster])
def test_whole_files_get_a_batch_now_and_then_however_many_newcomers_wait(kind):
    size = {Queue: 32, Roster: 1}[kind]
    waiting = line(kind, *[("file", size, WHOLE, NOW)] * 400, *[("new", size, FIRST, NOW)] * 9000)
    leaders = [waiting.take(NOW + 0.004 * turn, NOW + 0.004 * turn).jobs[0] for turn in range(200)]
    assert leaders.count("file") == 6


def test_a_listener_is_urgent_once_the_work_owed_to_all_listeners_would_make_it_late():
    few, many = (line(Queue, ("new", 32, FIRST, 99), *[("playing", 32, PLAYING, 100.014)] * count) for count in (2, 3))
    assert few.take(NOW, next_turn([few], NOW)[1]).jobs == ["new"]
    assert many.take(NOW, next_turn([many], NOW)[1]).jobs == ["playing"]


@seeded
@given(kind=st.sampled_from([Queue, Roster]), specs=tasks)
def test_every_task_gets_exactly_its_work_and_a_withdrawn_one_gets_none(kind, specs):
    waiting = kind(BUCKETS)
    made = [Task(number, size, urgency, due) for number, (size, urgency, due, _) in enumerate(specs)]
    for task in made:
        waiting.add(task)
    for task, (*_, withdrawn) in zip(made, specs, strict=True):
        if withdrawn:
            waiting.remove(task)

    work, left = [0] * len(specs), []
    while waiting.backlog:
        most_urgent = min(place(task) for task in made if task.waiting)
        batch = waiting.take(NOW, NOW)
        head = made[batch.jobs[0]]
        assert place(head) == most_urgent
        assert batch.bucket == min(size for size in BUCKETS.sizes if size >= batch.used)
        left += batch.leaving
        for job in batch.jobs:
            work[job] += 1 if kind is Roster else specs[job][0]
    assert work == [0 if withdrawn else size for size, *_, withdrawn in specs]
    assert sorted(left) == [number for number, amount in enumerate(work) if amount]


def test_a_line_that_is_behind_fills_its_batches_and_is_late_once_past_a_deadline():
    calm, behind = (line(Queue, ("new", 2, FIRST, 99), *[("playing", 6, PLAYING, 101)] * count) for count in (10, 11))
    assert [calm.is_late(102), behind.is_late(100), behind.is_late(102)] == [False, False, True]
    assert [each.take(NOW, NOW).used for each in (calm, behind)] == [8, 32]


def test_where_batches_are_slow_one_grows_only_as_far_as_its_first_listener_can_wait():
    def taken(urgency, due):
        queue = Queue(Buckets(BUCKETS.sizes, (1.0, 1.4, 2.0, 4.0)))
        for number in range(8):
            queue.add(Task(number, 4, urgency, due))
        return len(queue.take(NOW, NOW).jobs)

    assert [taken(FIRST, NOW), taken(PLAYING, NOW), taken(PLAYING, NOW + 3), taken(WHOLE, NOW)] == [2, 2, 4, 8]


def test_a_long_batch_waits_for_a_listener_whom_it_would_make_late():
    slow = Queue(Buckets((8,), (2.0,)))
    slow.add(Task("new", 8, FIRST, NOW))
    hurried, relaxed = (line(Queue, ("playing", 4, PLAYING, NOW + lead)) for lead in (1, 3))
    assert (chosen([slow, hurried], NOW), chosen([slow, relaxed], NOW)) == (hurried, slow)
