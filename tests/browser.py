"""Headless Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
MISSING = "Pages were not tested in a browser: install Chromium, or set CHROMIUM to its path."
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


def visit(browser, path, faults, width=1280, height=900):
    """Open a file. Errors, dialogs and requests for anything but pages are added to `faults`."""
    tab = browser.new_page(viewport={"width": width, "height": height}, offline=True)
    tab.set_default_timeout(20_000)
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda said: said.type == "error" and faults.append(said.text))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def requested(request):
        is_page = request.url.startswith("file:") and request.is_navigation_request()
        if not is_page and not request.url.startswith(("data:", "blob:")):
            faults.append(request.url)

    tab.on("request", requested)
    tab.goto(path.resolve().as_uri())
    return tab


if __name__ == "__main__" and not CHROMIUM:
    print(MISSING)
