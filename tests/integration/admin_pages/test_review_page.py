import random
import re

import numpy as np
import pandas as pd
import pytest
from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.html import parse_html

from predictor import jobs
from predictor.models import Dataset
from predictor.services.datasets import datasets, received_files
from predictor.web.admin.review.columns import MEANINGS
from predictor.web.admin.review.parts import QuickSelect
from tests import made_up
from tests.integration.admin_pages.admin_browser import CORONARY, Screen

MARKUP = "<script>alert(1)</script>"


def ward(seed=0):
    """Its outcome and its thallium scan are in codes, and it has columns of its own."""
    table, rng = made_up.hospital(120, seed), np.random.default_rng(seed)
    return table.assign(
        thallium=table["thallium"].map({"normal": 3, "fixed_defect": 6, "reversible_defect": 7}),
        ldl=rng.normal(120, 25, len(table)).round(),
        tobacco=rng.choice(["never", "ex", "current", "declined"], len(table)),
        outcome=table.pop("outcome").map({"absent": 1, "present": 2}),
    )


def accepted(screen):
    return {box["name"]: "on" for box in screen.inputs(type="checkbox") if not box["name"].endswith("-used")}


def latest():
    return Dataset.objects.latest("pk")


@pytest.fixture(params=["while the admin waits", "by a worker"])
def read(request, desk, monkeypatch):
    """Gives the page that a reading ends on, wherever the file is read."""
    if request.param == "by a worker":
        monkeypatch.setattr(received_files, "MOST_BYTES_HERE", 0)

    def finish(screen):
        assert ("Waiting for a worker" in screen.text) == (request.param == "by a worker")
        jobs.run_due()
        return desk.open(screen.address)

    return finish


def test_a_clean_file_needs_only_its_outcome_and_population(desk):
    review = desk.upload(made_up.hospital(60))
    assert "Nothing in this file is in doubt" in review.text
    refused = desk.send(review, confirm="")
    assert "Say what the outcome is" in refused.text
    assert "Say who the patients are" in refused.text
    assert "60 patients, 13 findings" in desk.send(refused, CORONARY, confirm="").text


def test_a_form_sent_back_untouched_answers_nothing_and_changes_nothing(desk, read):
    review = read(desk.upload(ward()))
    asked = latest().reading["questions"]
    assert len(asked) == 3
    assert all(question["proposed"] for question in asked)
    after = read(desk.send(review, CORONARY, confirm=""))
    assert latest().answers == {"label": None, "coronary": True, "columns": {}, "replies": {}}
    assert after.text.count("Error: Answer this before you confirm") == 2
    assert "Error: Tick this before you confirm" in after.text
    assert after.value("population") == CORONARY["population"]


def test_each_value_is_shown_with_its_count_and_disease_rate(desk):
    table = ward()
    normal = table[table["thallium"] == 3]
    assert f"3 {len(normal)} {(normal['outcome'] == 2).mean():.0%} Normal" in desk.upload(table).text


@pytest.mark.parametrize("flutters", [40, 60, 80])
def test_the_rates_of_another_outcome_are_headed_by_the_class_that_they_count(desk, flutters):
    table = ward().assign(outcome=["flutter"] * flutters + ["sinus"] * (120 - flutters))
    review = desk.send(desk.upload(table), outcome="other")
    event = re.search("Rows Outcome “(.+?)”", review.text)[1]
    normal = table[table["thallium"] == 3]
    assert f"3 {len(normal)} {(normal['outcome'] == event).mean():.0%} " in review.text


def test_a_chosen_meaning_outranks_the_accepted_suggestions(desk, read):
    table = ward()
    review = read(desk.upload(table))
    read(
        desk.send(
            review, CORONARY | accepted(review) | {"Meaning of “6” in “thallium”": "missing"}, confirm=""
        )
    )
    assert latest().class_counts["present"] == (table["outcome"] == 2).sum()
    assert latest().missing["thallium"] == (table["thallium"] == 6).sum()


