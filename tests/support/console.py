"""Drives the console in Chromium, and seeds the service for it."""

import shutil
import uuid
from contextlib import ExitStack, contextmanager

from pith.base.ids import block_id
from pith.schema.events import timestamp

# The headless shell is the quickest: the whole browser also draws a toolbar for each profile.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
LOG = "".join(f"tests/test_api.py::test_case_{n} PASSED\n" for n in range(300)) + "300 passed in 4.2s\n"


def launch(playwright):
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert found, "no Chromium is on PATH; .ci/chromium installs it"
    return playwright.chromium.launch(executable_path=found, args=["--disable-lcd-text", "--disable-gpu"])


class Console(ExitStack):
    """`.errors` has what the pages threw or logged as errors."""

    def __init__(self, browser, server):
        super().__init__()
        self.browser, self.server = browser, server
        self.errors = []

    def tab(self, **options):
        """A blank page in a browser profile of its own. The options are those of Playwright's new_context."""
        profile = self.enter_context(self.browser.new_context(**{"locale": "en-US", **options}))
        profile.on("weberror", lambda error: self.errors.append(str(error.error)))
        profile.on("console", self._logged)
        return profile.new_page()

    def open(self, name, **options):
        """Signs in, and waits for the page of that name."""
        page = self.tab(**options)
        page.goto(f"{self.server.url}/console#/{name}")
        self.sign_in(page)
        return page

    def sign_in(self, page):
        page.locator("[type=password]").fill(self.server.token)
        page.keyboard.press("Enter")
        page.locator(".heading h1").wait_for()

    def _logged(self, message):
        # Chromium logs each 4xx reply, which tests provoke on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.errors.append(message.text)


def go(page, name):
    """Follows a link of the top bar."""
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    page.get_by_role("heading", level=1, name=name).wait_for()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def settled(page):
    """Waits until nothing on the page is loading."""
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def answer_dialogs(page, accept=True):
    """Answers every dialog, and returns the list that collects their messages."""
    messages = []
    page.on("dialog", lambda dialog: (messages.append(dialog.message), dialog.accept() if accept else dialog.dismiss()))
    return messages


def wait_until(page, condition):
    for _ in range(1000):
        if condition():
            return
        page.wait_for_timeout(20)
    raise TimeoutError


@contextmanager
def late_reply(page, url):
    """The service carries out the next request to `url`, and its reply arrives when the block ends.

    Yields a function that waits for that request.
    """
    held = []
    page.route(url, lambda route: held.append((route, route.fetch())), times=1)
    yield lambda: wait_until(page, lambda: held)
    route, response = held[0]
    route.fulfill(response=response)


def lose_reply(page, url, *, go_offline=False):
    """The service carries out the next write to `url`, but no reply arrives. Offline, later requests fail too."""
    lost = []

    def lose(route):
        if lost or route.request.method == "GET":
            return route.fallback()
        lost.append(route)
        route.fetch()
        if go_offline:
            page.context.set_offline(True)
        return route.abort()

    page.route(url, lose)


def report_request(api, session="s1", at=None, **fields):
    """Records a request of 100,000 input tokens that cost $0.0795, from which Pith removed 22,000 and saved $0.0135."""
    event = {
        "code": "request",
        "id": uuid.uuid4().hex,
        "t": at or timestamp(),
        "sessionId": session,
        "model": "claude-sonnet-4-5",
        "providerUsage": {"input": 100_000, "cached": 90_000, "written": 10_000, "output": 1000},
        "tokens": {"sent": 100_000, "resultsRemoved": 22_000, "shared": 90_000, "sharedUnshortened": 110_000},
    }
    api.ok("POST", "/v1/events", {"events": [event | fields]})


def send_result(api, session="s1", text=LOG, *, fold=False, **fields):
    """Has the service tidy a long test log, or archive it with a fold's note."""
    call = {"tool": "bash", "callId": "c1", "arguments": '{"command": "pytest -v"}'} | fields
    if not fold:
        return api.rewrite(text, session, kind="tool_result", recall="tool", strategy="fold", **call)
    earlier = api.call("GET", f"/v1/sessions/{session}/originals/{block_id(text)}").json
    return api.archive(text, session=session, charsBefore=len(earlier.get("text", "")) or None, **call)
