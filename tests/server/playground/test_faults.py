"""What the pages say when things go wrong. The server is real, and the browser's network brings the faults on cue."""

import json
import re

from playwright.sync_api import expect

from support.browser import FINISHED, script_stream, speak, visit
from support.guarded import KEY, serving_examples
from support.served import metric, wait_until

SECOND = bytes(2 * 22_050)


def go_away(page):
    page.route("**", lambda route: route.abort())
    expect(page.locator("#state")).to_have_text("Disconnected")


def come_back(page):
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#state")).to_have_text("Ready")


def test_each_status_of_the_server_has_its_own_name_and_only_ready_can_speak(server, page):
    def answer_health(status):
        page.route("**/health", lambda route: route.fulfill(status=503, json={"status": status}))

    answer_health("warming_up")
    visit(page, server.url, "Warming up")
    for status, name in {"no_worker": "Recovering", "draining": "Shutting down"}.items():
        answer_health(status)
        expect(page.locator("#state")).to_have_text(name)
        expect(page.locator("#speak")).to_be_disabled()
    come_back(page)
    expect(page.locator("#speak")).to_be_enabled()
    expect(page.locator("#notice")).to_be_hidden()


def test_a_refused_socket_is_blamed_on_what_http_shows_and_never_on_a_key_that_is_not_wanted(server, page):
    # The server refuses a socket to any other path.
    page.add_init_script("""window.WebSocket = class extends WebSocket {
        constructor(url) { super(`${url}/nothing`); window.isGone = window.willGo; }
    }""")
    visit(page, server.url)
    speak(page, "Hello")
    expect(page.locator("#speech-error")).to_contain_text("refused the WebSocket")

    page.route("**/health", lambda route: route.abort() if page.evaluate("window.isGone") else route.fallback())
    page.evaluate("window.willGo = true")
    speak(page, "Hello")
    expect(page.locator("#speech-error")).to_have_text("The connection to the server was lost.")
    expect(page.get_by_label("API key")).to_be_hidden()
    expect(page.locator("#code")).not_to_contain_text("API_KEY")


def test_nothing_of_a_servers_failure_is_left_once_it_is_back(server, page):
    script_stream(page, bytes(2), then_close=True)
    page.route("**/metrics", lambda route: route.fulfill(body="evenvox_active_streams 33\n"))
    visit(page, server.url)
    expect(page.locator(".latest").first).to_have_text("33")
    speak(page, "Hello")
    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator(".error:visible")).to_have_count(2)

    go_away(page)
    expect(page.locator(".latest").first).to_have_text("\N{EN DASH}")
    come_back(page)
    expect(page.locator(".error:visible")).to_have_count(0)
    expect(page.locator("#crowd-ran-dry")).to_have_text("\N{EN DASH}")
    assert "-33" not in page.locator(".chart path").first.get_attribute("d")


def test_a_stall_is_an_underrun_from_its_start_and_is_counted_once(server, page):
    sockets = script_stream(page, bytes(2))
    visit(page, server.url)
    speak(page, "Hello")
    expect(page.locator("#underruns")).to_have_text("1")
    expect(page.locator("#activity")).to_have_text("Waiting for more audio…")
    assert page.locator("#progress").evaluate("(bar) => bar.value") < 0.1
    page.get_by_label("Listeners").fill("1")
    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator("#crowd-ran-dry")).to_have_text("0 of 1")

    for socket in sockets:
        socket.send(bytes(2))
    sockets[0].send(json.dumps(FINISHED))
    expect(page.locator("#crowd-ran-dry")).to_have_text("1 of 1")
    expect(page.locator("#progress")).to_have_attribute("value", "1")
    expect(page.locator("#underruns")).to_have_text("1")


