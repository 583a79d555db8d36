"""The program that holds Open JTalk, whose buffers are of a fixed size. It works as `espeak_host` does.

The answer to a clause is a JSON list of its words, each with the fields that the command line names.
"""

import json
import os
import sys

import espeak_host as host  # type: ignore[import-not-found]  # under its full name, it would import Evenvox

BASE_SECONDS = 2.0  # at the first kanji that it lacks, it loads a second dictionary, of 75 MB


def main(*fields: str) -> None:
    host.set_signals()
    os.environ["OMP_NUM_THREADS"] = "1"  # threads do not survive a fork
    sys.modules["onnxruntime"] = None  # type: ignore[assignment]
    import pyopenjtalk

    def convert(clause: bytes) -> bytes:
        words = pyopenjtalk.run_frontend(clause.decode(), use_sudachi_kanji_yomi=False, predict_nani=False)
        return json.dumps([{key: value for key, value in word.items() if key in fields} for word in words]).encode()

    def serve() -> None:
        sys.stdin.buffer.readline()  # the language
        for request in sys.stdin.buffer:
            host.answer(request, convert, BASE_SECONDS)

    convert("今日は3人です。".encode())  # loads the dictionary once, for all children
    host.fork_for_each_socket(serve)


if __name__ == "__main__":
    main(*sys.argv[1:])
