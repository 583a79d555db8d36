"""The voices in a user's folder: speaker strings, Speech-AI-Forge's speakers, and recordings with transcripts."""

from pathlib import Path

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts import forge, speakers
from evenvox.engine.models.chattts.checkpoint import Checkpoint, open_checkpoint
from evenvox.engine.models.chattts.recording import recording_codes
from evenvox.engine.models.chattts.tokenizer import Tokenizer
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS
from evenvox.engine.models.chattts.voice import MAX_TEXT_TOKENS, Voice
from evenvox.engine.models.common.checkpoints import BadData, parsing, printable
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT, check_transcript, read_text
from evenvox.engine.models.common.voice_folder import VoiceFolder, blaming_voice, is_kind, same_name
from evenvox.engine.text import Dialect, TextStream

MAX_NAME_CHARS = 100


def read_voices(source: Source, folder: VoiceFolder, tokenizer: Tokenizer | None = None) -> dict[str, Voice]:
    checkpoint, tokenizer = open_checkpoint(source), tokenizer or Tokenizer(source)
    forged: dict[str, tuple[Path, forge.Speaker]] = {}

    def read(name: str, files: list[Path]) -> Voice | None:
        speaker = None
        for path in [path for path in files if is_kind(path, forge.SUFFIX)]:
            with blaming_voice(path):
                if (found := forge.read_speaker(read_text(path))) is None:
                    files.remove(path)
                    folder.problems[path] = printable(f"Skipping {path}, which has no speaker for ChatTTS")
                else:
                    forged[name] = path, (speaker := found)
        return _voice(files, speaker, checkpoint, tokenizer) if files else None

    voices = folder.read((TEXT, forge.SUFFIX, *RECORDINGS), read)
    for name, (path, speaker) in forged.items():  # a file's own name always wins
        if (inner := printable(speaker.name)) in ("", name) or name not in voices:
            continue
        if inner in voices or inner == "default" or inner.startswith("seed:") or len(inner) > MAX_NAME_CHARS:
            other = inner[:MAX_NAME_CHARS]
            folder.problems[path] = f"The voice '{name}' cannot also be called '{other}', which is taken or too long"
        else:
            voices[inner] = voices[name]
    return voices


def _voice(files: list[Path], speaker: forge.Speaker | None, checkpoint: Checkpoint, tokenizer: Tokenizer) -> Voice:
    match sorted(files, key=lambda path: is_kind(path, TEXT)):
        case [recording] if is_kind(recording, *RECORDINGS):
            problem = f"{recording} has no transcript: write what is said in {recording.stem}.txt beside it"
            raise SetupError(printable(problem))
        case [path]:
            with blaming_voice(path):
                return Voice(speakers.unit_length(speaker.vector if speaker else speakers.from_string(read_text(path))))
        case [recording, transcript] if is_kind(recording, *RECORDINGS) and is_kind(transcript, TEXT):
            with blaming_voice(transcript):
                tokens = _transcript_tokens(read_text(transcript), tokenizer)
            with blaming_voice(recording):
                return Voice(transcript=tokens, codes=recording_codes(recording, checkpoint))
    raise same_name(files)


def _transcript_tokens(text: str, tokenizer: Tokenizer) -> list[int]:
    """A transcript is read as a request's text is, with its numbers spelled out."""
    if speakers.SPEAKER_STRING.fullmatch(text.strip()) and len(text) > MAX_TEXT_TOKENS:
        raise BadData("it is a speaker string, not the transcript of the recording beside it: rename one")
    stream = TextStream(Dialect("en", max_chars=1000, tags=PROSODY_TAGS))
    stream.push(" ".join(text.split()))
    stream.flush()
    with parsing(ValueError, SpeechError):
        tokens = [token for sentence in iter(stream.pop, None) for token in tokenizer.encode(sentence.text)]
    check_transcript(tokenizer.is_audible(tokens), len(tokens), MAX_TEXT_TOKENS)
    return tokens
