"""Workers and front ends that die, hang or fail in mid-speech."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosedError

from evenvox.bench.load.launch import launch
from evenvox.bench.soak.leaks import look_for_leaks
from evenvox.bench.soak.unruly import EXPECTED, HABITS
from support.chattts import checkpoint
from support.faults import MARKED_CHATTTS, MARKED_PIPER, Faults, children, suspended, wait_until_whole
from support.served import Socket, health, metric, post_speech, sound_alike, wait_until, wait_until_idle

TEXT = "The ferry leaves at dawn, so bring a warm coat. Yes."
TIMED = {"seed": 1, "timestamps": True, **MARKED_PIPER}


def codes(count):
    return {"min_tokens": count, "max_tokens": count, "seed": 1}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="class")
def pair(faults):
    with launch(["--device=cpu", "--workers=2"], faults.env | {"FAULTS_NO_BACKOFF": "1"}) as running:
        yield running


@pytest.fixture(scope="class")
def expected(pair):
    with Socket(pair) as socket:
        return socket.say(TEXT, **TIMED)


@pytest.fixture(scope="class")
def lone(faults):
    with launch(["--device=cpu", f"--model=chattts:{checkpoint()}"], faults.env) as running:
        yield running


def restarts(server, role="worker"):
    return metric(server, "restarts_total", role=role)


def say_together(server, requests):
    """Whole files that wait behind a suspended worker, so that they share its batches even on a CPU."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(Socket(server)) for _ in requests]
        with suspended(children(server, "worker")):
            for socket, options in zip(sockets, requests, strict=True):
                socket.send("start", text="Hi.", end=True, stream=False, **options)
            heard = [socket.hear(until="started") for socket in sockets]
            time.sleep(0.2)  # ZeroMQ sends from a thread of its own
        return [socket.hear(heard=each) for socket, each in zip(sockets, heard, strict=True)]


def assert_only_the_marked_request_fails(server, faults, place, options, marked):
    (expected,) = say_together(server, [options])
    before = restarts(server), server.log.read_text().count("A batch failed")
    with faults.ordered("fail", place):
        heard = say_together(server, [options] * 4 + [options | marked] + [options] * 3)
    assert heard.pop(4).last["message"] == "synthesis failed with OutOfMemoryError"
    assert all(sound_alike(each.pcm, expected.pcm) for each in heard)
    assert server.log.read_text().count("A batch failed") > before[1] + 1  # so it did share one
    assert restarts(server) == before[0]
    wait_until_idle(server)


class TestTwoPiperWorkers:
    @staticmethod
    def hear_through(fault, server, faults, expected):
        faults.arm(fault)
        with Socket(server) as socket, faults.ordered("impatience"):
            socket.send("start", text=TEXT, end=True, **TIMED)
            heard = socket.hear(until="audio")
            faults.strike()
            socket.hear(heard=heard)
        assert heard.last == expected.last
        assert heard.words == expected.words
        assert sound_alike(heard.pcm, expected.pcm)

    @pytest.mark.parametrize("place", ["launch", "outputs"])
    def test_one_request_that_fails_in_a_batch_does_not_fail_the_others(self, pair, faults, place):
        assert_only_the_marked_request_fails(pair, faults, place, {"seed": 1}, MARKED_PIPER | {"seed": 2})

    def test_a_slow_batch_is_an_underrun_and_not_a_hang(self, pair, faults, expected):
        before, underruns = restarts(pair), metric(pair, "underruns_total")
        workers, queued = children(pair, "worker"), metric(pair, "queue_seconds_count")
        self.hear_through("slow_batch", pair, faults, expected)
        assert (children(pair, "worker"), restarts(pair)) == (workers, before)
        assert metric(pair, "underruns_total") > underruns
        assert metric(pair, "queue_seconds_count") > queued

    @pytest.mark.parametrize(
        ("fault", "cause"),
        [
            ("SIGKILL", "it ended with signal 9"),
            ("SIGSTOP", "it hung"),
            ("cuda_error", "AcceleratorError: CUDA error: an illegal memory access"),
            ("stuck_batch", "the device never finished a batch of stage audio"),
        ],
    )
    def test_a_lost_worker_is_replaced_and_its_stream_goes_on_from_the_right_sample(
        self, pair, faults, expected, fault, cause
    ):
        before = restarts(pair)
        self.hear_through(fault, pair, faults, expected)
        assert health(pair) == "ok"
        wait_until_whole(pair, workers=2, restarts=before + 1)
        assert restarts(pair) == before + 1
        assert cause in re.findall("Replacing .*", pair.log.read_text())[-1]
        wait_until_idle(pair)

    def test_a_front_end_whose_background_task_fails_says_so_and_is_replaced(self, pair, faults):
        (front_end,) = children(pair, "front-end")
        with faults.ordered("break_collector", str(front_end.pid)):
            wait_until(lambda: "Replacing front-end-0" in pair.log.read_text())
        assert re.search(r"A background task failed.*in _collect_garbage", pair.log.read_text(), re.DOTALL)
        assert (health(pair), restarts(pair, "front-end")) == ("ok", 1)

    def test_a_sentence_that_kills_workers_is_resent_only_once(self, pair, faults):
        with faults.ordered("poison"):
            reply = post_speech(pair, "Hi.", stream=False, **MARKED_PIPER)
        assert reply.status_code == 500
        assert reply.json()["error"]["message"] == "two workers were lost while speaking the same sentence"


