"""A hospital's own file, from upload to confirmed, with the review sent once."""

import re

import numpy as np
from playwright.sync_api import expect

from tests import made_up
from tests.browser import clinic
from tests.site import PASSWORD

PAIN = {"none": "D", "non_anginal": "C", "atypical_angina": "B", "typical_angina": "A"}


def register(rows=200):
    table, random = made_up.hospital(rows), np.random.default_rng(0)
    columns = {
        "Hosp No": [f"H{number}" for number in random.choice(900_000, rows, replace=False)],
        "Contact": 7_700_900_000 + random.integers(0, 99_999, rows),
        "Years": table.age,
        "Gender": table.sex.map({"male": 1, "female": 2}),
        "Symptom class": table.chest_pain.map(PAIN),
        "SBP": table.resting_bp,
        "Chol (mmol/L)": (table.cholesterol / 38.67).round(1),
        "LVEF": [-99, *random.integers(40, 70, rows - 1)],
        "Smoker": random.choice(["Yes", "No"], rows),
        "ETT top rate": table.max_heart_rate,
        "ETT pain": table.exercise_angina.map({"yes": "Y", "no": "N"}),
        "ETT ST shift": (table.st_depression / 10).round(2),
        "Slope": table.st_slope.str[0].str.upper(),
        "Ward": random.choice(["East", "West"], rows),
        "Normal angiogram": table.outcome.map({"absent": "Yes", "present": "No"}),
    }
    return table[[]].assign(**columns), table


def test_fifteen_columns_are_confirmed_in_one_pass(site, new_page, check):
    page = clinic.sign_in(new_page(base_url=site.url), "admin", PASSWORD)
    page.set_default_timeout(60_000)
    file, truth = register()
    page.goto("/admin/datasets/upload/")
    page.get_by_label("File").set_input_files(
        {"name": "cath.csv", "mimeType": "text/csv", "buffer": made_up.as_csv(file)}
    )
    clinic.press(page, "Upload and review")

    def choose(label, option):
        page.get_by_label(label).select_option(option)

    page.get_by_role("radio", name=re.compile("^Normal angiogram")).check()
    choose("Meaning of “No” in “Normal angiogram”", "present")
    choose("Meaning of “Yes” in “Normal angiogram”", "absent")
    for column, meanings in {
        "Gender": {1: "male", 2: "female"},
        "Slope": {"U": "upsloping", "F": "flat", "D": "downsloping"},
    }.items():
        for value, meaning in meanings.items():
            choose(f"Meaning of “{value}” in “{column}”", meaning)
    page.get_by_label("Treat them as not recorded").check()
    page.get_by_role("radio", name=re.compile("^Coronary")).check()
    page.get_by_label("Who are these patients?").fill("Made up for a test")
    findings = {"Years": "age", "Symptom class": "chest_pain", "ETT top rate": "max_heart_rate"}
    for column, finding in (
        findings | {"ETT pain": "exercise_angina", "ETT ST shift": "st_depression"}
    ).items():
        page.locator("summary", has_text=column).filter(has=page.get_by_text(column, exact=True)).click()
        with page.expect_response(re.compile("column=")):
            choose(f"Read “{column}” as", finding)
    for meaning, value in PAIN.items():
        page.get_by_role("combobox", name=f"Meaning of “{value}” in “Symptom class”").select_option(meaning)
    page.get_by_role("combobox", name="Unit of “ETT ST shift”").select_option("mV")
    page.get_by_label("Use “Ward”").uncheck()
    page.get_by_label("I have looked at the columns").check()
    check(page)
    clinic.press(page, "Confirm the dataset")

    expect(page.get_by_text("200 patients, 11 findings")).to_be_visible()
    expect(page.get_by_role("row", name="ST depression")).to_contain_text("mV, converted to mm")
    expect(page.get_by_role("row", name=re.compile("^Disease"))).to_contain_text(
        str((truth.outcome == "present").sum())
    )
    check(page)
