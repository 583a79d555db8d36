"""Voices and their models' options, on one server with Kokoro and a small Qwen3-TTS of random weights."""

import re
import shutil

import pytest
import soundfile
from playwright.sync_api import expect

from evenvox.bench.load.launch import launch
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS
from support.browser import choose_voice, script_stream, sent_frames, speak, visit, voice_field
from support.firefox import open_tab
from support.kokoro import voices_folder
from support.qwen3_tts import checkpoint, write_recording
from support.served import wait_until
from support.voices import JOHN

CLONER = "tiny-1.7b-base"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    voices = tmp_path_factory.mktemp("voices")
    shutil.copy(voices_folder() / "bf_emma.bin", voices)
    write_recording(voices / "sailor.wav")
    return voices


@pytest.fixture(scope="module")
def models(folder):
    families = ["--model=kokoro", f"--model=qwen3-tts:{checkpoint('base')}"]
    with launch(["--device=cpu", *families, f"--voices={folder}", "--allow-voice-uploads"]) as running:
        yield running


def voice(name, language, **more):
    return {"id": name, "name": name, "model": name, "language": language, "sample_rate": 22_050} | more


def matches(page):
    return page.locator("#voice-list").get_by_role("option")


def test_kokoro_speaks_word_by_word_and_is_offered_no_other_models_options(models, page):
    sent = sent_frames(page)
    visit(page, models.url)
    choose_voice(page, "sailor")
    page.locator("summary").click()
    page.get_by_label("temperature", exact=True).fill("0.5")
    choose_voice(page, "emma")
    expect(page.get_by_label("temperature", exact=True)).to_have_count(0)
    page.get_by_label("volume").fill("0.5")
    speak(page, "Hi there.")
    expect(page.locator(".spoken")).to_have_text(["Hi", "there."])
    assert [(start["voice"], start["volume"], "temperature" in start) for start in sent] == [("bf_emma", 0.5, False)]


def test_an_autoregressive_model_takes_its_own_options_and_lights_up_sentences(models, page):
    visit(page, models.url)
    choose_voice(page, "sailor")
    page.locator("summary").click()
    own = page.get_by_role("group", name=f"For {CLONER}")
    own.get_by_label("top_p", exact=True).fill("0")
    expect(page.locator("#reading")).to_contain_text("top_p must be a number above 0")
    own.get_by_label("top_p", exact=True).fill("")
    own.get_by_label("min_tokens").fill("4")
    own.get_by_label("max_tokens").fill("4")
    speak(page, "Hello world.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download WAV").click()
    assert soundfile.info(download.value.path()).duration == pytest.approx(4 * FRAME_SECONDS, abs=0.02)
    expect(page.locator(".spoken")).to_have_text(["Hello world."])


def test_a_long_list_is_searched_by_name_and_language_and_may_change_under_the_choice(server, page):
    chosen = voice("de_DE-thorsten", "de", installed=False)
    voices = []
    page.route("**/v1/audio/voices", lambda route: route.fulfill(json={"voices": voices}))
    script_stream(page)
    visit(page, server.url)
    expect(page.locator("#voice-about")).to_contain_text("no voice yet")
    expect(page.get_by_role("button", name="Add a voice")).to_be_hidden()
    voices += [*(voice(f"en_US-reader{index}", "en-us") for index in range(300)), voice("Dénis", "ru"), chosen]
    voice_field(page).click()
    expect(matches(page)).to_have_count(302)
    queries = {
        "de": ["thorsten", "Dénis"],
        "german": ["thorsten"],
        "русск": ["Dénis"],
        "us reader299": ["299"],
        "x": [],
    }
    for query, names in queries.items():
        voice_field(page).fill(query)
        expect(matches(page)).to_have_text([re.compile(name) for name in names])
    voice_field(page).press("Escape")
    expect(voice_field(page)).to_have_value("en_US-reader0")
    voice_field(page).press_sequentially("deutsch")
    matches(page).click()

    voices.remove(chosen)
    expect(page.locator("#voice-about")).to_contain_text("de_DE-thorsten is not served")
    voices.insert(7, chosen)
    expect(voice_field(page)).to_have_value("de_DE-thorsten")
    expect(page.locator("#reading")).to_contain_text("once the voice has been fetched")
    speak(page, "Hallo.")
    expect(page.locator("#activity")).to_contain_text("fetching this voice")


def test_firefox_finds_a_voice_and_speaks_too(server, tmp_path):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH; on Debian, `apt-get install firefox-esr`")
    with open_tab(firefox, tmp_path) as tab:
        tab.open(server.url)
        wait_until(lambda: tab.text("#state") == "Ready")
        tab.type("#text", "Pay $4.")
        tab.type("#voice", "john\n\n")  # the second Enter submits the form
        wait_until(lambda: tab.evaluate("!document.querySelector('#download').disabled"))
        wait_until(lambda: tab.text("#reading") == "Pay four dollars.")
        assert tab.text("#transcript") == "Pay $4."
        assert JOHN in tab.text("#code")


def test_a_recording_becomes_the_chosen_voice_until_it_is_deleted(models, folder, page, tmp_path):
    write_recording(tmp_path / "me.wav", 1)
    visit(page, models.url)
    default = voice_field(page).input_value()
    expect(page.get_by_role("button", name="Delete this voice")).to_be_hidden()
    page.get_by_role("button", name="Add a voice").click()
    page.get_by_label("Recording").set_input_files(tmp_path / "me.wav")
    page.get_by_label("Name").fill("sailor")
    page.get_by_label("Name").press("Enter")
    expect(page.locator("#upload-error")).to_contain_text("'sailor' is taken")
    page.get_by_label("Name").fill("old tar")
    page.get_by_label("What is said").fill("Ahoy.")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(voice_field(page)).to_have_value("old tar")
    assert (folder / "old tar.txt").read_text().strip() == "Ahoy."

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete this voice").click()
    expect(voice_field(page)).to_have_value(default)
    expect(page.locator("#voice-about")).not_to_contain_text("not served")
    assert list(folder.glob("old tar*")) == []
