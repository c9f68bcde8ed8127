"""An analyst takes Hungary's patients from a file to a live version and its report."""

import re

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser.clinic import follow, press, shows, sign_in
from tests.real_data import real_file

POPULATION = "Patients referred for angiography in Budapest in the 1980s"


def test_hungary_is_tested_recalibrated_compared_made_live_and_reported(site, new_page, check, tmp_path):
    page = new_page(base_url=site.url)
    page.set_default_timeout(60_000)
    sign_in(page, "admin")

    page.goto("/admin/datasets/upload/")
    content = real_file("uci/processed.hungarian.data").read_bytes()
    page.get_by_label("File").set_input_files(
        {"name": "Hungary.csv", "mimeType": "text/csv", "buffer": content}
    )
    press(page, "Upload and review")
    for suggestion in page.get_by_label(re.compile("Suggested|checked the suggestions")).all():
        if suggestion.is_visible():
            suggestion.check()
    page.get_by_role("radio", name=re.compile("^Coronary")).check()
    page.get_by_label("Who are these patients?").fill(POPULATION)
    press(page, "Confirm the dataset")
    shows(page, "Export the cases")

    page.goto("/admin/models/coronary/versions/1/")
    follow(page, "Test on another dataset")
    page.get_by_role("radio", name="Hungary").check()
    press(page, "Run the test")
    shows(page, re.compile(r"Of the \d+ called “unlikely”, \d had disease"))
    shows(page, "as most patients lacked them")
    expect(page.get_by_role("row", name=re.compile("^Female"))).to_contain_text("15%")
    check(page)

    follow(page, "Recalibrate")
    expect(page.get_by_role("radio", name="Hungary")).to_be_checked()
    press(page, "Recalibrate")
    shows(page, "Version 2 is recalibrated")
    follow(page, "Review it before it goes live")
    shows(page, re.compile(r"On 29\d patients that neither was fitted to"))
    press(page, "Make version 2 live")
    shows(page, "Version 2 is live")

    page.goto("/admin/models/coronary/versions/2/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    saved = tmp_path / download.value.suggested_filename
    download.value.save_as(saved)

    report = new_page(offline=True)
    report.goto(saved.as_uri())
    expect(report.locator("img")).to_have_count(3)
    for image in report.locator("img").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    check(report)
    report.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    pages = [" ".join(each.extract_text().split()) for each in PdfReader(tmp_path / "report.pdf").pages]
    assert len(pages) <= 8
    for first_page in ("made so by admin", POPULATION, "had disease", "Beside version 1"):
        assert first_page in pages[0]
