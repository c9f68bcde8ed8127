"""A browser that objects to anything a user's would complain about."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT, AxeResults
from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 320, "height": 640}
IMAGES = Path(__file__).parents[2] / "docs" / "images"
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # the lightest first
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
]
# What passed is far larger, and slow to send from the browser.
VIOLATIONS = "options => axe.run(options).then(({violations}) => ({violations}))"
HARMLESS = (
    # Chromium logs the status of an error page as a console error.
    "Failed to load resource: the server responded with a status of",
    # Leaving a page cuts off its poll, which htmx logs. A poll that gets an error status is still caught.
    *(f"htmx:{event}" for event in ("afterRequest", "sendAbort", "sendError")),
)


# Playwright's event loop must not outlive the module: Django refuses to run queries beside one.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, CHROMIUMS)), None)
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def new_page(browser):
    """Opens a page with its own cookies. A CSP violation, script error or missing file fails the test."""
    contexts, complaints = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**{"viewport": DESKTOP, "locale": "en-GB"} | options))
        page = contexts[-1].new_page()

        def on_console(message):
            if message.type == "error" and not message.text.startswith(HARMLESS):
                complaints.append(message.text)

        def on_response(response):
            if response.status >= 400 and not response.request.is_navigation_request():
                complaints.append(f"{response.status} from {response.url}")

        page.on("console", on_console)
        page.on("response", on_response)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def check():
    """`check(page)` runs axe, with its layout rules at phone width too, and objects to sideways scrolling."""
    every_rule = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": 1}}, "preload": 0}
    layout_rules = every_rule | {"runOnly": ["target-size", "scrollable-region-focusable"]}

    def check_page(page):
        page.evaluate(AXE_SCRIPT)
        for viewport, options in ((PHONE, layout_rules), (DESKTOP, every_rule)):
            page.set_viewport_size(viewport)
            where = f"{page.url} at {viewport['width']} px"
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], where
            results = AxeResults(page.evaluate(VIOLATIONS, options))
            assert not results.violations_count, f"{where}\n{results.generate_report()}"

    return check_page


@pytest.fixture
def illustrate():
    """`illustrate(page or locator, name)` renews docs/images/NAME.png when HEARTDSS_SCREENSHOTS is set."""

    def save(subject, name, **options):
        if os.environ.get("HEARTDSS_SCREENSHOTS"):
            subject.screenshot(path=IMAGES / f"{name}.png", **options)

    return save
