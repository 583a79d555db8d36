"""The playground in headless Chromium, against the real server except where a fault has to come on cue."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile
from playwright.sync_api import expect

from support.browser import FINISHED, MILLISECONDS, choose_voice, script_stream, sent_frames, speak, visit, voice_field
from support.served import ENDLESS_TEXT, PATIENCE_SECONDS, http, metric, wait_until, wait_until_idle
from support.voices import JOHN, MEDIUM

LONG_TEXT = ENDLESS_TEXT[:4800]


def test_only_the_playgrounds_files_are_served_and_they_may_load_nothing_foreign(server):
    with http(server) as client:
        assert client.get("/").headers["content-security-policy"].startswith("default-src 'self';")
        assert client.get("/playground/main.js").headers["content-type"].startswith("text/javascript")
        assert client.get("/playground/app.py").status_code == 404


def test_words_light_up_in_order_and_the_download_is_all_the_audio(server, page):
    sent, received = [], []

    def record(socket):
        socket.on("framesent", lambda frame: sent.append(json.loads(frame)))
        socket.on("framereceived", lambda frame: received.append(frame))

    page.on("websocket", record)
    visit(page, server.url)
    page.evaluate("""() => {
        window.lit = [];
        const record = (changes) => lit.push(...changes.filter((c) => !c.oldValue).map((c) => c.target.textContent));
        const watched = { subtree: true, attributeFilter: ["aria-current"], attributeOldValue: true };
        new MutationObserver(record).observe(document.body, watched);
    }""")
    choose_voice(page, "john")
    page.get_by_label("Speed").fill("1.5")
    speak(page, "It costs **$4** now.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download WAV").click()
    expect(page.locator("#speak")).to_have_text("Speak")

    assert [(start["voice"], start["speed"]) for start in sent] == [(JOHN, 1.5)]
    assert page.evaluate("lit") == ["It", "costs", "$4", "now."]
    expect(page.locator("#transcript")).to_have_text("It costs $4 now.")
    expect(page.locator("#first-audio")).to_have_text(MILLISECONDS)
    samples, rate = soundfile.read(download.value.path(), dtype="int16")
    assert rate == 22_050
    assert samples.tobytes() == b"".join(frame for frame in received if isinstance(frame, bytes))


def test_chunks_are_played_end_to_end_without_a_sample_lost_or_added(server, page):
    visit(page, server.url)
    played = page.evaluate("""async () => {
        const { Player } = await import("./playground/player.js");
        const context = new OfflineAudioContext(1, 22050, 22050);
        const player = new Player(context);
        let sample = 0;
        for (const length of [1, 777, 4099, 128, 2995]) player.add(Int16Array.from({ length }, () => ++sample));
        return Array.from((await context.startRendering()).getChannelData(0), (value) => Math.round(32768 * value));
    }""")
    start = played.index(1)
    assert played[start : start + 8001] == [*range(1, 8001), 0]


def test_the_keyboard_speaks_and_stops_and_stopping_frees_the_server(server, page):
    visit(page, server.url)
    page.keyboard.press("Tab")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(LONG_TEXT)
    cancelled = metric(server, "utterances_total", outcome="cancelled")
    page.keyboard.press("Control+Enter")
    expect(page.locator("[aria-current]")).to_be_visible()
    page.keyboard.press("Escape")

    expect(page.locator("#speak")).to_have_text("Speak")
    expect(page.locator("[aria-current]")).to_have_count(0)
    expect(page.locator("#download")).to_be_disabled()
    expect(page.locator("#speech-error")).to_be_hidden()
    wait_until(lambda: metric(server, "utterances_total", outcome="cancelled") > cancelled)


@pytest.mark.parametrize(("language", "interpreter"), [("curl", "sh"), ("Python", sys.executable)], ids=["curl", "py"])
def test_copied_code_runs_and_sends_exactly_the_text(server, page, tmp_path, language, interpreter):
    if language == "curl" and not shutil.which("curl"):
        pytest.skip("curl is not on PATH")
    text = 'It\'s "$HOME" `x` \\n\n\té😀!'
    visit(page, server.url)
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_label("Speed").fill("2")
    page.locator("summary").click()
    page.get_by_label("normalize").select_option("false")
    page.get_by_role("radio", name=language).check()
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    code = page.evaluate("navigator.clipboard.readText()")

    def run(source):
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        command = [interpreter, "-c", source]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=PATIENCE_SECONDS).decode()

    if language == "curl":
        run(code)
        body = json.loads(run(f'curl() {{ for last; do :; done; printf %s "$last"; }}\n{code}'))
        assert (body["input"], body["voice"], body["speed"], body["normalize"]) == (text, MEDIUM, 2, False)
    else:
        assert run(f"{code}\nprint(text, end='')") == text
    assert soundfile.info(tmp_path / "speech.wav").duration > 0.3


def test_listeners_show_in_the_charts_and_leave_when_stopped(server, page):
    visit(page, server.url)
    expect(page.locator(".latest").first).to_have_text("0")
    page.get_by_label("Listeners").fill("2")
    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator("#crowd-connected")).to_have_text("2")
    expect(page.locator("#crowd-first-audio")).to_have_text(MILLISECONDS)
    expect(page.locator(".latest")).to_have_text(["2", MILLISECONDS, re.compile(r"^[1-9]\.\d$")])

    page.get_by_role("button", name="Stop listeners").click()
    expect(page.locator("#crowd-connected")).to_have_text("0")
    wait_until_idle(server)


def test_every_request_keeps_a_proxys_path_prefix(server, page):
    prefixed, urls = f"{server.url}/speech/", []

    def strip_prefix(route):
        urls.append(route.request.url)
        route.continue_(url=route.request.url.replace("/speech/", "/", 1))

    page.route("**", strip_prefix)
    sockets = script_stream(page, bytes(2), FINISHED)
    visit(page, prefixed)
    speak(page, "Hello")
    expect(page.locator("#download")).to_be_enabled()

    assert [url for url in urls if not url.startswith(prefixed)] == []
    assert sockets[0].url == f"{prefixed.replace('http', 'ws')}v1/stream"
    expect(page.locator("#code")).to_contain_text(f"{prefixed}v1/audio/speech")


def test_markup_stays_text_and_long_words_fit_a_phone(server, page):
    text = f"<i>{'long' * 100}</i>"
    script_stream(page, {"type": "words", "words": [{"text": text, "start": 0, "end": 1}]})
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, server.url)
    speak(page, text)
    expect(page.locator("#transcript")).to_have_text(text)
    expect(page.locator("#code")).to_contain_text(text)
    expect(page.locator("#reading")).to_contain_text("longlong")
    page.locator("summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_double_click_speaks_and_the_request_is_kept_over_a_visit_to_the_reference(server, page):
    sent = sent_frames(page)
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, server.url)
    choose_voice(page, "john")
    page.get_by_label("Text", exact=True).fill("Hi.")
    page.get_by_role("link", name="API reference").click()
    expect(page.locator("h1")).to_have_text("Evenvox API reference")
    assert page.evaluate("[...document.querySelectorAll('*')].every((each) => each.scrollWidth <= 320)")

    page.get_by_role("link", name="playground").click()
    expect(voice_field(page)).to_have_value(re.compile("john", re.IGNORECASE))
    page.get_by_role("button", name="Speak").dblclick()
    expect(page.locator("#download")).to_be_enabled()
    assert [(start["voice"], start["text"]) for start in sent] == [(JOHN, "Hi.")]


def test_the_reading_follows_the_text_and_the_options(server, page):
    visit(page, server.url)
    page.get_by_label("Text", exact=True).fill("It costs $4. Pay now.")
    expect(page.locator("#reading li")).to_have_text(["It costs four dollars.", "Pay now."])
    page.locator("summary").click()
    page.get_by_label("normalize").select_option("false")
    expect(page.locator("#reading li")).to_have_text(["It costs $4.", "Pay now."])
    page.get_by_label("Text", exact=True).fill("Big ships")
    page.get_by_role("radio", name="Phonemes").check()
    expect(page.locator("#reading dt")).to_have_text(["Big", "ships"])
    expect(page.locator("#reading dd")).to_have_text([re.compile("^b"), re.compile("^ʃ")])
    page.get_by_label("Text", exact=True).fill(" ")
    expect(page.locator("#reading")).to_have_text("Type something to say.")
