"""A Hugging Face hub on loopback, which can damage what it sends."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "1" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        """Every repository has all of `files`, which maps names to contents."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = files
        self.hashes = {name: _hash(name, content) for name, content in self.files.items()}
        self.damage = None
        self.requests = 0

    def handle_error(self, *_):
        """A client with a full disk hangs up."""


def _hash(name, content):
    if name.endswith(".json"):
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    return hashlib.sha256(content).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        self.wfile.write(self._answer())

    def _answer(self):
        hub, path, headers = self.server, self.path.partition("?")[0], {"X-Repo-Commit": COMMIT}
        hub.requests += 1
        if "/resolve/" in path:
            name = path.partition("/resolve/")[2].partition("/")[2]
            body, headers["ETag"] = hub.files[name], hub.hashes[name]
            if hub.damage and self.command == "GET":
                body = hub.damage(body)
        elif "/tree/" in path:
            listing = [{"type": "file", "path": n, "size": len(hub.files[n]), "oid": h} for n, h in hub.hashes.items()]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": "model", "sha": COMMIT}).encode()
        self.send_response(200)
        for header, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(header, value)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@contextmanager
def serving(files):
    with Hub(files) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