class TestOneChatTtsWorker:
    @pytest.mark.parametrize("place", ["launch", "outputs"])
    def test_one_sequence_that_fails_in_a_decode_step_does_not_fail_the_others(self, lone, faults, place):
        assert_only_the_marked_request_fails(lone, faults, place, codes(12), MARKED_CHATTTS)
        assert metric(lone, "cache_pages", state="used") == 0

    def test_unruly_callers_leave_no_streams_segments_or_pages(self, lone):
        findings = look_for_leaks(lone, requests=200, in_flight=16, seed=0, options={"max_tokens": 8})
        assert set(HABITS) <= set(findings.outcomes) <= set(EXPECTED)
        assert (findings.left, findings.restarts) == ({"streams": 0, "segments": 0, "KV pages": 0}, 0)

    def test_a_dead_front_end_leaks_nothing_and_its_replacement_serves_those_who_came_meanwhile(self, lone):
        (front_end,), (worker,) = children(lone, "front-end"), children(lone, "worker")
        (loads, *_) = (each for each in Path(f"/proc/{lone.pid}/fd").iterdir() if "memfd:board" in str(each.resolve()))
        steps = metric(lone, "batches_total", stage="decode")
        with Socket(lone) as socket:
            socket.send("start", text="Hi.", end=True, **codes(1000))
            socket.hear(until="audio")
            assert metric(lone, "cache_pages", state="used") > 0
            assert np.fromfile(loads, np.int64).any()
            front_end.kill()
            with pytest.raises(ConnectionClosedError):
                socket.hear()
        assert post_speech(lone, "Hi.", **codes(8)).status_code == 200
        wait_until_idle(lone)
        assert 0 < metric(lone, "batches_total", stage="decode") - steps < 1000
        assert metric(lone, "cache_pages", state="used") == 0
        assert not np.fromfile(loads, np.int64).any()
        assert (restarts(lone, "front-end"), children(lone, "worker")) == (1, [worker])

    def test_with_no_worker_a_whole_file_outlasts_a_crash_loop_and_listeners_get_errors(self, lone, faults):
        expected = post_speech(lone, "Hi.", stream=False, **codes(8)).content
        wait_until_idle(lone)
        faults.arm("SIGKILL")
        with Socket(lone) as in_mid_sentence, Socket(lone) as unheard, ThreadPoolExecutor() as threads:
            with faults.ordered("start", "crash"):
                in_mid_sentence.send("start", text="Hi.", end=True, **codes(1000), **MARKED_CHATTTS)
                in_mid_sentence.hear(until="audio")
                faults.wait_for_victim()
                unheard.send("start", text="Hi.", end=True)
                whole_file = threads.submit(post_speech, lone, "Hi.", stream=False, **codes(8))
                wait_until(lambda: metric(lone, "active_streams") == 3)
                faults.strike()

                assert "lost in mid-sentence" in in_mid_sentence.hear().last["message"]
                assert "no other could speak within" in unheard.hear().last["message"]
                assert health(lone) == "no_worker"
                assert post_speech(lone, "Hi.").status_code == 503
                assert metric(lone, "refusals_total", reason="no_worker") == 1
                wait_until(lambda: "in 1 s" in lone.log.read_text())
                assert metric(lone, "workers_ready") == metric(lone, "cache_pages") == 0
            assert sound_alike(whole_file.result().content, expected)
        delays = re.findall(r"Replacing worker-0 in (\d+) s", lone.log.read_text())
        assert delays == ["0", "1", "2", "4", "8", "16", "30"][: len(delays)]
        assert health(lone) == "ok"
