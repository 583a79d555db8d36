"""A child that checks an uploaded recording and puts it in `--voices`. A client's audio may crash a decoder."""

import fcntl
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from evenvox.engine.errors import Code, SpeechError
from evenvox.engine.models import Source, family_of
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT
from evenvox.engine.models.common.voice_folder import VoiceFolder, is_kind, stamps_in
from evenvox.engine.processes.companion import run_briefed

MAX_RECORDINGS = 200
DECODED_RATE, MAX_DECODED_SECONDS = 48_000, 60  # longer than any model takes, so that it is they who say so
_SUFFIXES = {"WAV": ".wav", "WAVEX": ".wav", "FLAC": ".flac", "MP3": ".mp3", "OGG": ".ogg"}
# Other containers, such as playlists, could name files and URLs.
_CONTAINERS = {"format_whitelist": "matroska,webm,mov,mp4,m4a,aac", "protocol_whitelist": "none"}


class Upload(msgspec.Struct, frozen=True):
    folder: str
    models: list[Source]
    name: str
    audio: bytes
    transcript: str


class Verdict(msgspec.Struct, frozen=True):
    refusal: tuple[Code, str, str | None] | None = None


def store(upload: Upload) -> Verdict:
    folder = Path(upload.folder).expanduser().absolute()
    try:
        with _staging_in(folder) as staging:
            _check_place(folder, upload.name)
            suffix, audio = _as_ordinary_file(upload.audio)
            # The transcript first, or the voice could be served without it for a moment.
            files = {f"{upload.name}{TEXT}": upload.transcript.encode(), f"{upload.name}{suffix}": audio}
            files = {name: content for name, content in files.items() if content}
            for name, content in files.items():
                with (staging / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            _check_with(upload, staging)
            _check_place(folder, upload.name)  # encoding takes seconds, and an operator takes no lock
            for name in files:
                (staging / name).rename(folder / name)
    except SpeechError as error:
        return Verdict((error.code, error.message, error.param))
    return Verdict()


@contextmanager
def _staging_in(folder: Path) -> Iterator[Path]:
    """One upload at a time, for all front ends and replicas. So it also clears what a killed one has left."""
    fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)  # until this process ends
    shutil.rmtree(staging := folder / ".upload", ignore_errors=True)
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _check_place(folder: Path, name: str) -> None:
    paths = [stamp.path for stamp in stamps_in(folder)]
    if any(name.casefold() in (path.stem.casefold(), Path(path.stem).stem.casefold()) for path in paths):
        raise SpeechError(
            "invalid_request", f"the name {name!r} is taken: choose another, or delete that voice", "name"
        )
    if sum(is_kind(path, *RECORDINGS) for path in paths) >= MAX_RECORDINGS:
        raise SpeechError("too_large", f"the server is limited to {MAX_RECORDINGS} recordings: delete one first")


def _as_ordinary_file(audio: bytes) -> tuple[str, bytes]:
    """As it came if the folder takes its format, and otherwise as FLAC. Browsers and phones record WebM and MP4."""
    import av
    import soundfile

    with suppress(soundfile.LibsndfileError, KeyError):
        return _SUFFIXES[soundfile.info(io.BytesIO(audio)).format], audio
    resampler, flac = av.AudioResampler("s16", "mono", DECODED_RATE), io.BytesIO()
    try:
        with (
            av.open(io.BytesIO(audio), "r", options=_CONTAINERS) as container,
            soundfile.SoundFile(flac, "w", DECODED_RATE, 1, format="FLAC") as file,
        ):
            for frame in container.decode(audio=0):
                for part in resampler.resample(frame):
                    file.write(part.to_ndarray()[0])
                if file.frames > MAX_DECODED_SECONDS * DECODED_RATE:
                    break
    except (av.FFmpegError, IndexError, ValueError):
        message = "audio_sample must be a WAV, FLAC, MP3, Ogg, WebM, MP4 or AAC recording"
        raise SpeechError("invalid_request", message, "audio_sample") from None
    return ".flac", flac.getvalue()


def _check_with(upload: Upload, staging: Path) -> None:
    """One model that can use it is enough. What they encode stays in the cache, so it is soon served."""
    folders = []
    for source in upload.models:
        if reader := family_of(source.family).voices:
            folders.append(folder := VoiceFolder(stamps_in(staging)))
            resolve_name(reader)(source, folder)
    if not any(folder.used for folder in folders):
        problem = next((each for folder in folders for each in folder.problems.values()), "it is empty")
        field = "transcript" if f"{upload.name}{TEXT}" in problem else "audio_sample"
        if field == "transcript" and not upload.transcript:
            problem = "the model needs a transcript: send what is said in the recording"
        raise SpeechError("invalid_request", problem.replace(f"{staging}/", ""), field)


if __name__ == "__main__":
    run_briefed(Upload, store)
