"""Headless Chromium, and a tab that is logged in to a rig's admin."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.rig import PATIENCE

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_EVEN_TEXT = "--font-render-hinting=none"


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(), args=[*_QUIET, "--disable-gpu", _EVEN_TEXT]
        )
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """`complaints` gathers script errors, console errors, dialogs and requests to another origin."""

    def __init__(self, browser, web, cookies=None, **options):
        self.web = web
        self.complaints = []
        self.context = browser.new_context(**{"viewport": {"width": 1360, "height": 900}, **options})
        self.context.set_default_timeout(PATIENCE * 1000)
        self.context.add_cookies([{"name": one.name, "value": one.value, "url": web.url} for one in cookies or ()])
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        self.page.on("console", self._on_console)
        self.page.on("request", self._on_request)

    def open(self, path):
        """A path is under the operator's part of the admin unless it starts with a slash."""
        self.page.goto(address(self.web, path))
        return self.page

    def press(self, button, reason=None):
        """Send a form, and return the messages of the page that follows."""
        control = self.page.get_by_role("button", name=button, exact=True)
        if reason is not None:
            self.page.locator("form").filter(has=control).get_by_label("Reason").fill(reason)
        with self.page.expect_navigation():
            control.click()
        return "\n".join(self.page.locator(".messagelist li").all_inner_texts())

    def _on_console(self, message):
        if message.type == "error" and not message.location["url"].endswith("/favicon.ico"):
            self.complaints.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith(f"{self.web.url}/"):
            self.complaints.append(f"A request went to {request.url}")


def address(web, path):
    return web.url + (path if path.startswith("/") else f"/admin/operator_app/{path}")


def logged_in(web, user):
    """A `requests` session."""
    session = web.browser()
    assert web.log_in(session, user).status_code == 302
    return session
