"""The interfaces that can be measured, and what each can carry."""

from enum import StrEnum


class Api(StrEnum):
    WEBSOCKET = "websocket"
    OPENAI = "openai"
    OPENAI_WAV = "openai-wav"
    OPENAI_F32 = "openai-pcm_f32le"
    OPENAI_MULAW = "openai-mulaw"
    OPENAI_ALAW = "openai-alaw"
    OPENAI_MP3 = "openai-mp3"
    OPENAI_OPUS = "openai-opus"
    OPENAI_AAC = "openai-aac"
    OPENAI_FLAC = "openai-flac"
    SSE = "sse"
    CARTESIA = "cartesia"
    CARTESIA_BYTES = "cartesia-bytes"
    ELEVENLABS = "elevenlabs"
    ELEVENLABS_REST = "elevenlabs-rest"
    DEEPGRAM = "deepgram"
    DEEPGRAM_REST = "deepgram-rest"
    REALTIME = "realtime"
    WYOMING = "wyoming"
    CLIENT = "client"
    ASYNC_CLIENT = "async-client"
    IN_PROCESS = "in-process"

    @property
    def audio_format(self) -> str:
        return self.removeprefix("openai-") if self.startswith("openai-") else "pcm"

    @property
    def is_compressed(self) -> bool:
        return self.audio_format in ("mp3", "opus", "aac", "flac")

    @property
    def takes_pieces(self) -> bool:
        """Whether text can be sent a little at a time."""
        sockets = (Api.WEBSOCKET, Api.CARTESIA, Api.ELEVENLABS, Api.DEEPGRAM, Api.WYOMING)
        return self in (*sockets, Api.CLIENT, Api.ASYNC_CLIENT, Api.IN_PROCESS)

    @property
    def has_options_in_address(self) -> bool:
        """Whether other options need another socket."""
        return self in (Api.ELEVENLABS, Api.DEEPGRAM)

    def carries(self, option: str) -> bool:
        return self not in _ONLY_OPTIONS or option in _ONLY_OPTIONS[self]


_CARTESIA_OPTIONS = ("model", "voice", "speed", "sample_rate", "seed", "language")
_DEEPGRAM_OPTIONS = ("model", "voice", "speed", "sample_rate", "seed")
_ELEVENLABS_OPTIONS = (*_DEEPGRAM_OPTIONS, "language")
_ONLY_OPTIONS = {
    Api.CARTESIA: _CARTESIA_OPTIONS,
    Api.CARTESIA_BYTES: _CARTESIA_OPTIONS,
    Api.ELEVENLABS: _ELEVENLABS_OPTIONS,
    Api.ELEVENLABS_REST: _ELEVENLABS_OPTIONS,
    Api.DEEPGRAM: _DEEPGRAM_OPTIONS,
    Api.DEEPGRAM_REST: _DEEPGRAM_OPTIONS,
    Api.REALTIME: ("model", "voice", "speed", "sample_rate"),
    Api.WYOMING: ("voice",),
}
