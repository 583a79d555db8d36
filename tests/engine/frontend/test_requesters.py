"""How far ahead of its reader an utterance goes, in simulated time."""

import asyncio
from contextlib import aclosing

import pytest

from evenvox.batching.admission import FILE_ROOMS
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from support.simulation import KOKORO_ON_CPU, PIPER_ON_CPU, SMALL_GPU, Costs, Crowd, Simulation, Voice

LARGE_GPU = Costs((4096, 1e-3, 5e-7), (6144, 0.7e-3, 5e-7))


async def stall(utterance, after_seconds):
    """Returns the seconds of audio that are made for it and not taken."""
    chunks = utterance.chunks()
    while utterance.audio_seconds < after_seconds:
        await anext(chunks)
    await asyncio.sleep(1)
    await chunks.aclose()
    events = (event for part in utterance._requester.parts for event in part.events)
    return sum(len(getattr(event, "pcm", b"")) for event in events) / 2 / Voice.sample_rate


def test_a_stalled_listener_holds_two_sentences_and_gives_its_share_back_once_it_would_have_run_dry():
    async def stalling(it):
        with it.open(it.text(50)) as utterance:
            await stall(utterance, after_seconds=1)
            before = it.front_ends[0].load()["listeners"]
            await asyncio.sleep(20)
            return before, it.front_ends[0].load()["listeners"], it.workers[0].segments

    before, after, segments = Simulation({"voice": PIPER_ON_CPU}).run(stalling)
    assert (before > 0.03, after, segments) == (True, 0, 2)


def test_text_behind_a_mark_counts_in_the_load_and_is_spoken_after_it():
    async def marking(it):
        with Utterance(it.front_ends[0], Options()) as utterance:
            utterance.add_text("Hello there")
            utterance.mark()
            utterance.mark()
            utterance.add_text(it.text(50), end=True)
            lasting = it.front_ends[0].ledger.load().lasting
            return lasting, [utterance.audio_seconds async for chunk in utterance.chunks() if chunk.at_mark], utterance

    lasting, marks, utterance = Simulation({"voice": PIPER_ON_CPU}).run(marking)
    assert lasting > 0
    assert marks == [pytest.approx(len("Hello there") / 15, abs=0.1)] * 2
    assert utterance.audio_seconds > 100


def test_stalled_readers_of_whole_files_share_one_budget_and_show_in_the_load():
    async def stalling(it):
        utterances, held = [], []
        for _ in range(10):
            utterances.append(it.open(it.text(1500), stream=False))
            held.append(await stall(utterances[-1], after_seconds=1500))
        front_end = it.front_ends[0]
        load, room_seconds = front_end.ledger.load(), front_end.ledger.capacities[0].room_seconds
        for utterance in utterances:
            utterance.close()
        return held, load, room_seconds

    held, load, room_seconds = Simulation({"voice": LARGE_GPU}, front_ends=2).run(stalling)
    assert held[0] > room_seconds
    assert sum(held) < 1.2 * FILE_ROOMS * room_seconds
    assert load.file_seconds == pytest.approx(sum(held), rel=0.01)


def test_readers_that_never_read_hold_two_sentences_each_until_no_more_are_admitted():
    async def never_reading(it):
        utterances = []
        with pytest.raises(SpeechError, match="whole files"):  # noqa: PT012
            for _ in range(500):
                utterances.append(it.open(it.text(9), stream=False))
                await asyncio.sleep(1)
        for utterance in utterances:
            utterance.close()
        return len(utterances), it.workers[0].segments

    admitted, segments = Simulation({"voice": PIPER_ON_CPU}).run(never_reading)
    assert admitted > 100
    assert segments == 2 * admitted


def test_a_book_fills_a_gpus_batches_beside_readers_that_never_read():
    async def book(it):
        stalled = [it.open(it.text(100), stream=False) for _ in range(10)]
        heard = await it.say(it.text(1500), stream=False)
        for utterance in stalled:
            utterance.close()
        return heard.seconds / heard.last_audio / it.front_ends[0].ledger.capacities[0].speed

    assert Simulation({"voice": SMALL_GPU}).run(book) > 0.85


