"""Drives the playground as a user would."""

import json
import re

from playwright.sync_api import expect

MILLISECONDS = re.compile(r"^[\d.]+ ms$")
FINISHED = {"type": "done", "reason": "finished"}


def visit(page, url, state="Ready"):
    page.goto(url)
    expect(page.locator("#state")).to_have_text(state)


def speak(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Speak").click()


def voice_field(page):
    return page.get_by_label("Voice", exact=True)


def choose_voice(page, query):
    voice_field(page).fill(query)
    voice_field(page).press("Enter")


def sent_frames(page):
    """A list that gains each frame that the page sends."""
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(json.loads(frame))))
    return sent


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
