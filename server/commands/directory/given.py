"""The voices in `--voices`, each with the model that it is for. They are checked in full only when they are served."""

from pathlib import Path

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts import forge
from evenvox.engine.models.chattts.speakers import SPEAKER_STRING
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT, read_text
from evenvox.engine.models.common.voice_folder import VoiceFolder, blaming_voice, is_kind
from evenvox.engine.models.kokoro.voice_files import given_voices as kokoro_tables
from evenvox.engine.models.piper import store
from evenvox.engine.models.piper.config import read_config
from evenvox.engine.models.piper.names import parts_of
from evenvox.server.commands.directory.entry import Entry
from evenvox.server.commands.directory.published import QWEN_LANGUAGES, chattts_voice, has_qwen, kokoro_voice

CLONING_REPOSITORY = "Qwen/Qwen3-TTS-12Hz-1.7B-Base"


class _Settings(msgspec.Struct):
    """What a listing needs of an `.onnx.json`."""

    class Espeak(msgspec.Struct):
        voice: str

    class Audio(msgspec.Struct):
        quality: str | None = None

    espeak: Espeak
    audio: Audio


def given_voices(path: str | None) -> tuple[list[Entry], dict[Path, str]]:
    """Also what is wrong with each file that cannot be used."""
    if path is None:
        return [], {}
    if not Path(path).expanduser().is_dir():
        raise SetupError(printable(f"--voices {path} is not a folder"))
    folder = VoiceFolder.of(source := Source("", "", path))
    entries = [
        *folder.read(store.KINDS, _piper_voice).values(),
        *map(kokoro_voice, kokoro_tables(source, folder)),
        *(entry for each in folder.read((TEXT, forge.SUFFIX, *RECORDINGS), _sampled_voices).values() for entry in each),
    ]
    return entries, folder.problems


def _piper_voice(name: str, files: list[Path]) -> Entry | None:
    if not (model := next((path for path in files if not is_kind(path, ".json")), None)):
        return None
    if is_kind(model, store.CONVERTED):
        language, quality = read_config(model).espeak_voice, ""
    else:
        with blaming_voice(model):
            text = read_text(store.settings_beside(model))
        try:
            settings = msgspec.json.decode(text, type=_Settings)
        except msgspec.DecodeError as error:
            raise SetupError(printable(f"{model}.json is not a Piper voice's settings: {error}")) from error
        language, quality = settings.espeak.voice, settings.audio.quality or ""
    if parts := parts_of(name):
        language, quality = parts.tag, parts.quality
    return Entry(f"piper:{model}", name, (language.lower().replace("cmn", "zh"),), quality, is_installed=True)


def _sampled_voices(name: str, files: list[Path]) -> list[Entry]:
    """Either family clones a recording, but ChatTTS only with its transcript."""
    if any(is_kind(path, *RECORDINGS) for path in files):
        clone = Entry(f"qwen3-tts:{CLONING_REPOSITORY}", name, QWEN_LANGUAGES, "", has_qwen(CLONING_REPOSITORY))
        return [clone, chattts_voice(name)] if any(is_kind(path, TEXT) for path in files) else [clone]
    with blaming_voice(files[0]):
        is_speaker = is_kind(files[0], forge.SUFFIX) or SPEAKER_STRING.fullmatch(read_text(files[0]).strip())
    return [chattts_voice(name)] if is_speaker else []
