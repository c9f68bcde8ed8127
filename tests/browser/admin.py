"""Steps that an admin's journeys share."""

import pytest
from playwright.sync_api import expect

from tests.browser import clinic
from tests.site import PASSWORD


@pytest.fixture
def sign_in(site, new_page):
    def as_user(name, password=PASSWORD):
        page = new_page(base_url=site.url)
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: pytest.fail(f"A script ran: {dialog.message}"))
        return clinic.sign_in(page, name, password)

    return as_user


@pytest.fixture
def page(sign_in):
    return sign_in("admin")


def follow(page, name):
    with page.expect_navigation():
        page.locator("main").get_by_role("link", name=name, exact=True).first.click()


def charts_are_drawn(page, count):
    expect(page.locator("figure img")).to_have_count(count)
    for image in page.locator("figure img").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
