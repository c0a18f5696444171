import getpass
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright
from studio_edits import session_on
from support import program

from riskrules.studio.serving import StudioServer, listening


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a studio in a thread, and gives its session and its address."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(frame=None, **sections):
            session = stack.enter_context(session_on(tmp_path, frame, **sections))
            stack.callback(session.close)
            server = StudioServer(session, stack.enter_context(listening(0)))
            thread = threading.Thread(target=server.serve)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return session, server.address

        yield start


# Not for the session: while Playwright runs, its event loop is the thread's.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium", "google-chrome"),
            chromium_sandbox=getpass.getuser() != "root",
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def visit(serve, browser):
    """Opens an address in a new tab. No tab may log an error, open a dialog or ask another address for anything."""
    context = browser.new_context(viewport={"width": 1500, "height": 950})
    faults = []
    asked = []
    own = []
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    context.on("request", lambda request: asked.append(request.url))

    def open_tab(address):
        own.append(address.partition("?")[0])
        page = context.new_page()
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert not faults
    assert all(url.startswith((*own, "data:")) for url in asked)
