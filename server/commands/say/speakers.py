"""Who speaks: a server, or a model that is loaded here."""

import atexit
import gc
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import httpx

from evenvox.clients import Client, EvenvoxError
from evenvox.clients.endpoint import Endpoint
from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import DEFAULT_SPEC
from evenvox.engine.options import MAX_TEXT_CHARS

if TYPE_CHECKING:
    from evenvox.engine import Synthesizer

# About nine hours of speech. A GPU finishes less than that before it would have repaid the wait for the compiler.
WORTH_COMPILING_CHARS = 500_000
# What two cores say, at 20 and 2.5 times real time, in the 12 s that a GPU takes to start.
SHORT_CHARS = {"piper": 3_000, "kokoro": 400}
_SAMPLE = "1, 2, 3."  # which a voice of any language can say
BLOCK_CHARS = 4_000  # about four minutes
SAMPLED_BLOCK_CHARS = 20_000  # a model that samples settles on its voice again in each block


@dataclass(frozen=True, slots=True)
class Speaker:
    engine: "Client | Synthesizer"
    settings: object = None
    """What it was started with that bears on its speech."""
    server: Endpoint | None = None
    has_gpu: bool = False

    def block_chars(self, options: Mapping[str, Any], chars: int) -> int:
        """A block is what an interruption loses. A GPU soon makes that again, and needs long ones to stay busy."""
        if self.has_gpu or chars <= BLOCK_CHARS:
            return MAX_TEXT_CHARS
        try:
            self.engine.speak("", **options, temperature=0.5)
        except (SpeechError, EvenvoxError) as error:
            if error.code != "invalid_request":
                raise
            return BLOCK_CHARS
        return SAMPLED_BLOCK_CHARS

    def voice_sample(self, options: Mapping[str, Any], voice_tags: Sequence[str]) -> bytes:
        """Changes if the files of a model or a voice do, wherever they are. It also finds a voice that is missing."""
        normalized: dict[str, Any] = {**options, "normalize": True}
        return b"".join(self.engine.speak(f"{tag}{_SAMPLE}", **normalized).pcm for tag in ("", *voice_tags))

    def reading(self, text: str, options: Mapping[str, Any]) -> bytes:
        """A digest of the words that a server makes of the text, which its version and its own lexicon decide."""
        if not self.server:
            return b""
        fields = {name: value for name, value in options.items() if value is not None} | {"input": text}
        with self.server.connecting():
            reply = httpx.post(f"{self.server.url}/v1/text", json=fields, headers=self.server.headers, timeout=300)
        if not reply.is_success:
            raise EvenvoxError("bad_response", f"{reply.url} answered with HTTP status {reply.status_code}")
        return hashlib.sha256(reply.content).digest()


@contextmanager
def server_at(url: str, api_key: str | None, chars: int) -> Iterator[Speaker]:
    try:
        client = Client(url, api_key)
    except ValueError as error:
        raise SetupError(str(error)) from None
    with client:
        server, has_gpu = Endpoint(url, api_key), False
        if chars > BLOCK_CHARS:
            with server.connecting():
                has_gpu = httpx.get(f"{server.url}/health", headers=server.headers).headers.get("X-Device") == "gpu"
        yield Speaker(client, server=server, has_gpu=has_gpu)


@contextmanager
def loaded(
    models: Sequence[str], voices: str | None, device: str, compile: bool | None, lexicon: Mapping[str, str], chars: int
) -> Iterator[Speaker]:
    """The one place that chooses models and starts them. `chars` is the length of all the text."""
    from evenvox.engine import Synthesizer

    compile = chars >= WORTH_COMPILING_CHARS if compile is None else compile
    is_short = chars < min(SHORT_CHARS.get(spec.partition(":")[0], 0) for spec in models or [DEFAULT_SPEC])
    device = "cpu" if device == "auto" and is_short and not compile else device
    atexit.register(gc.freeze)  # or the last collections would keep the user waiting
    with Synthesizer(
        *models, device=device, voices=voices, lexicon=lexicon, compile=compile, warm_up=not is_short
    ) as synthesizer:
        yield Speaker(synthesizer, [models, lexicon], has_gpu=device != "cpu" and _finds_gpu())


def _finds_gpu() -> bool:
    """Whether a child of this process, which is the worker, has CUDA's driver loaded and a card open."""
    import psutil

    try:
        children = psutil.Process().children()
        return any(region.path.startswith("/dev/nvidia") for child in children for region in child.memory_maps())
    except (psutil.Error, AttributeError):  # macOS lists no regions, and has no CUDA
        return False
