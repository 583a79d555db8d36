"""The interfaces, cut down to timing audio.

A general client would assemble, copy and queue each message before anyone could read the clock. These read every
socket into one buffer, take the time at once and keep nothing of the audio but its length.
"""

from evenvox.bench.load.apis import Api
from evenvox.bench.load.target import Target
from evenvox.bench.wire.base import CONNECTION_LOST, Wire
from evenvox.bench.wire.cartesia import CartesiaBytesWire, CartesiaWire
from evenvox.bench.wire.deepgram import DeepgramRestWire, DeepgramWire
from evenvox.bench.wire.elevenlabs import ElevenLabsRestWire, ElevenLabsWire
from evenvox.bench.wire.libraries import AsyncClientWire, ClientWire, InProcessWire
from evenvox.bench.wire.native import NativeWire
from evenvox.bench.wire.openai import OpenAiWire, RealtimeWire, SseWire
from evenvox.bench.wire.wyoming import WyomingWire

__all__ = ["CONNECTION_LOST", "Wire", "wire_for"]

_WIRES: dict[Api, type[Wire]] = {api: OpenAiWire for api in Api if api.startswith(Api.OPENAI)} | {
    Api.WEBSOCKET: NativeWire,
    Api.SSE: SseWire,
    Api.CARTESIA: CartesiaWire,
    Api.CARTESIA_BYTES: CartesiaBytesWire,
    Api.ELEVENLABS: ElevenLabsWire,
    Api.ELEVENLABS_REST: ElevenLabsRestWire,
    Api.DEEPGRAM: DeepgramWire,
    Api.DEEPGRAM_REST: DeepgramRestWire,
    Api.REALTIME: RealtimeWire,
    Api.WYOMING: WyomingWire,
    Api.CLIENT: ClientWire,
    Api.ASYNC_CLIENT: AsyncClientWire,
    Api.IN_PROCESS: InProcessWire,
}


def wire_for(target: Target) -> Wire:
    return _WIRES[target.api](target)
