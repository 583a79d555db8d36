import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.served import PATIENCE_SECONDS

OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def playwright():
    """Not for the session, since its event loop would be in the way of other modules' own."""
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH; on Debian, `apt-get install chromium`")
    with playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A blank page, on which an uncaught exception or a breach of the content policy fails the test."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert faults == []
