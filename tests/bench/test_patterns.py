"""The generator's processes against a server whose timing is known."""

import contextlib
import itertools
import json
import random
import threading
import time
from collections import Counter

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from evenvox.bench.load.generator import measure
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.patterns import Arrivals, Burst, Listeners, Saturate
from evenvox.bench.load.target import Target

CHUNK_SECONDS = 0.1


class PacedServer:
    """Answers with two chunks of audio, unless `behaviour` says otherwise. The trial request is always answered."""

    def __init__(self):
        self.url = ""
        self.behaviour = "speak"
        self.delay_seconds = self.gap_seconds = 0.0
        self.requests = []
        self._tried = False

    def handle(self, connection):
        with contextlib.suppress(ConnectionClosed):
            for message in connection:
                if not self._tried:
                    self._tried = True
                    self.speak(connection)
                    continue
                self.requests.append((time.monotonic(), connection.id, json.loads(message)["text"]))
                getattr(self, self.behaviour)(connection)

    def speak(self, connection):
        connection.send(json.dumps({"type": "started", "sample_rate": 1000}))
        for pause_seconds in (self.delay_seconds, self.gap_seconds):
            time.sleep(pause_seconds)
            connection.send(b"\x01\x00" * round(1000 * CHUNK_SECONDS))
        connection.send(json.dumps({"type": "done", "reason": "finished"}))

    def refuse(self, connection):
        connection.send(json.dumps({"type": "error", "code": "overloaded", "message": "Busy"}))

    def stall(self, connection):
        connection.send(json.dumps({"type": "started", "sample_rate": 1000}))
        connection.send(b"\x01\x00" * round(1000 * CHUNK_SECONDS))

    def hang(self, connection):
        pass

    def drop(self, connection):
        connection.close()


@pytest.fixture
def paced():
    paced = PacedServer()
    with serve(paced.handle, "127.0.0.1", 0) as server:
        paced.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield paced


def test_delays_and_underruns_are_seen(paced):
    paced.delay_seconds, paced.gap_seconds = 0.1, 0.6
    [result] = measure(Target(paced.url), [Burst(3, seconds=0)], processes=2)
    assert (result.requests, result.finished, result.underruns, result.generator.processes) == (3, 3, 3, 2)
    assert result.first_audio_ms.p50 >= 100
    assert result.last_byte_ms.p50 >= 700
    assert result.audio_seconds == pytest.approx(3 * 2 * CHUNK_SECONDS)
    assert result.server is None


def test_no_sentence_repeats_across_processes_rounds_or_levels(paced):
    patterns = [Burst(5, seconds=0.3), Saturate(3, seconds=0.2), Saturate(1, seconds=0.2)]
    results = list(measure(Target(paced.url), patterns, processes=2))
    texts = [text for _, _, text in paced.requests]
    assert len(set(texts)) == len(texts) == sum(result.finished for result in results)


def test_a_listener_plays_each_sentence_before_asking_again_and_stays_for_the_minimum(paced):
    [result] = measure(Target(paced.url), [Listeners(2, seconds=0.1, ramp_seconds=0.1, min_requests=6)])
    assert result.finished == 6
    sockets = {socket for _, socket, _ in paced.requests}
    assert len(sockets) == 2
    for socket in sockets:
        times = [at for at, sender, _ in paced.requests if sender == socket]
        assert all(later - earlier > 1.9 * CHUNK_SECONDS for earlier, later in itertools.pairwise(times))


def test_arrivals_keep_coming_while_the_server_hangs_and_end_as_errors(paced):
    paced.behaviour = "hang"
    [result] = measure(Target(paced.url, timeout_seconds=1.5), [Arrivals(40, seconds=1.5)], processes=2)
    assert 40 <= result.requests <= 80
    assert (result.finished, result.errors) == (0, {"timeout": result.requests})
    assert result.first_audio_ms is None


def test_refusals_are_timed_are_not_errors_and_make_no_caller_spin(paced):
    paced.behaviour = "refuse"
    for result in measure(Target(paced.url), [Burst(4, seconds=0.2), Saturate(4, seconds=0.2)]):
        assert (result.errors, result.times_real_time) == ({}, 0)
        assert result.refusals == result.requests <= 8
        assert result.refusal_ms.p50 > 0


def test_requests_that_are_cut_off_count_their_audio_so_far(paced):
    paced.behaviour = "stall"
    [result] = measure(Target(paced.url), [Saturate(2, seconds=1, cuts_off=True)])
    assert (result.finished, result.errors, result.audio_seconds) == (0, {}, pytest.approx(2 * CHUNK_SECONDS))


def test_a_failing_server_does_not_prolong_the_run(paced):
    paced.behaviour = "drop"
    [result] = measure(Target(paced.url), [Listeners(1, seconds=0.2, min_requests=200)])
    assert result.errors == {"connection_lost": 1}


def test_listeners_with_texts_of_all_lengths_ask_at_their_steady_rate_from_the_start():
    script, chance, asked = Script(Input.PROSE), random.Random(0), Counter()
    lengths = [len(script.text(number)) for number in range(1500)]
    for moment in Listeners(12_000, 20, ramp_seconds=6).first_waits(script, 12_000, chance):
        while moment < 20:
            asked[int(moment)] += 1
            moment += 6 * chance.choice(lengths) / (sum(lengths) / len(lengths))
    assert list(asked.values()) == pytest.approx([2000] * 20, rel=0.1)
