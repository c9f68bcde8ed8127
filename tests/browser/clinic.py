"""Steps that the clinician's browser tests share."""

import re

from playwright.sync_api import expect

from tests.site import PASSWORD

expect.set_options(timeout=60_000)

STABLE = {"Presentation": "Stable"}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    link = page.get_by_role("link", name=name, include_hidden=True).first
    for folded in link.locator("xpath=ancestor::details[not(@open)]/summary").all():
        folded.click()
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)


def sign_in(page, name, password=PASSWORD):
    page.goto("/sign-in/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(password)
    press(page, "Sign in")
    return page


def enter(page, findings):
    """By label: text for a box, or the start of an option's label for radios. It opens a folded test."""
    for label, value in findings.items():
        radios = page.get_by_role("group", name=label, include_hidden=True).and_(page.locator("fieldset"))
        field = radios if radios.count() else page.get_by_label(label)
        for folded in field.locator("xpath=ancestor::details[not(@open)]/summary").all():
            folded.click()
        if radios.count():
            radios.get_by_role("radio", name=re.compile(f"^{value}")).first.check()
        else:
            field.fill(value)


def record_ct(page, grade):
    follow(page, "Record a CT angiogram")
    enter(page, {"What did it show?": f"CAD-RADS {grade}", "Date of the test": "2020-01-01"})
    press(page, "Record the CT angiogram")
