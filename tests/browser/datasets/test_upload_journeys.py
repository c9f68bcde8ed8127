"""From an upload to a result, in a real browser, on a real site with its worker."""

import re

from playwright.sync_api import expect

from tests import made_up
from tests.browser.admin import charts_are_drawn, follow, page, sign_in
from tests.browser.clinic import STABLE, enter, press, shows
from tests.browser.datasets.steps import (
    made_up_file,
    state_outcome,
    take_suggestions,
    train_new_model,
    upload,
)
from tests.real_data import real_file

__all__ = ["page", "sign_in"]  # fixtures
MARKUP = "<script>alert(1)</script>"


def test_kaggles_inverted_file_goes_from_upload_to_the_right_result(page, sign_in, check, illustrate):
    upload(page, real_file("recoded/kaggle303_heart.csv"))
    shows(page, "The outcome seems to be inverted")
    expect(page.locator(".question :is(input:checked, option:checked:not([value='']))")).to_have_count(0)
    illustrate(page, "admin-review")
    check(page)
    state_outcome(page, "Referred for angiography in Cleveland")
    press(page, "Confirm the dataset")
    expect(page.get_by_role("alert")).to_contain_text("Answer this before you confirm")
    expect(page.get_by_label("Who are these patients?")).to_have_value(
        "Referred for angiography in Cleveland"
    )
    check(page)

    take_suggestions(page)
    expect(page.get_by_label("Meaning of “1” in “target”")).to_have_value("absent")
    press(page, "Save and check again")
    shows(page, "No question is open")
    shows(page, "of these patients are also in “statlog”")
    page.locator(".answered > summary").click()
    page.get_by_role("group", name="Column “thal”").get_by_role("link", name="change how it is read").click()
    expect(page.get_by_label("Read “thal” as")).to_be_visible()
    check(page)
    press(page, "Confirm the dataset")
    expect(page.get_by_role("row", name=re.compile("^Disease"))).to_contain_text("138")
    check(page)
    train_new_model(page, "kaggle")

    clinician = sign_in("clinician")
    for example, headline in {
        "Exertional angina": "is likely",
        "Normal work-up": "unlikely|not excl",
    }.items():
        clinician.goto("/?model=kaggle")
        follow(clinician, example)
        press(clinician, "Assess")
        expect(clinician.get_by_role("heading", level=1)).to_contain_text(re.compile(headline))
        shows(clinician, "kaggle")


def test_a_workbook_with_other_columns_goes_from_upload_to_a_result(page, sign_in, check):
    upload(page, real_file("other/Z-Alizadeh sani dataset.xlsx"))
    take_suggestions(page)
    state_outcome(page, "Referred for angiography in Tehran")
    page.get_by_label("Find a column").fill("typical chest")
    page.locator("#columns summary:visible").click()
    page.get_by_label("Label of “Typical Chest Pain”").fill("Typical pain (1 for yes)")
    check(page)
    press(page, "Confirm the dataset")
    expect(page.get_by_role("row", name=re.compile("^Disease"))).to_contain_text("216")
    train_new_model(page, "tehran")

    clinician = sign_in("clinician")
    clinician.goto("/?model=tehran")
    enter(clinician, STABLE)
    clinician.get_by_label("Age", exact=False).first.fill("68")
    clinician.get_by_role("group", name="Typical pain (1 for yes)").get_by_label("Yes").check()
    press(clinician, "Assess")
    expect(clinician.get_by_role("heading", level=1)).to_have_text(
        "Obstructive coronary artery disease is likely"
    )
    clinician.goto("/models/tehran/versions/1/")
    shows(clinician, "Referred for angiography in Tehran")
    charts_are_drawn(clinician, 4)


def test_a_wide_files_columns_are_edited_one_at_a_time(page, check):
    upload(page, real_file("other/arrhythmia.data"))
    shows(page, "280 columns")
    page.get_by_role("group", name="columns with the same question").get_by_label("Keep them").check()
    page.get_by_label("Find a column").fill("column_15")
    page.locator("#columns summary:visible").first.click()
    page.get_by_label("Label of “column_15”").fill("Heart rate")
    check(page)
    with page.expect_navigation():
        page.get_by_label("Unit of “column_15”").press_sequentially("beats/min\n")
    shows(page, "Your answers are saved. 2 questions are open.")
    expect(page.locator("#columns summary", has_text="Heart rate")).to_contain_text("163 beats/min")
    page.goto("/admin/datasets/")
    check(page)
    follow(page, "arrhythmia")
    follow(page, "Discard this upload")
    press(page, "Discard and erase")
    shows(page, "its file is erased")


def test_many_classes_and_markup_in_a_file_stay_readable_text(page, check):
    table = made_up.hospital(570)[["age", "cholesterol"]].assign(
        outcome=[f"kind {n % 19}" for n in range(570)]
    )
    table["outcome"] = table["outcome"].replace("kind 0", MARKUP)
    table[MARKUP] = table.index % 19 + table["age"] % 4 + table["cholesterol"] / 1000
    table["=1+1"] = table["age"].mod(2).map({0: MARKUP, 1: "=1+1"})
    upload(page, made_up_file("kinds.csv", table))
    take_suggestions(page)
    state_outcome(page, MARKUP, other="Kind of rhythm")
    press(page, "Confirm the dataset")
    expect(page.get_by_role("rowheader", name="=1+1")).to_be_visible()
    train_new_model(page, "kinds")
    page.goto("/models/kinds/versions/1/")
    for folded in page.locator("details[data-printed] > summary").all():
        folded.click()
    shows(page, "With 19 outcomes")
    expect(page.get_by_role("rowheader", name=MARKUP, exact=True)).to_be_visible()
    charts_are_drawn(page, 2)
    check(page)
    page.goto("/models/kinds/versions/1/chosen.svg")  # by itself, an SVG is a document that could run scripts
    expect(page.locator("text", has_text=MARKUP)).to_have_count(1)


def test_a_large_file_is_read_by_the_worker_tested_on_and_withdrawn(page, check):
    upload(page, {"name": "cut.csv", "mimeType": "text/csv", "buffer": b"age,outcome\n50,absent\n1,2,3\n"})
    expect(page.get_by_role("alert")).to_contain_text("Line 3")
    check(page)

    registry = made_up_file("registry.csv", made_up.hospital(6000, seed=4))
    upload(page, registry | {"buffer": registry["buffer"] + b"1," * 20 + b"1\n"})
    shows(page, "Line 6002")
    check(page)
    follow(page, "Discard this upload")
    press(page, "Discard and erase")

    upload(page, registry)
    shows(page, "Review registry.csv")
    take_suggestions(page)
    state_outcome(page, "A made-up registry")
    press(page, "Confirm the dataset")
    shows(page, "Train from this dataset")
    dataset = page.url

    page.goto("/admin/runs/new/")
    page.get_by_text("Require or exclude findings").click()
    page.get_by_role("checkbox", name="registry").check()
    expect(page.get_by_label("Always use Age")).to_be_visible()

    page.goto("/admin/models/coronary/versions/1/")
    follow(page, "Test on another dataset")
    page.get_by_label("registry").check()
    check(page)
    press(page, "Run the test")
    shows(page, "Export the scores")
    charts_are_drawn(page, 3)
    check(page)
    follow(page, "Version 1")
    check(page)
    follow(page, "Facts")
    shows(page, "A made-up registry")
    charts_are_drawn(page, 4)
    check(page)

    page.goto(dataset)
    follow(page, "Withdraw")
    check(page)
    page.get_by_label("I understand").check()
    press(page, "Withdraw and erase")
    shows(page, "Only this description remains")
