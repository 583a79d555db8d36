"""Callers who disconnect, cancel or stop reading at random moments, over WebSocket and REST."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import Mapping
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from evenvox.bench.load.sentences import sentence

TIMEOUT_SECONDS = 120.0
HABITS = {"finished": 1, "cancelled": 4, "disconnected": 4, "stalled": 1}
"""With their weights. Few listen to the end, so that a CPU gets through thousands."""
EXPECTED = (*HABITS, "overloaded")
LANGUAGES = ("en-us", "en-gb")  # espeak-ng leaks at each change of language

MEAN_PATIENCE_SECONDS = 0.03
STALL_SECONDS = 0.3
# Silence costs nothing to make, and this much overflows the sockets' buffers.
FLOOD = {"text": "[pause:30s] Yes. " * 10, "sample_rate": 48_000}


async def call(url: str, requests: int, in_flight: int, seed: str, options: Mapping[str, Any]) -> Counter[str]:
    """Counts the outcomes. Any that is not `EXPECTED` is the server's fault."""
    outcomes: Counter[str] = Counter()
    numbers = iter(range(requests))

    async def call_in_turn(http: httpx.AsyncClient) -> None:
        for number in numbers:
            outcomes[await _call_once(url, http, options, random.Random(f"{seed} {number}"))] += 1

    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=url, timeout=None, limits=limits, trust_env=False) as http:
        await asyncio.gather(*(call_in_turn(http) for _ in range(in_flight)))
    return outcomes


async def _call_once(url: str, http: httpx.AsyncClient, options: Mapping[str, Any], chance: random.Random) -> str:
    (habit,) = chance.choices(list(HABITS), list(HABITS.values()))
    text = "Yes." if habit == "finished" else " ".join(sentence(chance.randrange(10**6), 0) for _ in range(3))
    request = {**options, **(FLOOD if habit == "stalled" else {"text": text, "stream": chance.random() < 0.8})}
    request.setdefault("language", chance.choice(LANGUAGES))
    patience = chance.expovariate(1 / MEAN_PATIENCE_SECONDS)
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            if habit == "cancelled" or chance.random() < 0.5:
                return await _over_websocket(url, request, habit, patience)
            return await _over_rest(http, request, habit, patience)
    except (OSError, httpx.HTTPError, WebSocketException) as error:
        return type(error).__name__


async def _over_websocket(url: str, request: dict[str, Any], habit: str, patience: float) -> str:
    address = url.replace("http", "ws", 1) + "/v1/stream"
    socket = await connect(address, proxy=None, max_size=None, max_queue=1, open_timeout=None, ping_interval=None)
    try:
        await socket.send(json.dumps({"type": "start", "end": True, **request}))
        if habit == "stalled" and (outcome := await _outcome(socket, or_audio=True)):
            return outcome
        if habit != "finished":
            await asyncio.sleep(STALL_SECONDS if habit == "stalled" else patience)
        if habit == "cancelled":
            await socket.send('{"type": "cancel"}')
        return await _outcome(socket) if habit in ("finished", "cancelled") else habit
    finally:
        socket.transport.abort()


async def _outcome(socket: ClientConnection, or_audio: bool = False) -> str:
    """With `or_audio`, it is empty if audio comes first."""
    while True:
        if isinstance(frame := await socket.recv(), bytes):
            if or_audio:
                return ""
        elif (event := json.loads(frame))["type"] in ("done", "error"):
            return str(event.get("reason") or event["code"])


async def _over_rest(http: httpx.AsyncClient, request: dict[str, Any], habit: str, patience: float) -> str:
    body = {"input" if name == "text" else name: value for name, value in request.items()} | {"response_format": "pcm"}
    try:
        async with (
            asyncio.timeout(patience if habit == "disconnected" else None),
            http.stream("POST", "/v1/audio/speech", json=body) as reply,
        ):
            if reply.is_error:
                return str(json.loads(await reply.aread())["error"]["code"])
            await (asyncio.sleep(STALL_SECONDS) if habit == "stalled" else reply.aread())
    except TimeoutError:
        return "disconnected"
    return "stalled" if habit == "stalled" else "finished"
