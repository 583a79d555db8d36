"""Hear a language model's answers while it writes them. Each line that you type interrupts it and asks anew.

python -m evenvox.clients.examples.chat CHAT_URL MODEL | aplay -q -f S16_LE -r 24000 -B 100000

Standard output is mono 16-bit PCM at 24 kHz. If the chat server needs a key, set CHAT_API_KEY.
"""

import argparse
import asyncio
import contextlib
import json
import os
import signal
import sys
from collections.abc import AsyncIterator

import httpx

from evenvox.clients import AsyncClient, Word

SAMPLE_RATE = 24_000
MAX_LEAD_SECONDS = 0.3  # audio in the pipe cannot be taken back, so this is how long an interruption takes


class Conversation:
    def __init__(self, chat: httpx.AsyncClient, model: str, speech: AsyncClient) -> None:
        self._chat, self._model, self._speech = chat, model, speech
        self._messages: list[dict[str, str]] = []

    async def answer(self, question: str) -> None:
        """Cancelling this stops both the model and the speech."""
        self._messages.append({"role": "user", "content": question})
        words: list[Word] = []
        seconds = 0.0
        chunks = self._speech.stream(
            self._tokens(), sample_rate=SAMPLE_RATE, max_lead_seconds=MAX_LEAD_SECONDS, timestamps=True
        )
        try:
            async with contextlib.aclosing(chunks):
                async for chunk in chunks:
                    sys.stdout.buffer.write(chunk.pcm)
                    sys.stdout.buffer.flush()
                    words += chunk.words
                    seconds += chunk.seconds
        finally:
            # The model writes far ahead of the voice, and should remember only what was said aloud.
            said = " ".join(word.text for word in words if word.start < seconds)
            self._messages.append({"role": "assistant", "content": said or "..."})

    async def _tokens(self) -> AsyncIterator[str]:
        request = {"model": self._model, "messages": self._messages, "stream": True}
        async with self._chat.stream("POST", "chat/completions", json=request) as response:
            response.raise_for_status()
            async for line in response.aiter_lines():
                if line.startswith("data:") and (data := line.removeprefix("data:").strip()) != "[DONE]":
                    for choice in json.loads(data)["choices"]:
                        yield choice["delta"].get("content") or ""


async def converse(chat_url: str, model: str, speech_url: str) -> None:
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("CHAT_API_KEY")) else {}
    async with (
        httpx.AsyncClient(base_url=chat_url, headers=headers, timeout=60) as chat,
        AsyncClient(speech_url, os.environ.get("EVENVOX_API_KEY")) as speech,
    ):
        conversation = Conversation(chat, model, speech)
        line = await read_line()
        while line:
            answer = asyncio.create_task(conversation.answer(line.strip()))
            answer.add_done_callback(report_failure)
            if line := await read_line():
                answer.cancel()  # barge-in: a voice agent does this when it hears the user speak
            await asyncio.wait([answer])


async def read_line() -> str:
    return await asyncio.to_thread(sys.stdin.readline)


def report_failure(answer: asyncio.Task[None]) -> None:
    if not answer.cancelled() and (error := answer.exception()):
        print(f"The answer failed: {error!r}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("chat_url", help="the base URL of an OpenAI-compatible API, usually ending in /v1")
    parser.add_argument("model", help="the language model's name there")
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="Evenvox's URL (default: %(default)s)")
    arguments = parser.parse_args()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C would wait for the thread that reads the keyboard
    asyncio.run(converse(arguments.chat_url, arguments.model, arguments.url))
