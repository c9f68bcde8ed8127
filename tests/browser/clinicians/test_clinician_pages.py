"""A clinician's pages, in a real browser, on a real site with its worker."""

import io
import re
import unicodedata

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests import made_up
from tests.browser.clinic import STABLE, enter, follow, press, record_ct, shows, sign_in

UNCERTAIN = STABLE | {
    "Age (years)": "58",
    "Sex": "Male",
    "Chest pain": "Typical angina",
    "Resting ECG": "Normal",
    "Maximum heart rate": "152",
    "Angina on exercise": "No",
    "ST depression": "0.5",
}
RISKS = {
    "Family history": "No",
    "Smoking": "Yes",
    "Dyslipidaemia": "No",
    "Hypertension": "Yes",
    "Diabetes": "No",
}
ALARMING = STABLE | {
    "Age (years)": "79",
    "Sex": "Female",
    "Chest pain": "Non-anginal",
    "CT calcium score": "120",
    "Resting ECG": "ST-T",
    "Maximum heart rate": "60",
    "Angina on exercise": "No",
    "ST depression": "-0.5",
    "Perfusion scan": "Normal",
    "Patient reference": "W" * 100,
}
MORE_MODELS = """
from predictor.models import Dataset, User
from tests.integration.pages.other_models import make_live, rhythm_model
make_live("every-finding", Dataset.objects.get())
rhythm_model(User.objects.named("admin"))
"""


@pytest.fixture
def visit(site, new_page):
    return lambda **options: sign_in(new_page(base_url=site.url, **options), "clinician")


def assess(page, findings, address="/"):
    page.goto(address)
    enter(page, findings)
    press(page, "Assess")
    shows(page, "patients like this one")


def verdict_fits_the_first_screen(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    return page.locator(".verdict").evaluate("card => card.getBoundingClientRect().bottom + scrollY") <= 800


def prints_what_it_shows(page, pages):
    """On both papers, and in a wide and a narrow font. Each page names the patient."""
    sentences = page.locator(".verdict :is(h1, p:not(.if-tested), li)").all_text_contents()
    figures = page.locator(":is(.steps, .pulls) td.num").all_text_contents()
    reference = page.locator(".result-head strong").inner_text()
    for font in ("DejaVu Sans", "Liberation Sans"):
        page.evaluate("font => document.body.style.fontFamily = font", font)
        for paper in ("A4", "Letter"):
            sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format=paper))).pages]
            assert len(sheets) in pages, (font, paper)
            assert all(letters(reference) in letters(sheet) for sheet in sheets)
            assert all(letters(sentence) in letters(sheets[0]) for sentence in sentences)
            assert set(figures) <= set(" ".join(sheets).split())
    page.evaluate("document.body.style.fontFamily = ''")


def letters(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def test_a_result_leads_on_to_its_cases_its_note_and_the_history(visit, check):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    enter(page, UNCERTAIN | RISKS | {"Patient reference": "MRN-1042"})
    press(page, "Assess")
    check(page)
    prints_what_it_shows(page, pages={1})

    headline = page.get_by_role("heading", level=1).inner_text()
    follow(page, "Letter")
    page.get_by_role("button", name="Copy the text").click()
    shows(page, "Copied.")
    note = page.evaluate("navigator.clipboard.readText()")
    assert re.search(rf"MRN-1042.*{headline}.*coronary version 1", note, re.DOTALL)
    follow(page, "Back to the result")

    follow(page, "Show the nearest 50")
    check(page)
    follow(page, "Worklist")
    page.get_by_label("Patient reference").fill("mrn-1042")
    press(page, "Search")
    check(page)
    assert "1042" not in page.url
    page.locator("tbody").get_by_role("link").click()
    shows(page, "patients like this one")
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_an_error_takes_the_focus_and_leads_to_its_field(visit, check):
    page = visit()
    enter(page, STABLE | {"Chest pain": "Atypical", "ST depression": "40"})
    press(page, "Assess")
    expect(page.get_by_role("alert")).to_be_focused()
    assert page.title().startswith("Error:")
    check(page)
    page.get_by_role("alert").get_by_role("link").click()
    expect(page.get_by_label("ST depression")).to_be_focused()
    expect(page.get_by_label("ST depression")).to_have_value("40")
    expect(page.get_by_text("Enter elevation as a negative number")).to_be_in_viewport()


def test_the_whole_job_can_be_done_without_javascript(visit):
    page = visit(java_script_enabled=False)
    press(page, "Assess")
    expect(page.get_by_role("alert")).to_be_focused()
    enter(page, UNCERTAIN)
    press(page, "Assess")
    expect(page.get_by_role("button", name=re.compile("Print|Copy"))).to_have_count(0)
    follow(page, "Letter")
    page.get_by_text("As plain text").click()
    expect(page.locator("#text")).to_be_visible()
    follow(page, "Back to the result")
    follow(page, "Add result of Stress imaging")
    enter(page, {"Stress imaging": "Abnormal"})
    press(page, "Assess again")
    shows(page, "Before this amendment")
    record_ct(page, "3")
    shows(page, "CAD-RADS 3")


def test_the_fullest_and_emptiest_results_stay_accessible_and_print_whole(site, visit, check):
    site.command("shell", "-c", MORE_MODELS)
    page = visit()
    for model, findings in [
        ("coronary", STABLE | {"Chest pain": "Non-anginal"}),
        ("every-finding", ALARMING),
    ]:
        assess(page, findings, f"/?model={model}")
        check(page)
        assert verdict_fits_the_first_screen(page)
        prints_what_it_shows(page, pages={1, 2} if findings is ALARMING else {1})
    page.locator(".evidence").evaluate("card => card.style.paddingBottom = '20cm'")
    prints_what_it_shows(page, pages={2, 3})
    page.set_viewport_size({"width": 320, "height": 640})
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    follow(page, "Change or add findings")
    check(page)

    follow(page, "Assess")
    follow(page, "rhythm")
    check(page)
    assess(page, {"Ventricular rate": "140", "Axis": "<script>"}, page.url)
    check(page)
    follow(page, "Worklist")
    check(page)


def test_a_large_batch_goes_through_the_worker_to_a_download(visit, check):
    page = visit()
    follow(page, "Batch")
    check(page)
    patients = made_up.as_csv(made_up.hospital(20_000))
    page.get_by_label("File").set_input_files(
        {"name": "ward.csv", "mimeType": "text/csv", "buffer": patients}
    )
    press(page, "Score the patients")
    shows(page, "The results are ready")
    check(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert len(download.value.path().read_bytes().splitlines()) == 20_001


def test_the_account_and_error_pages_are_accessible(visit, check):
    page = visit()
    for address, status in {"/nowhere/": 404, "/admin/": 403, "/password/": 200}.items():
        assert page.goto(address).status == status
        check(page)
    press(page, "Sign out")
    sign_in(page, "nobody", "wrong")
    check(page)
    for _ in range(4):
        sign_in(page, "nobody", "wrong")
    shows(page, "Too many wrong passwords")
    check(page)
