"""From a first assessment to a model that has learned from it, with no pointer."""

import re

from playwright.sync_api import expect

from tests.browser.clinic import shows
from tests.site import PASSWORD

MOST_TABS = 80
IS_UNCOVERED = """element => {
    const box = element.getClientRects()[0];
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return element.contains(top) && getComputedStyle(element).outlineStyle != 'none';
}"""


class Keyboard:
    def __init__(self, page):
        self.page, self.press = page, page.keyboard.press

    def reach(self, target):
        """Tabs to it, and requires that its focus can be seen."""
        for _ in range(MOST_TABS):
            if target.evaluate("element => element == document.activeElement"):
                assert target.evaluate(IS_UNCOVERED), target
                return
            self.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def type(self, label, text):
        self.reach(self.page.get_by_role("textbox", name=label))
        self.page.keyboard.type(text)

    def choose(self, group, position):
        """Tab stops only at a group's chosen radio, or at its first."""
        radios = self.page.get_by_role("group", name=group).get_by_role("radio").all()
        start = next((at for at, radio in enumerate(radios) if radio.is_checked()), 0)
        self.reach(radios[start])
        for key in ["Space", *["ArrowDown"] * ((position - start) % len(radios))]:
            self.press(key)

    def unfold(self, name):
        self.reach(self.page.locator("summary", has_text=name).first)
        self.press("Enter")

    def tick(self, name):
        box = self.page.get_by_role("checkbox", name=name)
        self.reach(box)
        if not box.is_checked():
            self.press("Space")

    def go(self, role, name):
        self.reach(self.page.get_by_role(role, name=name).first)
        with self.page.expect_navigation():
            self.press("Enter")


def test_a_patient_is_assessed_tested_confirmed_and_learned_from_by_keyboard(site, page):
    keys = Keyboard(page)
    page.goto(site.url)
    keys.type("Username", "admin")
    keys.type("Password", PASSWORD)
    keys.go("button", "Sign in")

    keys.reach(page.get_by_role("link", name="Skip to the content"))
    keys.press("Enter")
    expect(page.locator("main")).to_be_focused()
    keys.choose("Presentation", 0)
    keys.type("Age", "58")
    keys.choose("Sex", 1)
    keys.choose("Chest pain", 3)
    keys.unfold("Exercise test")
    keys.type("Maximum heart rate", "152 bpm")
    keys.choose("Angina on exercise", 0)
    keys.type("ST depression", "1,1")
    keys.go("button", "Assess")
    shows(page, "How it adds up")

    finding = "Stress imaging"
    keys.go("link", "Add result")
    keys.press("Tab")
    expect(page.get_by_role("group", name=finding).get_by_role("radio").first).to_be_focused()
    keys.choose(finding, 1)
    keys.go("button", "Assess again")
    shows(page, "Before this amendment")

    keys.go("link", "Record a CT angiogram")
    keys.choose("What did it show?", 3)
    keys.type("Date of the test", "01012020")
    keys.go("button", "Record the CT angiogram")
    shows(page, "CAD-RADS 3")

    keys.go("link", re.compile("^Admin$"))
    keys.go("link", re.compile("^Models$"))
    keys.go("link", re.compile("^coronary$"))
    keys.go("button", "Make a dataset of the confirmed cases")
    shows(page, "with 1 confirmed case")
    keys.go("link", "Train from this dataset")
    keys.tick("Confirmed coronary cases")
    keys.tick("statlog")
    keys.choose(re.compile("^Model$"), 0)
    keys.go("button", "Start training")
    expect(page.locator("main")).to_contain_text("Version 2 is trained", timeout=240_000)
    keys.go("link", "Review it before it goes live")
    shows(page, "271")
