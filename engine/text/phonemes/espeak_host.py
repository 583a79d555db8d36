"""The program that holds espeak-ng, whose buffers some texts overrun.

The first process loads the library and sees no text. For each socket that it is sent, it forks a child, which reads a
language and then answers lines of tab-separated clauses. It imports nothing of Evenvox, so that it is quick and small.
"""

import ctypes
import os
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial

READY, UNKNOWN_LANGUAGE, RETIRING = b"+", b"?", b"-"
"""The first byte of each answer. One that is retiring has not read the text."""

_NO_AUDIO_OUTPUT = 2
_DO_NOT_EXIT = 0x8000
_UTF8 = 1
_IPA = 2
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4

# CPU time, so that a busy machine is never mistaken for a hang.
_BASE_SECONDS, _SECONDS_PER_BYTE = 0.1, 0.001
_MOST_ANSWERS = 100_000  # bounds whatever espeak leaks
_PROBE = b"a 1"


class _VoiceQuery(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
        ("unused", ctypes.c_byte * 16),
    )


def main(library_path: str, data_folder: str) -> None:
    set_signals()
    os.chdir(data_folder)  # espeak keeps the path in a buffer of 160 bytes
    library = ctypes.CDLL(library_path)
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    if library.espeak_Initialize(_NO_AUDIO_OUTPUT, 0, b".", _DO_NOT_EXIT) > 0:
        library.espeak_ListVoices(None)  # or else each child would read them
        fork_for_each_socket(partial(_serve, library))


def set_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # a service that is told to stop still has speech to finish
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps them
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends a hang, whatever the parent did with it
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def fork_for_each_socket(serve: Callable[[], None]) -> None:
    """A child has its socket as standard input."""
    prctl, parent = ctypes.CDLL(None).prctl, socket.socket(fileno=0)
    parent.sendall(READY)
    while channels := socket.recv_fds(parent, 1, 1)[1]:
        if os.fork() == 0:
            try:
                prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                prctl(_PR_SET_DUMPABLE, 0)  # a limit of 0 would not keep a core from a handler such as systemd's
                os.dup2(channels[0], 0)
                os.close(channels[0])
                serve()
            finally:
                os._exit(0)
        os.close(channels[0])


def answer(request: bytes, convert: Callable[[bytes], bytes], base_seconds: float = _BASE_SECONDS) -> None:
    signal.setitimer(signal.ITIMER_PROF, base_seconds + _SECONDS_PER_BYTE * len(request))
    os.write(0, READY + b"\t".join(map(convert, request[:-1].split(b"\t"))) + b"\n")


def _serve(library: ctypes.CDLL) -> None:
    requests = sys.stdin.buffer
    tag = requests.readline().strip()
    query = ctypes.byref(_VoiceQuery(languages=tag))
    convert = partial(_convert, library)
    is_known = not (library.espeak_SetVoiceByName(tag) and library.espeak_SetVoiceByProperties(query))
    if not (probed := is_known and convert(_PROBE)):  # a few languages come without their rules, and say nothing
        requests.readline()
        os.write(0, UNKNOWN_LANGUAGE + b"\n")
        return
    for answers, request in enumerate(requests, 1):
        answer(request, convert)
        # A text may leave espeak changed without ending it. Nobody else is to hear that.
        if answers == _MOST_ANSWERS or convert(_PROBE) != probed:
            requests.readline()
            os.write(0, RETIRING + b"\n")
            return


def _convert(library: ctypes.CDLL, clause: bytes) -> bytes:
    # espeak reads one character ahead. Without the space, it may keep the last one and say it before the next text.
    text = clause + b" "
    cursor = ctypes.c_char_p(text)
    parts: list[bytes] = []
    while cursor.value:
        parts += (library.espeak_TextToPhonemes(ctypes.byref(cursor), _UTF8, _IPA) or b"").split()
    return b" ".join(parts)


if __name__ == "__main__":
    main(*sys.argv[1:])
