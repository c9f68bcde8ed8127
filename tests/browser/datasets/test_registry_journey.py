"""A clinic's registry over three quarters, answering only what is new, to a live version."""

import re

import numpy as np
from playwright.sync_api import expect

from tests import made_up
from tests.browser.admin import page, sign_in
from tests.browser.clinic import press, shows
from tests.browser.datasets.steps import (
    made_up_file,
    state_outcome,
    take_suggestions,
    train_new_model,
    upload,
)

__all__ = ["page", "sign_in"]  # fixtures
ROWS = 150


def export(quarter, *, stents, statins):
    """Half of its patients had no angiogram."""
    table, random = made_up.hospital(ROWS, seed=20 + quarter), np.random.default_rng(quarter)
    columns = {
        "Hosp No": [f"Q{quarter}-{row:04}" for row in range(ROWS)],
        "Age": table.age,
        "Legal Sex": table.sex.map({"male": 1, "female": 2}),
        "Chest pain": table.chest_pain,
        "SBP": table.resting_bp,
        "Peak HR": table.max_heart_rate,
        "Exercise angina": table.exercise_angina,
        "ST depression": table.st_depression,
        "Stents": random.choice(stents, ROWS),
        "Statin": random.choice(statins, ROWS),
        "Sent by": random.choice(["GP", "ED"], ROWS),
        "Angiogram": table.outcome.map({"absent": "Normal", "present": "CAD"})[::2],
    }
    return table[[]].assign(**columns)


def open_questions(page):
    return page.locator("section > fieldset.question > legend")


def test_three_quarters_are_confirmed_by_answering_only_what_is_new(page, check, illustrate):
    upload(page, made_up_file("first.csv", export(1, stents=[0, 0, 1, 2], statins=["Y", "N"])))
    take_suggestions(page)
    page.get_by_label("Meaning of “1” in “Legal Sex”").select_option("male")
    page.get_by_label("Meaning of “2” in “Legal Sex”").select_option("female")
    expect(page.get_by_label("Keep them as untested patients")).to_be_checked()
    state_outcome(page, "A made-up chest-pain clinic")
    press(page, "Confirm the dataset")
    shows(page, "75 patients with an outcome, 75 untested, 10 findings")
    check(page)

    second = export(2, stents=[0, 1], statins=["Y", "N", "N", "Intolerant"])
    upload(page, made_up_file("second.csv", second))
    expect(open_questions(page)).to_have_text(["Column “Statin”"])
    page.get_by_label("Meaning of “Intolerant” in “Statin”").select_option("no")
    check(page)
    illustrate(page, "admin-next-quarter")
    press(page, "Confirm the dataset")
    shows(page, "75 untested, 10 findings")

    third = export(3, stents=[0], statins=["Y", "Intolerant"])
    third["Sent by"] = [f"Ada Quill 0113 496 0{row:03}" for row in range(ROWS)]
    third["BMI"] = np.random.default_rng(0).normal(27, 3, ROWS).round(1)
    upload(page, made_up_file("third.csv", third))
    expect(open_questions(page)).to_have_text(["Column “Sent by”"])
    shows(page, "1 to check")
    assert "Quill" not in page.content()
    take_suggestions(page)
    press(page, "Confirm the dataset")
    shows(page, "Column “Sent by” is left out")

    train_new_model(page, "registry", also=["first", "second"])
    shows(page, "Version 1 is live")
    shows(page, re.compile(r"\b225\b"))  # the tested patients of all three
    page.goto("/admin/datasets/")
    check(page)