def test_audio_that_came_before_the_connection_dropped_is_played_to_its_end(server, page):
    words = [{"text": "First", "start": 0, "end": 0.4}, {"text": "last", "start": 0.9, "end": 1}]
    script_stream(page, {"type": "words", "words": words}, SECOND, then_close=True)
    visit(page, server.url)
    speak(page, "First last")
    expect(page.locator("#speech-error")).to_contain_text("was lost")
    expect(page.locator("#speak")).to_have_text("Speak")
    expect(page.locator(".spoken")).to_have_text(["First", "last"])
    expect(page.locator("#underruns")).to_have_text("0")
    expect(page.locator("#download")).to_be_disabled()


def test_the_servers_error_is_shown_as_text(server, page):
    script_stream(page, bytes(2000), {"type": "error", "code": "internal", "message": "<b>it broke</b>"})
    visit(page, server.url)
    speak(page, "Hello")
    expect(page.locator("#speech-error")).to_contain_text("<b>it broke</b>")
    expect(page.locator("#download")).to_be_disabled()
    expect(page.locator("#speak")).to_have_text("Speak")

    page.get_by_role("button", name="Start listeners").click()
    expect(page.locator("#crowd-error")).to_contain_text("<b>it broke</b>")
    expect(page.locator("#listen")).to_have_text("Start listeners")


def test_the_page_says_what_is_wrong_with_a_key_and_keeps_it_to_itself(guarded, page):
    page.route("**/metrics", lambda route: route.fulfill(status=404))  # as a proxy may
    visit(page, guarded.url, "Needs its key")
    for key, problem in {"a@b": "contain “@”", "a b": "contain a space", "wrong": "does not accept"}.items():
        page.get_by_label("API key").fill(key)
        expect(page.locator("#key-error")).to_contain_text(problem)
    speak(page, "Hello.")
    expect(page.locator("#speech-error")).to_contain_text("API key")

    page.get_by_label("API key").fill(f" {KEY} ")
    expect(page.locator(".error:visible")).to_have_count(0)
    speak(page, "Hello.")
    expect(page.locator("#download")).to_be_enabled()
    expect(page.locator("#code")).to_contain_text("$EVENVOX_API_KEY")
    assert KEY not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_refused_key_works_once_the_server_is_restarted_with_it(guarded, page):
    page.route("**/v1/text", lambda route: route.fulfill(status=401))
    visit(page, guarded.url, "Needs its key")
    page.get_by_label("API key").fill(KEY)
    expect(page.locator("#key-error")).to_contain_text("does not accept")
    go_away(page)
    come_back(page)
    expect(page.locator("#key-error")).to_be_hidden()
    expect(page.locator(".latest").first).to_have_text(re.compile(r"\d"))


def speak_in_example(page, origin, server, key=""):
    page.goto(f"{origin}/browser.html")
    page.get_by_label("Server").fill(f"{server.url.replace('http', 'ws')}/v1/stream")
    page.get_by_label("API key").fill(key)
    speak(page, "Hello.")


def test_the_browser_example_speaks_from_an_allowed_origin_and_names_the_cause_of_each_failure(guarded, page):
    def expect_outcome(field, value, outcome):
        page.get_by_label(field).fill(value)
        page.get_by_role("button").click()
        expect(page.locator("output")).to_contain_text(outcome)

    speak_in_example(page, guarded.origin, guarded, KEY)
    expect(page.locator("output")).to_have_text(re.compile(r"Received (?!0\.0)[\d.]+ s of audio"))
    expect_outcome("API key", "", "needs its API key")
    expect_outcome("API key", "wrong", "does not accept this key")
    expect_outcome("API key", "(wrong)", "only letters")
    page.route("**/health", lambda route: route.abort())
    expect_outcome("API key", "wrong", "No server answers")


def test_the_browser_examples_status_is_that_of_the_latest_request(guarded, page):
    sockets = script_stream(page)
    speak_in_example(page, guarded.origin, guarded)
    expect(page.locator("output")).to_have_text("Speaking…")
    sockets[0].send(json.dumps(FINISHED | {"audio_seconds": 1}))
    expect(page.locator("output")).to_contain_text("Received")
    speak(page, "Again.")
    expect(page.locator("output")).to_have_text("Speaking…")
    sockets[1].close()
    expect(page.locator("output")).to_contain_text("was lost")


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
