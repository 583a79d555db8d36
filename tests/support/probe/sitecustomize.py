"""Loaded into a test server's front end: it fails on cue, and notes every file and address that Python opens."""

import os
import sys

if "front-end" in sys.orig_argv:
    _opened = os.open(os.environ["PROBE_OPENED"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def _note(event, arguments):
        if event in ("open", "os.listdir", "os.scandir", "socket.connect", "socket.getaddrinfo", "subprocess.Popen"):
            os.write(_opened, f"{event} {arguments!a}\n".encode())
        elif event == "import" and arguments[0] == "evenvox.server.web.connections.service":
            _inject_faults()  # no sooner, since the metrics must first be told where they live

    def _inject_faults():
        from evenvox.engine.errors import SpeechError
        from evenvox.engine.frontend.utterance import Utterance

        add_text = Utterance.add_text

        def add_text_or_fail(self, text, **how):
            if text.startswith("CRASH"):
                raise ValueError(text)
            if text.startswith("OVERLOAD"):
                self.fail(SpeechError("overloaded", "there is no room"))  # which `chunks()` will raise
            else:
                add_text(self, text, **how)

        Utterance.add_text = add_text_or_fail

    sys.addaudithook(_note)