def test_only_what_was_changed_is_kept_as_a_columns_answer(desk):
    review = desk.send(
        desk.upload(ward()),
        {
            "Label of “ldl”": "LDL cholesterol",
            "Meaning of “ex” in “tobacco”": "Former smoker",
            "Meaning of “declined” in “tobacco”": "",
            "Read “resting_bp” as": "ignored",
        },
    )
    expected = {
        "ldl": {"label": "LDL cholesterol"},
        "tobacco": {"role": "feature", "values": {"ex": "Former smoker", "declined": "missing"}},
        "resting_bp": {"role": "ignored"},
    }
    assert latest().answers["columns"] == expected
    desk.send(review, {"Unit of “ldl”": "mg/dL"})
    assert latest().answers["columns"] == expected | {"ldl": {"label": "LDL cholesterol", "unit": "mg/dL"}}


def test_saving_keeps_the_outcome_and_population_and_confirms_nothing(desk, read):
    review = read(desk.upload(made_up.hospital(60)))
    stated = {"outcome": "other", "outcome_name": "Infarct", "population": "Ward 7", "name": "Autumn"}
    saved = read(desk.send(review, stated))
    assert {name: saved.value(name) for name in stated} == stated
    assert latest().status == "needs_review"


def test_a_refused_answer_is_shown_at_its_field_with_everything_that_was_typed(desk, read):
    review = read(desk.upload(ward()))
    typed = {"Read “cholesterol” as": "age", "Read “ldl” as": "age"}
    typed |= {"Label of “tobacco”": "Smoker", "population": "Ward 7"}
    refused = read(desk.send(review, typed | {"Meaning of “1” in “outcome”": "absent"}))
    assert "Read “ldl” as: The column “cholesterol” is already this finding" in refused.text
    assert {label: refused.value(label) for label in typed} == typed
    read(desk.send(refused, {"Read “cholesterol” as": "cholesterol", "Read “ldl” as": "number"}))
    assert latest().answers["columns"] == {"tobacco": {"label": "Smoker"}}
    assert latest().answers["replies"] == {"classes:outcome": {"1": "absent"}}


def test_a_columns_new_meaning_forgets_the_replies_about_its_old_one(desk):
    review = desk.upload(ward())
    review = desk.send(review, accepted(review))
    desk.send(review, {"Read “thallium” as": "category"})
    assert sorted(latest().answers["replies"]) == ["classes:outcome", "keep"]
    assert latest().job.error == ""


def test_another_column_can_be_made_the_outcome_but_not_two(desk):
    review = desk.upload(ward())
    both = desk.send(review, {"Read “tobacco” as": "label", "Read “sex” as": "label"})
    assert "Only one column can be the outcome" in both.text
    desk.send(both, {"Read “sex” as": "sex", "Read “outcome” as": "ignored"})
    assert latest().reading["label"]["column"] == "tobacco"


def test_last_months_answers_are_offered_and_can_be_forgotten(desk):
    review = desk.upload(ward(), "march.csv")
    desk.send(review, CORONARY | accepted(review), confirm="")
    review = desk.upload(ward(seed=1), "april.csv")
    assert "is read as “march”" in review.text
    assert review.value("Meaning of “2” in “outcome”") == "present"
    assert review.value("population") == CORONARY["population"]
    afresh = desk.send(review, afresh="")
    assert afresh.value("Meaning of “2” in “outcome”") == ""
    assert "is read as “march”" not in afresh.text


def test_a_thousand_columns_get_their_fields_one_at_a_time(desk, monkeypatch):
    monkeypatch.setattr(received_files, "MOST_BYTES_HERE", 2**20)
    numbers = np.random.default_rng(0).normal(50, 5, (30, 999)).round(1)
    table = pd.DataFrame(numbers).add_prefix("m").assign(outcome=["absent", "present"] * 15)
    review = desk.upload(table)
    assert len(review.choices) < 20
    link = [given["href"] for tag, given in review.tags if given.get("href", "").startswith("?column=")][700]
    opened = Screen(desk.client.get(review.address + link))
    fragment = Screen(desk.client.get(review.address + link, headers={"HX-Request": "true"}))
    assert fragment.name_of("Label of “m700”") == opened.name_of("Label of “m700”")
    desk.send(opened, {"Label of “m700”": "QT interval"})
    assert latest().answers["columns"] == {"m700": {"label": "QT interval"}}


