import io
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import time
import wave
from contextlib import suppress
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from evenvox.clients import Client
from evenvox.server.cli import app
from support.epubs import epub, picture
from support.voices import JOHN, MEDIUM

pytestmark = pytest.mark.timeout(120)

COMMAND = [sys.executable, "-m", "evenvox.server", "say"]
TEXT = "# Café\n\nIt’s open\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVENVOX_URL", server.url)
    monkeypatch.setenv("EVENVOX_SEED", "1")


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, ["say", *arguments], input=stdin, catch_exceptions=False)


def spoken(*arguments, stdin=None, to="out.wav"):
    result = run(*arguments, "-o", to, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return soundfile.read(to, dtype="int16")[0]


def refusal(*arguments):
    """The one line of a failure that changed no file."""
    before = files()
    result = run(*arguments)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert files() == before
    return line


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def cue_times(path):
    clocks = re.findall(r"(\d\d),(\d+) --> \S+(\d\d),(\d+)", Path(path).read_text())
    return [(float(f"{a}.{b}"), float(f"{c}.{d}")) for a, b, c, d in clocks]


def assert_same_audio(first, second):
    assert len(first)
    np.testing.assert_allclose(first, second, atol=8)


def test_this_process_and_a_server_say_the_same():
    Path("words.json").write_text('{"nginx": "engine x"}')
    arguments = ["Use nginx.", "--speed", "1.5", "--sample-rate", "16000", "--lexicon", "words.json"]
    assert_same_audio(spoken(*arguments, "--model", f"piper:{MEDIUM}", "--device", "cpu"), spoken(*arguments))
    assert soundfile.info("out.wav").samplerate == 16000


def test_a_voice_named_alone_finds_its_model():
    assert_same_audio(spoken("Hi.", "--voice", JOHN, "--device", "cpu"), spoken("Hi.", "--voice", JOHN))


def test_options_reach_the_voice(server):
    with Client(server.url) as client:
        expected = client.speak("$4", voice=JOHN, speed=2.0, volume=0.5, seed=7, language="en-gb", normalize=False).pcm
    said = spoken(
        "$4", "--voice", JOHN, "--speed=2", "--volume=0.5", "--seed=7", "--language", "en-gb", "--no-normalize"
    )
    assert_same_audio(said, np.frombuffer(expected, np.int16))


def test_text_is_the_same_from_any_source_and_any_editor():
    clean = spoken(TEXT)
    Path("notepad.md").write_bytes(f"{TEXT}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert_same_audio(spoken("-i", "notepad.md"), clean)
    assert_same_audio(spoken(stdin=TEXT.encode()), clean)
    assert_same_audio(spoken("-i", "-", "--encoding", "cp1252", stdin=TEXT.encode("cp1252")), clean)


def test_several_inputs_are_read_in_order_each_alone_with_a_chapters_pause_between():
    Path("one.md").write_text("<!-- Yes.")
    Path("empty.md").write_text("")
    Path("two.md").write_text("<!-- note -->No.", "utf-8-sig")
    said = spoken("-i", "one.md", "-i", "empty.md", "-i", "-", "-i", "two.md", "--subtitles", "out.srt", stdin="Maybe.")
    pause = np.zeros(22050 * 5 // 2)
    assert_same_audio(said, np.concatenate([spoken("-i", "one.md"), pause, spoken("Maybe."), pause, spoken("No.")]))
    assert Path("out.srt").read_text().splitlines()[2::4] == ["Yes.", "Maybe.", "No."]
    assert "empty.md is empty" in run("-i", "two.md", "-i", "empty.md").stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.encode("cp1252"), "byte 0xe9 on line 1"),
        (TEXT.encode("utf-16"), "byte 0xff on line 1"),
        ("Plain.".encode("utf-16-le"), "NUL bytes"),
        ("Plain.".encode("utf-16-be"), "NUL bytes"),
    ],
)
def test_another_encoding_is_refused_with_its_cause_and_the_option(data, cause):
    Path("book.txt").write_bytes(data)
    line = refusal("-i", "book.txt")
    assert all(part in line for part in ("book.txt is not UTF-8", cause, "--encoding"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "there is no text"),
        ("Hi -i in.wav", "not both"),
        ("caf\udce9", "locale's encoding"),
        ("-i missing.txt", "cannot read missing.txt"),
        ("-i in.wav --encoding klingon", "--encoding takes"),
        ("-i in.wav -o ./in.wav", "it is an input"),
        ("-i in.wav -i missing.txt", "cannot read missing.txt"),
        ("-i - -i in.wav -o in.wav", "it is an input"),
        ("-i - -i -", "only once"),
        ("Hi -o out.mkv", ".wav, .flac"),
        ("Hi -o missing/out.wav", "there is no folder"),
        ("Hi -o /dev/null", "not a regular file"),
        ("Hi -o chapters", "end it with /"),
        ("Hi -o in.wav/", "not a folder"),
        ("Hi -o chapters/ --subtitles out.srt", "--subtitles srt"),
        ("Hi -o chapters/ --format mkv", ".wav, .flac"),
        ("Hi -o out.mp3 --format opus", "--format is for a folder"),
        ("Hi --bitrate 64k", "not for .wav"),
        ("Hi -o out.mp3 --bitrate 320k", "144, 160 (kbit/s) for .mp3 at 22050 Hz"),
        ("Hi -o out.m4a --bitrate fast", "such as 64k"),
        ("Hi --volume 11", "0 to 10"),
        ("Hi --subtitles out.txt", ".srt, .vtt"),
        ("Hi -o out.opus --sample-rate 22050", "24000"),
        ("Hi --speed 9", "0.25 to 4"),
        ("Hi --voice nobody -o in.wav", MEDIUM),
        ("Hi --lexicon in.wav", "JSON object"),
        ("Hi --url nowhere", "must look like"),
        ("Hi --url nowhere --model piper", "--model is for"),
        ("Hi --voice af_hart --device cpu", "did you mean af_heart"),
        ("Hi --model parrot", "unknown model family"),
        ("Hi.[pause:99s]Bye. -o in.wav --subtitles out.srt", "30 seconds"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(arguments, message):
    Path("in.wav").write_text("Hello.")
    assert message in refusal(*arguments.split())


def test_a_server_that_is_down_is_one_line():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        assert "Cannot connect" in refusal("Hi", "--url", f"http://127.0.0.1:{unlistening.getsockname()[1]}")


def test_the_default_output_is_a_new_file():
    Path("speech.wav").write_text("precious")
    Path("notes.md").write_text("No.")
    assert run("Yes.").stderr.startswith("Wrote speech-2.wav")
    assert run("-i", "notes.md").stderr.startswith("Wrote notes.wav")
    assert files().keys() == {"speech.wav", "speech-2.wav", "notes.md", "notes.wav"}
    assert Path("speech.wav").read_text() == "precious"


@pytest.mark.parametrize(
    ("extension", "codec", "rate"),
    [
        ("wav", "PCM_16", 22050),
        ("flac", "PCM_16", 22050),
        ("MP3", "MPEG_LAYER_III", 22050),
        ("ogg", "OPUS", 24000),
        ("opus", "OPUS", 24000),
    ],
)
def test_the_extension_chooses_the_format_even_with_nothing_to_say(extension, codec, rate):
    empty = spoken("... 🙂", to=f"empty.{extension}")
    assert len(empty) <= rate // 10
    assert not empty.any()
    assert spoken("Yes.", to=f"yes.{extension}").max() > 1000
    info = soundfile.info(f"yes.{extension}")
    assert (info.subtype, info.samplerate) == (codec, rate)


def test_subtitles_have_the_written_words_a_sentence_at_a_time():
    audio = spoken("# Bill\n\nDr. Li paid $4 & left. Good.", "--subtitles", "out.vtt")
    preamble, *cues = [cue.splitlines() for cue in Path("out.vtt").read_text().strip().split("\n\n")]
    assert preamble == ["WEBVTT"]
    assert [cue[2:] for cue in cues] == [["Bill"], ["Dr. Li paid $4 &amp; left."], ["Good."]]
    assert float(cues[-1][1][-6:]) == pytest.approx(len(audio) / 22050, abs=0.4)


def test_an_epub_becomes_an_audiobook_with_chapters_title_author_and_cover():
    Path("ferry.epub").write_bytes(epub({"a": "<h1>One</h1><p>Yes.</p><hr/><p>No.</p>", "b": "<h1>Two</h1>"}))
    assert run("-i", "ferry.epub", "--subtitles", "ferry.srt").stderr.endswith(", 2 chapters)\n")
    book, (one, yes, no, two) = mutagen.File("ferry.m4b"), cue_times("ferry.srt")
    assert [book[tag] for tag in ("©nam", "©ART", "covr", "stik")] == [["Fog & Ferry"], ["Zoë Li"], [picture()], [2]]
    assert [chapter.title for chapter in book.chapters] == ["A", "B"]
    assert [chapter.start for chapter in book.chapters] == pytest.approx([one[0], two[0]], abs=0.2)
    assert [yes[0] - one[1], no[0] - yes[1], two[0] - no[1]] == pytest.approx([0.6, 1.6, 2.6], abs=0.25)
    assert book.info.length == pytest.approx(two[1], abs=0.4)


def test_a_folder_gets_a_tagged_file_for_each_chapter_and_titles_are_not_paths():
    titles = [("a.xhtml", "../../up: a/b?"), ("b.xhtml", "é" * 200)]
    Path("ferry.epub").write_bytes(epub({"a": "<p>Yes.</p>", "b": "<p>No.</p>"}, titles))
    assert run("-i", "ferry.epub", "-o", "out/", "--subtitles", "srt", "--bitrate", "32k").exit_code == 0
    stems = ["01 up a b", "02 " + "é" * 60]
    assert sorted(map(str, Path().rglob("*.*")))[1:] == [
        f"out/{stem}.{end}" for stem in stems for end in ("mp3", "srt")
    ]
    first = mutagen.File(f"out/{stems[0]}.mp3")
    assert [str(first[tag]) for tag in ("TIT2", "TALB", "TRCK")] == [titles[0][1], "Fog & Ferry", "1/2"]
    assert (first.tags.getall("APIC")[0].data, first.info.bitrate) == (picture(), pytest.approx(32_000, rel=0.05))
    assert cue_times(f"out/{stems[1]}.srt")[0][0] < 0.3


def test_after_sigkill_the_same_command_gives_what_an_unbroken_run_does(monkeypatch):
    monkeypatch.delenv("EVENVOX_SEED")
    Path("book.md").write_text("".join(f"# {number}\n\n<!-- {'x' * 300} -->\n\n" for number in range(5)))
    arguments = ["-i", "book.md", "--subtitles", "out.srt"]
    with subprocess.Popen([*COMMAND, *arguments, "-o", "out.wav"]) as process:
        while process.poll() is None and not any(Path().glob(".out.wav.resume/*/*.block")):
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another evenvox say is writing out.wav" in refusal(*arguments, "-o", "out.wav")
        finally:
            process.kill()
    assert not any(Path().glob("out.*"))
    assert run(*arguments, "-o", "out.wav").stderr.startswith("Resuming: ")
    assert sorted(os.listdir()) == ["book.md", "out.srt", "out.wav"]  # noqa: PTH208
    resumed, cues = soundfile.read("out.wav", dtype="int16")[0], Path("out.srt").read_text()
    assert_same_audio(resumed, spoken(*arguments))
    assert cues == Path("out.srt").read_text()


def test_standard_output_gets_a_wav_and_nothing_else_and_only_a_terminal_gets_a_progress_bar():
    piped = subprocess.run([*COMMAND, "-o", "-"], input=b"Yes.", capture_output=True, check=True)
    samples = soundfile.read(io.BytesIO(piped.stdout), dtype="int16")[0]
    assert piped.stderr == b""
    assert_same_audio(samples, spoken("Yes."))

    (screen, terminal), command, shown = pty.openpty(), [*COMMAND, "Yes.", "-o", "-"], b""
    with (
        Path("redirected.wav").open("wb") as file,
        subprocess.Popen(command, stdout=file, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process,
    ):
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as text:  # a closed terminal reads as an error
            while more := text.read(4096):
                shown += more
    assert (process.returncode, b"100%" in shown) == (0, True)
    with wave.open("redirected.wav") as redirected:
        assert redirected.getnframes() == len(samples)


@pytest.mark.parametrize(("number", "arguments"), [(signal.SIGINT, []), (signal.SIGTERM, ["--device", "cpu"])])
def test_a_signal_leaves_the_old_file_and_no_other(number, arguments):
    Path("book.txt").write_text("Hold. [pause:30s] " * 1000)
    Path("book.wav").write_text("the last edition")
    before = files()
    command = [*COMMAND, "-i", "book.txt", "-o", "book.wav", "--subtitles", "book.srt", *arguments]
    # A shell's background job, as a test run may be, inherits an ignored SIGINT.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            while process.poll() is None and not any(path.stat().st_size for path in Path().glob(".book.wav*.partial")):
                time.sleep(0.05)
            process.send_signal(number)
            lines = process.communicate(timeout=60)[1].decode().splitlines()
            assert [line for line in lines if "goes on from there" not in line] == [], "\n".join(lines)
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert files() == before


def test_the_command_line_loads_without_heavy_imports():
    check = "import sys, evenvox.server.cli; print({'torch', 'numpy', 'pydantic', 'soundfile'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
