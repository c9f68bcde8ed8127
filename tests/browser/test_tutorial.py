"""A new user follows docs/tutorial.md. Each label that it sets in bold, and each quotation, must be real."""

import re
import subprocess

from playwright.sync_api import expect

from tests.browser.clinic import enter, follow, press, shows
from tests.site import PASSWORD, ROOT

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_leads_from_a_first_diagnosis_to_a_live_model(new_site, page):
    site = new_site()
    page.set_default_timeout(60_000)
    steps = re.split(r"^## \d\. ", TUTORIAL, flags=re.MULTILINE)
    seen = []

    def do(action, *labels):
        for label in labels:
            seen.append(page.locator("body").inner_text())
            action(page, label)

    def choose(page, label):
        page.get_by_label(re.compile(rf"^\s*{label}")).first.check()

    def end_of_step(number):
        text = " ".join(" ".join([*seen, page.locator("body").inner_text()]).split())
        named = re.findall(r"(?:\*\*|“)(.+?)(?:\*\*|”)", " ".join(steps[number].split()))
        assert named
        assert [each for each in named if each not in text] == []
        seen.clear()

    page.goto(site.set_up_link)
    page.get_by_label("Username").fill("admin")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    do(choose, "Patients of a chest-pain clinic")
    do(press, "Create the admin")
    end_of_step(1)

    do(follow, "Exertional angina")
    do(press, "See the result")
    do(follow, "Add result")
    enter(page, {"Stress imaging": "Normal"})
    do(press, "Assess again")
    end_of_step(2)

    [script] = re.findall(r"^```sh\n(.*?)^```", steps[3], re.DOTALL | re.MULTILINE)
    subprocess.run(["sh", "-e"], input=script, text=True, cwd=site.folder, check=True, timeout=60)

    do(follow, "Admin", "Datasets", "Upload a dataset")
    page.get_by_label("File").set_input_files(site.folder / "made-up-registry.csv")
    do(press, "Upload and review")
    do(choose, "I have checked the suggestions", "Keep them as untested patients", "Coronary artery disease")
    page.get_by_label("Who are these patients?").fill("Made-up clinic patients")
    do(press, "Confirm the dataset")
    end_of_step(4)

    do(follow, "Models", "coronary", "Version 2", "Test on another dataset")
    do(choose, "made-up-registry")
    do(press, "Run the test")
    shows(page, "Export the scores")
    end_of_step(5)

    do(follow, "Datasets", "made-up-registry", "Train from this dataset")
    do(choose, "coronary")
    do(press, "Start training")
    shows(page, "is trained")
    end_of_step(6)

    do(follow, "Review it before it goes live")
    for row, highest in {"Sex": "Male", "Chest pain": "Typical angina"}.items():
        expect(page.get_by_role("row", name=re.compile(f"^{row} {highest} "))).to_be_visible()
    do(press, "Make version 3 live")
    do(follow, "Assess", "Exertional angina")
    do(press, "See the result")
    shows(page, "coronary version 3")
    end_of_step(7)