def test_columns_with_the_same_question_take_one_answer_unless_given_their_own(desk):
    table = made_up.hospital(100)[["age", "resting_bp", "cholesterol", "max_heart_rate", "outcome"]]
    table.iloc[0, :4] = 5000
    refused = desk.send(desk.upload(table), CORONARY, confirm="")
    assert "4 columns with the same question: Answer this" in refused.text
    assert refused.text.count("Error: Answer this") == 1
    for_all, for_age, *_ = (radio["name"] for radio in refused.inputs(type="radio", value="missing"))
    desk.send(refused, {for_all: "missing", for_age: "leave_out"})
    replies = latest().answers["replies"]
    assert replies.pop("impossible:age") == "leave_out"
    assert list(replies.values()) == ["missing"] * 3


@pytest.mark.parametrize("seed", range(3))
def test_any_choices_are_saved_or_refused_in_words_and_saving_again_changes_nothing(desk, seed):
    rng, review = random.Random(seed), desk.upload(ward())
    for _ in range(6):
        names = rng.sample(sorted(review.choices), 3)
        review = desk.send(review, {name: rng.choice(review.choices[name]) for name in names})
        assert not re.search(r"(columns|replies)\.\w", review.text)
        saved = latest().reading
        desk.send(review)
        assert latest().reading == saved


def test_confirming_twice_makes_one_dataset_and_keeps_nothing_of_the_form(desk):
    review = desk.upload(made_up.hospital(60))
    first, second = (desk.send(review, CORONARY, confirm="") for _ in range(2))
    assert ["were not used" in each.text for each in (first, second)] == [False, True]
    assert datasets.ready().count() == 2
    assert latest().form_data == {}


def test_a_damaged_file_is_refused_with_its_lines(desk, read):
    table = pd.DataFrame({"age": [50, 60, 70], "outcome": ["absent", "present", "absent"]})
    file = made_up.as_csv(table) + b"1,2,3\n"
    screen = desk.post("/admin/datasets/upload/", {"file": SimpleUploadedFile("cut.csv", file)})
    if "could not be read" not in screen.text:
        screen = read(screen)
    assert "The file could not be read Line 5" in screen.text


def test_markup_in_a_file_stays_text(desk):
    table = ward().rename(columns={"ldl": MARKUP}).replace({"ex": MARKUP, "never": "=1+1"})
    review = desk.upload(table.assign(thallium=table["thallium"].replace(6, MARKUP)))
    assert MARKUP in review.text
    assert MARKUP not in review.response.content.decode()


@pytest.mark.parametrize("chosen", [None, "age", f'"{MARKUP}'])
def test_the_quick_select_is_written_as_djangos_own(chosen):
    choices = [("", "Choose…"), (f'"{MARKUP}', MARKUP), *MEANINGS]
    ours, theirs = (
        parse_html(widget({"data-suggested": f'"{MARKUP}'}, choices).render("c1", chosen, {"id": "id_c1"}))
        for widget in (QuickSelect, forms.Select)
    )
    assert ours == theirs


def test_a_form_from_an_out_of_date_tab_is_refused_in_words(desk):
    stale = desk.upload(ward())
    desk.send(stale, {"Read “ldl” as": "ignored"})
    assert "another tab" not in desk.send(stale, {"Read “ldl” as": "ignored"}).text  # a double click
    assert "another tab" in desk.send(stale, CORONARY | accepted(stale), confirm="").text
    assert (latest().status, latest().answers["columns"]) == ("needs_review", {"ldl": {"role": "ignored"}})


def test_a_column_that_is_unticked_and_ticked_again_keeps_its_mapping(desk):
    review = desk.upload(ward().rename(columns={"max_heart_rate": "Top"}))
    mapping = {"Read “Top” as": "max_heart_rate", "Meaning of “ex” in “tobacco”": "Former"}
    review = desk.send(review, accepted(review) | mapping)
    mapped, boxes = latest().reading["columns"], [f"Use “{name}”" for name in ("Top", "tobacco", "thallium")]
    for box in boxes:
        del review.sent[review.name_of(box)]
    review = desk.send(review)
    assert sum(column["role"] == "ignored" for column in latest().reading["columns"]) == 3
    desk.send(review, dict.fromkeys(boxes, "on"))
    assert (latest().reading["columns"], latest().reading["ready"]) == (mapped, True)
