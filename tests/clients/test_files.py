import io
import resource
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import mutagen
import numpy as np
import pytest
import soundfile

from evenvox import clients
from evenvox.clients.files import writers
from evenvox.clients.files.formats import USUAL_EXTENSIONS
from evenvox.clients.files.saving import save, saving
from evenvox.clients.files.tags import ChapterMark, Tags
from evenvox.engine import speech
from support.signals import level_db, samples

RATE = 22_050
TONE = (8000 * np.sin(np.arange(RATE) / 10)).astype(np.int16).tobytes()


@pytest.mark.parametrize("kind", [clients.Speech, speech.Speech])
@pytest.mark.parametrize(
    ("name", "container", "codec", "rate"),
    [
        ("a.wav", "WAV", "PCM_16", RATE),
        ("a.flac", "FLAC", "PCM_16", RATE),
        ("a.MP3", "MP3", "MPEG_LAYER_III", RATE),
        ("a.ogg", "OGG", "OPUS", 24_000),
        ("a.opus", "OGG", "OPUS", 24_000),
        ("a.oga", "OGG", "VORBIS", RATE),
        ("a.aiff", "AIFF", "PCM_16", RATE),
    ],
)
def test_the_extension_chooses_the_format_for_every_caller(tmp_path, kind, name, container, codec, rate):
    kind(TONE, RATE).save(str(tmp_path / name))
    with soundfile.SoundFile(tmp_path / name) as file:
        assert (file.format, file.subtype, file.samplerate, file.frames) == (container, codec, rate, rate)
        assert level_db(file.read()) == pytest.approx(level_db(samples(TONE)), abs=0.5)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_aac_and_raw_samples_are_saved_too(tmp_path):
    save(tmp_path / "a.pcm", TONE, RATE)
    save(tmp_path / "a.aac", TONE, RATE)
    assert (tmp_path / "a.pcm").read_bytes() == TONE
    with av.open(tmp_path / "a.aac") as file:
        assert RATE <= sum(frame.samples for frame in file.decode(audio=0)) <= RATE + 2048


def test_an_m4b_holds_more_chapters_than_a_byte_counts_and_long_titles(tmp_path):
    tags = Tags(chapters=[ChapterMark(f"{'é' * 200}{number}", 800 * number) for number in range(300)])
    with saving(tmp_path / "a.m4b", 8000, tags=tags) as write:
        write(bytes(2 * 800 * 300))
    with av.open(tmp_path / "a.m4b") as file:
        starts = [float(each["start"] * each["time_base"]) for each in file.chapters()]
    assert starts == pytest.approx([number / 10 for number in range(300)])
    assert mutagen.File(tmp_path / "a.m4b").chapters[7].title == "é" * 127


def test_a_wav_is_byte_for_byte_the_standard_librarys(tmp_path):
    with wave.open(expected := io.BytesIO(), "wb") as wav:
        wav.setparams((1, 2, RATE, 0, "NONE", ""))
        wav.writeframes(TONE)
    save(tmp_path / "a.wav", TONE, RATE)
    assert (tmp_path / "a.wav").read_bytes() == expected.getvalue()


@pytest.mark.parametrize(("over", "container"), [(0, "WAV"), (1, "RF64")])
def test_a_wav_becomes_rf64_only_once_it_must(tmp_path, monkeypatch, over, container):
    monkeypatch.setattr(writers, "MAX_WAV_BYTES", 44 + len(TONE) - over)
    monkeypatch.setattr(writers, "BLOCK_BYTES", 10_000)
    save(tmp_path / "a.wav", TONE, RATE)
    with soundfile.SoundFile(tmp_path / "a.wav") as written:
        assert (written.format, written.read(dtype="int16").tobytes()) == (container, TONE)


def test_an_mp3_of_many_sections_reads_back_to_its_full_length(tmp_path):
    noise = np.random.default_rng(0).integers(-9000, 9000, 8000, np.int16).tobytes()
    with saving(tmp_path / "a.mp3", 8000) as write:
        for second in range(120):
            write(noise if second < 20 else bytes(len(noise)))
    assert len(soundfile.read(tmp_path / "a.mp3")[0]) == 120 * 8000


@pytest.mark.parametrize("name", ["a.mkv", "a", "a.wav.tmp"])
def test_an_unknown_extension_is_refused_with_the_known_ones(tmp_path, name):
    with pytest.raises(ValueError, match=rf"{name}: its extension must be \.wav, \.flac"):
        save(tmp_path / name, TONE, RATE)
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("extension", [*USUAL_EXTENSIONS, ".oga", ".aiff"])
def test_running_out_of_room_is_named_and_leaves_the_earlier_file_and_no_other(tmp_path, extension):
    noise = np.random.default_rng(0).integers(-9000, 9000, 20_000, np.int16).tobytes()
    save(path := tmp_path / f"a{extension}", noise, 24_000)
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (20, 1000, len(earlier) - 10):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match="File too large"):
                save(path, noise, 24_000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: earlier}


def test_an_error_names_the_path_that_was_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/a\.wav'"):
        save(tmp_path / "missing" / "a.wav", TONE, RATE)


def test_a_replaced_file_keeps_its_links_and_its_permissions(tmp_path):
    (private := tmp_path / f"{'x' * 250}.pcm").touch(0o600)
    (link := tmp_path / "link.pcm").symlink_to(private)
    save(link, TONE, RATE)
    assert (link.readlink(), private.read_bytes(), private.stat().st_mode & 0o777) == (private, TONE, 0o600)


def test_threads_that_save_to_one_path_leave_one_whole_file(tmp_path):
    versions = [bytes([number]) * 100_000 for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda pcm: save(tmp_path / "a.pcm", pcm, RATE), versions))
    assert list(map(Path.read_bytes, tmp_path.iterdir())) in [[pcm] for pcm in versions]
