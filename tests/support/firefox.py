"""Firefox over WebDriver BiDi. Playwright's own client needs commands that Debian's Firefox is too old for."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from support.served import PATIENCE_SECONDS, wait_until

OFFLINE = 'user_pref("network.dns.disabled", true);'


class Tab:
    def __init__(self, connection):
        self._connection, self._ids = connection, count()
        self.command("session.new", capabilities={})
        self.context = self.command("browsingContext.create", type="tab")["context"]

    def command(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._connection.recv(PATIENCE_SECONDS))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        reply = self.command("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).textContent")

    def type(self, selector, keys):
        """In place of what the field holds. A line break presses Enter."""
        self.evaluate(f"((field) => (field.focus(), field.select()))(document.querySelector({selector!r}))")
        strokes = [
            {"type": kind, "value": key} for key in keys.replace("\n", "\ue007") for kind in ("keyDown", "keyUp")
        ]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self.command("input.performActions", context=self.context, actions=[keyboard])


@contextmanager
def open_tab(program, profile):
    (profile / "user.js").write_text(OFFLINE)
    command = [program, "--headless", "--remote-debugging-port=0", "--profile", profile]
    log = profile / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(lambda: "ws://" in log.read_text())
            address = re.search(r"ws://127\.0\.0\.1:\d+", log.read_text())[0]
            with connect(f"{address}/session", proxy=None, max_size=None, open_timeout=PATIENCE_SECONDS) as connection:
                yield Tab(connection)
        finally:
            process.terminate()
