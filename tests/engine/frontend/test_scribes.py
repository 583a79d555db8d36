"""The processes that phonemize long texts for a front end."""

import asyncio
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from evenvox.engine.frontend import scribes
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.models import DEFAULT_SPEC, open_card, prepare
from evenvox.engine.options import Options
from support.faults import has_ended
from support.served import wait_until

pytestmark = pytest.mark.timeout(120)

PROSE = (Path(__file__).parents[2] / "support" / "prose.txt").read_text("utf-8")
DIALOGUE = PROSE.replace(" and ", " [and](/ˈɔː/) ").replace(" of ", ' <voice name="af_heart">of</voice> ')


def running_scribes(parent=None):
    """The first, and then its forks."""
    children = psutil.Process(parent).children(recursive=True)
    return [child for child in children if not has_ended(child) and "evenvox.engine.frontend.scribe" in child.cmdline()]


async def read(catalog, helpers, options, after_each=lambda: None):
    """Each sentence's pause and phrases, and how many sentences this process phonemized."""
    front_end = SimpleNamespace(catalog=catalog, scribes=helpers, follower=None)
    reading, woken, own, taken = Reading(front_end, options), asyncio.Event(), [], []
    phrases = reading.cast.lead.narrator.phrases
    reading.cast.lead.narrator.phrases = lambda sentence: (own.append(sentence), phrases(sentence))[1]
    reading.text.push(DIALOGUE)
    reading.text.flush()
    while (sentence := reading.take(woken.set)) or reading.has_more:
        if sentence:
            taken.append((sentence[0].pause_seconds, [(phrase.tokens, list(phrase.words)) for phrase in sentence[2]]))
            after_each()
        else:
            woken.clear()
            await woken.wait()
    return taken, len(own)


@pytest.mark.parametrize(("count", "killed"), [(1, 0), (3, 0), (3, 2)])
def test_a_long_text_reads_the_same_alone_with_scribes_and_when_one_is_killed(count, killed, monkeypatch):
    monkeypatch.setattr(scribes, "usable_cores", lambda: count * scribes.CORES_EACH)
    sources = [prepare(DEFAULT_SPEC), prepare("kokoro", seeded=True)]
    catalog = Catalog([open_card(source) for source in sources])
    helpers, nobody = scribes.Scribes(sources), scribes.Scribes(sources)

    async def compare():
        helpers.start()
        while len(helpers.ready) < count:
            await asyncio.sleep(0.05)
        started = running_scribes()
        assert len(started) == count
        scribe = started[killed]
        for model, timed in zip(catalog.cards, (True, False), strict=True):
            options = Options(model=model, stream=False, timestamps=timed, language="en", lexicon={"the": "thy"})
            (expected, total), (found, own) = [await read(catalog, each, options) for each in (nobody, helpers)]
            assert found == expected
            assert own < total / 2
        found, own_after_loss = await read(catalog, helpers, options, lambda: scribe.is_running() and scribe.kill())
        assert found == expected
        assert own_after_loss > own
        return started

    started = asyncio.run(compare())
    wait_until(lambda: all(map(has_ended, started)))


def test_a_killed_program_leaves_no_scribe():
    script = """
import asyncio
from evenvox.engine.frontend import scribes
scribes.usable_cores = lambda: 2 * scribes.CORES_EACH

async def main():
    (helpers := scribes.Scribes([])).start()
    while len(helpers.ready) < 2:
        await asyncio.sleep(0.05)
    input("ready\\n")

asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        first, fork = running_scribes(program.pid)
        program.kill()
    wait_until(lambda: has_ended(first) and has_ended(fork))
