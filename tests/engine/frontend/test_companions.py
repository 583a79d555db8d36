"""The processes that work for a front end or a `Synthesizer`."""

import asyncio
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from evenvox.engine.frontend import scribes
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.models import DEFAULT_SPEC, open_card, prepare
from evenvox.engine.options import Options
from support.served import wait_until

pytestmark = pytest.mark.timeout(120)

PROSE = (Path(__file__).parents[2] / "support" / "prose.txt").read_text("utf-8")
FAST = 10 * scribes.WORTH_SPEED


def running_scribes():
    return [child for child in psutil.Process().children() if "evenvox.engine.frontend.scribe" in child.cmdline()]


async def read(catalog, options, after_each=lambda: None):
    """Each sentence's pause and phrases, and how many sentences this process phonemized."""
    reading, woken, own, taken = Reading(catalog, options, FAST), asyncio.Event(), [], []
    phrases = reading.narrator.phrases
    reading.narrator.phrases = lambda sentence: (own.append(sentence), phrases(sentence))[1]
    reading.text.push(PROSE)
    reading.text.flush()
    while (sentence := reading.take(woken.set)) or reading.has_more:
        if sentence:
            taken.append((sentence[0], [(phrase.tokens, list(phrase.words)) for phrase in sentence[1]]))
            after_each()
        else:
            woken.clear()
            await woken.wait()
    return taken, len(own)


def test_a_long_text_reads_the_same_alone_with_a_scribe_and_when_that_is_killed(monkeypatch):
    monkeypatch.setattr(scribes, "usable_cores", lambda: scribes.CORES_EACH)
    sources = [prepare(DEFAULT_SPEC), prepare("kokoro", seeded=True)]
    cards = [open_card(source) for source in sources]
    helped, alone = Catalog(cards, sources=sources), Catalog(cards)

    async def compare():
        helped.scribes.start(scribes.WORTH_SPEED - 1)
        await helped.scribes.wait_until_started()
        assert not running_scribes()
        helped.scribes.start(FAST)
        await helped.scribes.wait_until_started()
        (scribe,) = running_scribes()
        for card, timed in zip(cards, (True, False), strict=True):
            options = Options(model=card.id, stream=False, speed=0.5, timestamps=timed, lexicon={"the": "thy"})
            (expected, total), (found, own) = await read(alone, options), await read(helped, options)
            assert found == expected
            assert own < total / 2
        found, own_after_loss = await read(helped, options, lambda: scribe.is_running() and scribe.kill())
        assert found == expected
        assert own_after_loss > own

    asyncio.run(compare())
    assert not running_scribes()


def test_a_killed_program_leaves_no_worker_or_scribe():
    script = """
from evenvox.engine.frontend import scribes
from evenvox.engine import Synthesizer
scribes.WORTH_SPEED, scribes.usable_cores = 0, lambda: scribes.CORES_EACH
print(Synthesizer(device="cpu"), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        children = psutil.Process(program.pid).children()
        assert len(children) == 2
        program.kill()

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, children)))