def test_a_short_file_and_a_listener_do_not_wait_for_a_books_sentences():
    async def beside_a_book(it):
        book = asyncio.create_task(it.say(it.text(60), stream=False))
        await asyncio.sleep(5)
        calls = await it.say("Hello there."), await it.say("Hello there.", stream=False)
        await book
        return calls

    # The book keeps 2 s of work on the worker, in batches of a quarter of a second.
    assert all(heard.last_audio < 1 for heard in Simulation({"voice": PIPER_ON_CPU}).run(beside_a_book))


@pytest.mark.parametrize(("reading_seconds", "is_called"), [(0, False), (0.004, True)])
def test_scribes_are_called_only_if_the_workers_wait_for_the_reading(monkeypatch, reading_seconds, is_called):
    simulation, phrases, calls = Simulation({"voice": SMALL_GPU}), Voice.phrases, []

    def slowly(voice, sentence):
        simulation.clock.now += reading_seconds
        return phrases(voice, sentence)

    monkeypatch.setattr(Voice, "phrases", slowly)
    simulation.front_ends[0].scribes.start = lambda: calls.append(None)
    simulation.run(lambda it: it.say(it.text(800), stream=False))
    assert bool(calls) == is_called


def test_an_error_while_hearing_one_utterances_audio_fails_no_other(monkeypatch):
    async def pair(it):
        with it.open(it.text()) as unlucky:
            monkeypatch.setattr(unlucky._requester, "_note_event", lambda *_: 1 / 0)
            other = await it.say(it.text())
            with pytest.raises(SpeechError, match="ZeroDivisionError"):
                async with aclosing(unlucky.chunks()) as chunks:
                    await anext(chunks)
        return other

    other = Simulation({"voice": SMALL_GPU}).run(pair)
    assert (other.error, other.seconds > 1) == (None, True)


@pytest.mark.parametrize("stream", [True, False])
def test_each_turn_of_a_dialogue_counts_against_its_own_model_and_keeps_its_length_at_another_rate(stream):
    simulation = Simulation({"quick": SMALL_GPU, "slow": KOKORO_ON_CPU})
    simulation.front_ends[0].catalog.cards["slow"].sample_rate //= 2  # so its turns last twice as long
    line = "The ferry leaves at dawn, yes."  # 2 s

    async def dialogue(it):
        owing = set()
        with it.open(f"[voice:slow]{line} [voice:quick]{line} " * 3, stream=stream) as utterance:
            async for chunk in utterance.chunks():
                assert chunk.sample_rate == Voice.sample_rate
                owing.add(tuple(any(ticket.demand) for ticket in utterance._requester._tickets.values()))
        return utterance.audio_seconds, owing

    seconds, owing = simulation.run(dialogue)
    assert seconds == pytest.approx(3 * (4 + 2) + 5 * 0.15, abs=0.1)
    assert owing - {(False, False)} >= ({(True, False), (False, True)} if stream else {(True, True)})
    assert ((True, True) in owing) != stream


def test_a_quick_first_voice_does_not_get_a_slow_one_past_admission():
    async def crowd(it):
        texts = [f"Hello there. [voice:slow] {it.text(40)}" for _ in range(7)]
        together = asyncio.gather(*map(it.say, texts[1:]))
        await asyncio.sleep(10)
        return await it.say(texts[0]), Crowd(await together)

    late, begun = Simulation({"quick": SMALL_GPU, "slow": KOKORO_ON_CPU}).run(crowd)
    assert (late.error.code, late.seconds) == ("overloaded", 0)
    assert len(begun.served) == 6
    ends = sorted(heard.last_audio for heard in begun.served)
    assert ends[0] < 0.5 * ends[-1]  # they took turns


@pytest.mark.parametrize(("stream", "count"), [(True, 100), (False, 400)])
def test_a_dialogue_that_has_begun_is_not_refused_by_its_next_model(stream, count):
    async def overtaken(it):
        with Utterance(it.front_ends[0], Options(stream=stream)) as utterance:
            utterance.add_text("Hello there. ")
            utterance.flush()
            await anext(chunks := utterance.chunks())
            others = asyncio.ensure_future(it.burst(count, 2, voice="slow", stream=stream))
            await asyncio.sleep(0.1)
            utterance.add_text(f"[voice:slow] {it.text()}", end=True)
            return sum([chunk.seconds async for chunk in chunks]), Crowd(await others)

    seconds, others = Simulation({"quick": SMALL_GPU, "slow": KOKORO_ON_CPU}).run(overtaken)
    assert seconds > 2.5
    assert others.refused
