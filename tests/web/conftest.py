from contextlib import closing

import pytest

from tests import needs
from tests.workers.rig import Rig

TOKEN = "let-me-in"
_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync", "smooth-scrolling")


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    """Starts `synth serve` without a broker on a free loopback port, once for each token."""
    with closing(Rig(tmp_path_factory.mktemp("web"))) as rig:
        started = {}

        def url(token=""):
            if token not in started:
                started[token] = rig.serve(SYNTH_BROKER_URL="", SYNTH_API_TOKEN=token).url
            return started[token]

        yield url


@pytest.fixture(scope="package")
def browser():
    program = needs.program("chromium", "chromium-browser", "google-chrome")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[f"--disable-{x}" for x in _QUIET])


@pytest.fixture(scope="package")
def tab(browser):
    """One tab for all tests, since a new one costs Chromium more than most tests do."""
    # A spinner that turns would have the browser paint for as long as a test waits.
    # Without a GPU, each frame costs in proportion to the window.
    with closing(
        browser.new_context(reduced_motion="reduce", viewport={"width": 720, "height": 480})
    ) as context:
        tab = context.new_page()
        tab.faults = faults = []
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        own = ("http://127.0.0.1:", "blob:", "data:", "file:")
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield tab


@pytest.fixture
def page(tab):
    """A blank tab in which no script may fail, no dialog open, and no request leave the loopback address."""
    tab.faults.clear()
    size = tab.viewport_size
    yield tab
    tab.goto("about:blank")
    tab.unroute_all(behavior="ignoreErrors")
    tab.set_viewport_size(size)
    tab.emulate_media(media="screen", color_scheme="light")
    assert tab.faults == []
