"""The playground in headless Chromium, against the real server except where a fault has to come on cue."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from support.guarded import KEY, serving_examples
from support.served import ENDLESS_TEXT, PATIENCE_SECONDS, http, metric, wait_until, wait_until_idle
from support.voices import JOHN, MEDIUM

OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LONG_TEXT = ENDLESS_TEXT[:4800]
MILLISECONDS = re.compile(r"^[\d.]+ ms$")
FINISHED = {"type": "done", "reason": "finished"}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH; on Debian, `apt-get install chromium`")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def page(browser):
    """A blank page, on which an uncaught exception or a breach of the content policy fails the test."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert faults == []


def visit(page, url):
    page.goto(url)
    expect(page.locator("#state")).to_have_text("Ready")


def speak(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Speak").click()


def script_stream(page, *frames, then_close=False):
    """Answer every `start` with these frames, in the server's place. Returns the sockets, as they are opened."""
    sockets = []

    def accept(socket):
        def answer(_):
            for frame in frames:
                socket.send(frame if isinstance(frame, bytes) else json.dumps(frame))
            if then_close:
                socket.close()

        sockets.append(socket)
        socket.on_message(answer)

    page.route_web_socket("**/v1/stream", accept)
    return sockets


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
    page.get_by_label("Voice").select_option(JOHN)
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
        assert (body["input"], body["voice"], body["speed"]) == (text, MEDIUM, 2)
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


def test_audio_that_comes_late_is_reported_as_an_underrun(server, page):
    sockets = script_stream(page, bytes(2))
    visit(page, server.url)
    speak(page, "Hello")
    expect(page.locator("#progress")).to_have_attribute("value", "1")
    page.get_by_label("Listeners").fill("1")
    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator("#crowd-ran-dry")).to_have_text("0 of 1")

    for socket in sockets:
        socket.send(bytes(2))
    expect(page.locator("#underruns")).to_have_text("1")
    expect(page.locator("#crowd-ran-dry")).to_have_text("1 of 1")


@pytest.mark.parametrize(
    ("ending", "message"),
    [([{"type": "error", "code": "internal", "message": "<b>it broke</b>"}], "<b>it broke</b>"), ([], "was lost")],
    ids=["error", "lost"],
)
def test_a_broken_stream_is_explained_and_cannot_be_downloaded(server, page, ending, message):
    script_stream(page, bytes(2000), *ending, then_close=True)
    visit(page, server.url)
    speak(page, "Hello")
    expect(page.locator("#speech-error")).to_contain_text(message)
    expect(page.locator("#download")).to_be_disabled()
    expect(page.locator("#speak")).to_have_text("Speak")

    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator("#crowd-error")).to_contain_text(message)
    expect(page.locator("#listen")).to_have_text("Start listeners")


def test_the_page_follows_the_server_from_lost_through_warming_up_to_ready(server, page):
    page.route("**/health", lambda route: route.abort())
    page.goto(server.url)
    expect(page.locator("#state")).to_have_text("Disconnected")
    expect(page.locator("#notice")).to_contain_text("not answering")

    page.route("**/health", lambda route: route.fulfill(status=503, json={"status": "warming_up"}))
    expect(page.locator("#state")).to_have_text("Warming up")
    expect(page.locator("#speak")).to_be_disabled()

    page.unroute("**/health")
    expect(page.locator("#speak")).to_be_enabled()
    expect(page.locator("#notice")).to_be_hidden()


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
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_page_asks_for_a_key_only_if_the_server_has_one(server, guarded, page):
    visit(page, server.url)
    expect(page.locator(".latest").first).to_have_text(re.compile(r"\d"))
    expect(page.get_by_label("API key")).to_be_hidden()

    visit(page, guarded.url)
    page.get_by_label("API key").fill("wrong")
    speak(page, "Hello.")
    expect(page.locator("#key-error")).to_contain_text("does not accept")
    expect(page.locator("#speech-error")).to_contain_text("API key")

    page.get_by_label("API key").fill(KEY)
    speak(page, "Hello.")
    expect(page.locator("#download")).to_be_enabled()
    expect(page.locator("#key-error")).to_be_hidden()
    expect(page.locator("#code")).to_contain_text("$EVENVOX_API_KEY")
    assert KEY not in page.content()


def speak_in_example(page, origin, server, key=""):
    page.goto(f"{origin}/browser.html")
    page.get_by_label("Server").fill(f"{server.url.replace('http', 'ws')}/v1/stream")
    page.get_by_label("API key").fill(key)
    speak(page, "Hello.")


def test_the_browser_example_speaks_from_an_allowed_origin(guarded, page):
    speak_in_example(page, guarded.origin, guarded, KEY)
    expect(page.locator("output")).to_have_text(re.compile(r"Received (?!0\.0)[\d.]+ s of audio"))


def test_a_page_from_another_origin_can_use_no_socket_post_or_audio_element(server, page):
    refused = metric(server, "refusals_total", reason="origin")
    with serving_examples() as origin:
        speak_in_example(page, origin, server)
    expect(page.locator("output")).to_contain_text(f"--allow-origin {origin}")
    page.evaluate(
        """async (url) => {
            await fetch(`${url}/v1/audio/speech`, { method: "POST", mode: "no-cors", body: '{"input": "Hi."}' });
            document.head.append(Object.assign(document.createElement("meta"), { name: "referrer", content: "never" }));
            new Audio(`${url}/v1/tts?text=Hi`).load();
        }""",
        server.url,
    )
    wait_until(lambda: metric(server, "refusals_total", reason="origin") >= refused + 3)
