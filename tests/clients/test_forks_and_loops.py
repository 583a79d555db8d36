"""A client that is carried into a forked child or into another event loop."""

import asyncio
import gc
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from evenvox.clients import AsyncClient

# Forks happen in programs of their own: the tests' process has threads, and its children must end as programs do.
PRELUDE = """
import asyncio, os, signal, sys
from evenvox.clients import AsyncClient, Client

URL = sys.argv[1]
TEXT = "Good morning. How are you? " * 3

def in_child(work):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0, "the child failed or hung"
    else:
        signal.alarm(30)
        work()
        os._exit(0)

def words(*chunks):
    return " ".join(word.text for chunk in chunks for word in chunk.words)
"""


def output_of(server, program):
    command = [sys.executable, "-u", "-Wignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(program)]
    finished = subprocess.run([*command, server.url], capture_output=True, text=True, timeout=90)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout.splitlines()


def sockets_to(server):
    port = int(server.url.rpartition(":")[2])
    return {each.laddr for each in psutil.Process().net_connections() if each.raddr and each.raddr.port == port}


def test_parent_and_child_each_get_their_own_speech(server):
    program = """
    def child():
        with client:
            print(words(client.speak("child", timestamps=True)))

    with Client(URL) as client:
        client.speak("before")
        in_child(child)
        print(words(client.speak("parent", timestamps=True)))
    """
    assert output_of(server, program) == ["child", "parent"]


def test_a_stream_raises_in_a_child_and_goes_on_in_its_parent(server):
    program = """
    def child():
        dropped.close()
        try:
            next(read)
        except RuntimeError as error:
            print("process" in str(error))
        client.close()

    with Client(URL) as client:
        read, dropped = streams = [client.stream(TEXT, timestamps=True) for _ in range(2)]
        firsts = [next(stream) for stream in streams]
        in_child(child)
        for first, stream in zip(firsts, streams):
            print(len(words(first, *stream).split()))
    """
    assert output_of(server, program) == ["True", "15", "15"]


def test_a_child_of_a_running_loop_speaks_and_leaves_the_parents_sockets_alone(server):
    program = """
    async def child(client, stream):
        async with client:
            print(words(await client.speak("child", timestamps=True)))
            try:
                await anext(stream)
            except RuntimeError as error:
                print("process" in str(error))

    async def main():
        async with AsyncClient(URL) as client:
            stream = client.stream(TEXT, timestamps=True)
            first = await anext(stream)
            await client.speak("before")
            in_child(lambda: asyncio.run(child(client, stream)))
            print(len(words(first, *[chunk async for chunk in stream]).split()))
            print(words(await client.speak("parent", timestamps=True)))

    asyncio.run(main())
    """
    assert output_of(server, program) == ["child", "True", "15", "parent"]


async def spoken(client, text):
    speech = await asyncio.wait_for(client.speak(text, timestamps=True), 30)
    return " ".join(word.text for word in speech.words)


def test_each_event_loop_in_turn_speaks_and_closes_its_sockets_as_it_ends(server):
    client, before = AsyncClient(server.url), sockets_to(server)
    for text in ("first", "second"):
        assert asyncio.run(spoken(client, text)) == text
        assert sockets_to(server) <= before


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_loops_that_are_closed_by_hand_do_not_pile_up_sockets(server):
    client, before = AsyncClient(server.url), sockets_to(server)
    for _ in range(2):
        loop = asyncio.new_event_loop()
        loop.run_until_complete(spoken(client, "by hand"))
        loop.close()
    assert asyncio.run(spoken(client, "last")) == "last"
    gc.collect()
    assert sockets_to(server) <= before


def test_loops_in_two_threads_share_a_client(server):
    client, both_idle = AsyncClient(server.url), threading.Barrier(2, timeout=30)

    async def speak_thrice(text):
        async with client:
            heard = []
            for _ in range(3):
                heard.append(await spoken(client, text))
                await asyncio.to_thread(both_idle.wait)
            return heard

    with ThreadPoolExecutor(2) as threads:
        heard = list(threads.map(lambda text: asyncio.run(speak_thrice(text)), ["left", "right"]))
    assert heard == [["left"] * 3, ["right"] * 3]


def test_a_stream_raises_in_another_event_loop(server):
    async def read_on(stream):
        await anext(stream)

    async def main():
        async with AsyncClient(server.url) as client:
            await anext(stream := client.stream("One. Two. Three."))
            with pytest.raises(RuntimeError, match="event loop that began it"):
                await asyncio.to_thread(asyncio.run, read_on(stream))
            assert await spoken(client, "still usable") == "still usable"

    asyncio.run(main())
