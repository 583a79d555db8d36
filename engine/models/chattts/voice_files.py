"""The voices in a user's folder: speaker strings, Speech-AI-Forge's speakers, and recordings with transcripts."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts import speakers
from evenvox.engine.models.chattts.recording import recording_codes
from evenvox.engine.models.chattts.tokenizer import Tokenizer
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS
from evenvox.engine.models.chattts.voice import MAX_TEXT_TOKENS, Voice
from evenvox.engine.text import TextStream

FORGE = ".spkv1.json"
RECORDINGS = (".wav", ".flac", ".mp3", ".ogg")


def read_voices(source: Source, tokenizer: Tokenizer) -> dict[str, Voice]:
    if source.voices is None:
        return {}
    return {name: _voice(files, source, tokenizer) for name, files in _by_name(Path(source.voices)).items()}


def _by_name(folder: Path) -> dict[str, list[Path]]:
    """Files of other kinds are left alone, since they may belong to another model."""
    with _blaming(folder):
        paths = sorted(path for path in folder.expanduser().iterdir() if not path.name.startswith("."))
    voices: dict[str, list[Path]] = {}
    for path in paths:
        if kind := _kind(path):
            voices.setdefault(path.name[: -len(kind)], []).append(path)
    return voices


def _kind(path: Path) -> str | None:
    return next((kind for kind in (".txt", FORGE, *RECORDINGS) if path.name.lower().endswith(kind)), None)


def _voice(files: list[Path], source: Source, tokenizer: Tokenizer) -> Voice:
    match sorted(files, key=lambda path: _kind(path) == ".txt"):
        case [recording] if _kind(recording) in RECORDINGS:
            raise SetupError(f"{recording} has no transcript: write what is said in {recording.stem}.txt beside it")
        case [path]:
            with _blaming(path):
                read = _forge_speaker if _kind(path) == FORGE else speakers.from_string
                return Voice(speakers.unit_length(read(_text(path))))
        case [recording, transcript] if _kind(recording) in RECORDINGS and _kind(transcript) == ".txt":
            with _blaming(transcript):
                tokens = _transcript_tokens(_text(transcript), tokenizer)
            with _blaming(recording):
                return Voice(transcript=tokens, codes=recording_codes(recording, source))
        case _:
            raise SetupError(f"{' and '.join(map(str, files))} would be voices of the same name: rename one")


def _text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise ValueError("it is not UTF-8 text: save it as UTF-8")
    return text


def _forge_speaker(text: str) -> speakers.Vector:
    try:
        models = [entry["data"] for entry in json.loads(text)["data"]["token"]]
        encoded = next(model["tokens"][0]["data"] for model in models if model["model_id"] == "chat-tts")
        return np.frombuffer(base64.b64decode(encoded), "<f4")
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from error
    except (LookupError, StopIteration, TypeError, ValueError) as error:
        raise ValueError("it holds no Speech-AI-Forge speaker for the model chat-tts") from error


def _transcript_tokens(text: str, tokenizer: Tokenizer) -> list[int]:
    """A transcript is read as a request's text is, with its numbers spelled out."""
    if speakers.SPEAKER_STRING.fullmatch(text.strip()) and len(text) > MAX_TEXT_TOKENS:
        raise ValueError("it is a speaker string, not the transcript of the recording beside it: rename one")
    stream = TextStream(language="en", max_chars=1000, keep_tags=PROSODY_TAGS)
    stream.push(" ".join(text.split()))
    stream.flush()
    tokens = [token for sentence in iter(stream.pop, None) for token in tokenizer.encode(sentence.text)]
    if not tokenizer.is_audible(tokens):
        raise ValueError("it has no words: write what is said in the recording")
    if len(tokens) > MAX_TEXT_TOKENS:
        raise ValueError(f"it has {len(tokens)} tokens, and the limit is {MAX_TEXT_TOKENS}: use a shorter recording")
    return tokens


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}") from error
    except (SpeechError, ValueError) as error:
        raise SetupError(f"{path}: {error}") from error
