"""The voices in a user's folder: speaker strings, Speech-AI-Forge's speakers, and recordings with transcripts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts import forge, speakers
from evenvox.engine.models.chattts.checkpoint import Checkpoint, open_checkpoint
from evenvox.engine.models.chattts.recording import recording_codes
from evenvox.engine.models.chattts.tokenizer import Tokenizer
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS
from evenvox.engine.models.chattts.voice import MAX_TEXT_TOKENS, Voice
from evenvox.engine.models.common.checkpoints import BadData, blaming, parsing, printable
from evenvox.engine.text import TextStream

RECORDINGS = (".wav", ".flac", ".mp3", ".ogg")
MAX_NAME_CHARS = 100


def read_voices(source: Source, tokenizer: Tokenizer, warn: Callable[[str], None] = lambda _: None) -> dict[str, Voice]:
    """Every process reads the folder, and only the first passes `warn`."""
    if source.voices is None:
        return {}
    folder, checkpoint = Path(source.voices).expanduser(), open_checkpoint(source)
    with _blaming(folder):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    by_name: dict[str, list[Path]] = {}
    forged: dict[str, forge.Speaker] = {}
    for path in filter(_kind, paths):  # other files may belong to another model
        name = printable(path.name[: -len(_kind(path))])
        if _kind(path) == forge.SUFFIX:
            with _blaming(path):
                speaker = forge.read_speaker(_text(path))
            if speaker is None:
                warn(printable(f"Skipping {path}, which has no speaker for ChatTTS"))
                continue
            forged[name] = speaker
        by_name.setdefault(name, []).append(path)
    voices = {name: _voice(files, forged.get(name), checkpoint, tokenizer) for name, files in by_name.items()}
    for name, speaker in forged.items():  # a file's own name always wins
        if (inner := printable(speaker.name)) in ("", name):
            continue
        if inner in voices or inner == "default" or inner.startswith("seed:") or len(inner) > MAX_NAME_CHARS:
            warn(f"The voice '{name}' cannot also be called '{inner[:MAX_NAME_CHARS]}', which is taken or too long")
        else:
            voices[inner] = voices[name]
    return voices


def _kind(path: Path) -> str:
    return next((kind for kind in (".txt", forge.SUFFIX, *RECORDINGS) if path.name.lower().endswith(kind)), "")


def _voice(files: list[Path], speaker: forge.Speaker | None, checkpoint: Checkpoint, tokenizer: Tokenizer) -> Voice:
    match sorted(files, key=lambda path: _kind(path) == ".txt"):
        case [recording] if _kind(recording) in RECORDINGS:
            problem = f"{recording} has no transcript: write what is said in {recording.stem}.txt beside it"
        case [path]:
            with _blaming(path):
                return Voice(speakers.unit_length(speaker.vector if speaker else speakers.from_string(_text(path))))
        case [recording, transcript] if _kind(recording) in RECORDINGS and _kind(transcript) == ".txt":
            with _blaming(transcript):
                tokens = _transcript_tokens(_text(transcript), tokenizer)
            with _blaming(recording):
                return Voice(transcript=tokens, codes=recording_codes(recording, checkpoint))
        case _:
            problem = f"{' and '.join(map(str, files))} would be voices of the same name: rename one"
    raise SetupError(printable(problem))


def _text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise BadData("it is not UTF-8 text: save it as UTF-8")
    return text


def _transcript_tokens(text: str, tokenizer: Tokenizer) -> list[int]:
    """A transcript is read as a request's text is, with its numbers spelled out."""
    if speakers.SPEAKER_STRING.fullmatch(text.strip()) and len(text) > MAX_TEXT_TOKENS:
        raise BadData("it is a speaker string, not the transcript of the recording beside it: rename one")
    stream = TextStream(language="en", max_chars=1000, keep_tags=PROSODY_TAGS)
    stream.push(" ".join(text.split()))
    stream.flush()
    with parsing(ValueError, SpeechError):
        tokens = [token for sentence in iter(stream.pop, None) for token in tokenizer.encode(sentence.text)]
    if not tokenizer.is_audible(tokens):
        raise BadData("it has no words: write what is said in the recording")
    if len(tokens) > MAX_TEXT_TOKENS:
        raise BadData(f"it has {len(tokens)} tokens, and the limit is {MAX_TEXT_TOKENS}: use a shorter recording")
    return tokens


def _blaming(path: Path) -> AbstractContextManager[None]:
    return blaming(path, "cannot be used as a voice")
