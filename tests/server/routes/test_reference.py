"""`/docs` against what the server really does."""

import html
import os
import re
import shutil
import subprocess

import pytest

from support.served import PATIENCE_SECONDS, events_of


def test_the_page_shows_every_route_and_loads_nothing(client):
    page = client.get("/docs").text
    assert all(f" {path}</h2>" in page for path in client.get("/openapi.json").json()["paths"])
    assert "<td>response_format</td>" in page
    assert "<td>/v1/stream</td>" in page
    assert not any(mark in page for mark in ("<script", "<link", "src=", "url("))


def test_the_page_describes_each_event_that_is_sent_with_its_fields(client):
    described = dict(re.findall(r"<td>(speech\.audio\.\w+)</td>(.*?)</tr>", client.get("/docs").text))
    reply = client.post("/v1/audio/speech", json={"input": "Hi.", "stream_format": "sse", "timestamps": True})
    events = {event.pop("type"): event for event in events_of(reply)}
    assert described.keys() == events.keys() | {"speech.audio.error"}
    assert all(f"<code>{field}</code>" in described[kind] for kind, event in events.items() for field in event)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_every_example_works_as_it_stands(server, client, tmp_path):
    examples = [html.unescape(each) for each in re.findall("<pre>(.*?)</pre>", client.get("/docs").text, re.DOTALL)]
    assert any("/v1/audio/speech" in example for example in examples)
    for example in examples:
        assert re.match(f"curl '?{server.url}/", example)
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        subprocess.run(
            ["sh", "-c", f"{example} --fail --silent >/dev/null"],
            cwd=tmp_path,
            env=environment,
            timeout=PATIENCE_SECONDS,
            check=True,
        )
