"""A file that has changed since it was confirmed is never silently read in another way."""

import numpy as np
import pytest

from tests import made_up
from tests.integration.api.test_api_batch_codebooks import (
    GRADES,
    OWN_HEADERS,
    PATIENTS,
    assert_agrees_with_a_test,
    coded,
    confirmed,
    sent,
)

PAIN = {"finding": "chest_pain", "values": {code: name for name, code in GRADES.items()}}


def with_angina(no, yes, rows=PATIENTS.index[:9]):
    angina = np.where(PATIENTS.index.isin(rows), yes, no)
    return PATIENTS.assign(exercise_angina=angina).rename(columns={"exercise_angina": "ETT pain"})


def test_a_rare_unknown_code_in_place_of_a_confirmed_one_is_another_coding(admin_api, api):
    answers = {"columns": {"ETT pain": {"finding": "exercise_angina"}}}
    first = with_angina(0, 1, PATIENTS.index[PATIENTS.exercise_angina == "yes"])
    dataset = admin_api.add_dataset(first, answers=answers)["id"]
    for table in (with_angina(1, 2), with_angina(1, 5), with_angina(1, 2, [0])):
        assert "other values in “ETT pain”" in (sent(api, table)["error"] or "")
        summary = sent(api, table, codebook=dataset)["summary"]
        assert ("never guessed" in summary["notes"][1], summary["unscored"]) == (True, len(table))
    for table in (with_angina(0, 1), with_angina(0, 0)):
        table.loc[50, "ETT pain"] = 2
        assert sent(api, table)["summary"]["unscored"] == 1


@pytest.mark.parametrize("slips", [0, 1])
def test_a_file_with_a_column_renamed_or_exchanged_keeps_its_codebook_in_question(admin_api, api, slips):
    table = coded({"max_heart_rate": "ETT top rate"}).assign(chest_pain=PATIENTS.chest_pain)
    columns = {"ETT top rate": {"finding": "max_heart_rate"}, "st_depression": {"unit": "mV"}}
    dataset = admin_api.add_dataset(table, answers={"columns": columns})["id"]
    table.loc[table.index[:slips], "st_depression"] = 3
    renamed = table.rename(columns={"cholesterol": "chol"})
    for changed in (renamed, table.drop(columns="thallium").assign(Ward="B")):
        assert f"(dataset {dataset})" in (sent(api, changed)["error"] or "")
    assert sent(api, renamed, codebook=dataset)["summary"]["unscored"] == slips
    assert sent(api, PATIENTS)["summary"]["unscored"] == 0


def test_headers_in_another_case_or_spacing_keep_their_codebook(admin_api, api):
    dataset = confirmed(admin_api, OWN_HEADERS)
    table = coded(OWN_HEADERS).rename(columns=lambda header: header.upper().replace(" ", "_"))
    assert_agrees_with_a_test(api, sent(api, table), dataset)


def test_a_column_in_millivolts_keeps_its_unit_when_it_is_renamed(admin_api, api):
    table = PATIENTS.assign(st_depression=(PATIENTS.st_depression / 10).round(2))
    columns = {"ST shift": {"finding": "st_depression", "unit": "mV"}}
    first, renamed = (table.rename(columns={"st_depression": name}) for name in ("ST shift", "oldpeak"))
    dataset = admin_api.add_dataset(first, answers={"columns": columns})["id"]
    assert f"(dataset {dataset})" in (sent(api, renamed)["error"] or "")
    assert_agrees_with_a_test(api, sent(api, renamed, codebook=dataset), dataset)
    for in_mm in (PATIENTS, PATIENTS.rename(columns={"st_depression": "oldpeak (mm)"})):
        assert_agrees_with_a_test(api, sent(api, in_mm, codebook=dataset), dataset)


def test_a_code_that_is_missing_in_one_codebook_and_a_value_in_another_is_a_disagreement(admin_api, api):
    table = PATIENTS.assign(chest_pain=PATIENTS.chest_pain.map(GRADES)).rename(columns={"chest_pain": "Pain"})
    for values in (PAIN["values"], PAIN["values"] | {"0": "missing"}):
        admin_api.add_dataset(table, answers={"columns": {"Pain": PAIN | {"values": values}}})
    assert "read them differently" in (sent(api, table)["error"] or "")


def test_a_codebook_that_lacks_a_rare_code_agrees_with_one_that_has_it(admin_api, api):
    table = PATIENTS.assign(chest_pain=PATIENTS.chest_pain.map(GRADES)).rename(columns={"chest_pain": "Pain"})
    admin_api.add_dataset(table, answers={"columns": {"Pain": PAIN}})
    table.loc[0, "Pain"] = "4"
    fuller = PAIN | {"values": PAIN["values"] | {"4": "typical_angina"}}
    dataset = admin_api.add_dataset(table, answers={"columns": {"Pain": fuller}})["id"]
    assert sent(api, table)["codebook"] == dataset


def test_one_more_column_does_not_make_ucis_headers_a_hospitals_own(admin_api, api):
    bmi = np.random.default_rng(0).normal(27, 4, len(PATIENTS)).round(1)
    table = PATIENTS.assign(chest_pain=PATIENTS.chest_pain.map(GRADES), bmi=bmi)
    table = table.rename(columns={"chest_pain": "cp"})
    dataset = admin_api.add_dataset(table, answers={"columns": {"cp": PAIN, "bmi": {"role": "feature"}}})[
        "id"
    ]
    assert f"(dataset {dataset})" in (sent(api, table)["error"] or "")


def test_unknown_codes_come_back_with_the_name_of_a_dataset_that_reads_them(admin_api, api):
    confirmed(admin_api, OWN_HEADERS)
    dataset = confirmed(admin_api, {})
    few = made_up.as_csv(coded({})[["age", "sex", "chest_pain"]])
    error = " ".join(sent(api, few)["summary"]["notes"])
    assert ("never guessed" in error, error.count("(dataset"), f"(dataset {dataset})" in error) == (
        True,
        1,
        True,
    )
    assert sent(api, few, codebook=dataset)["summary"]["unscored"] == 0
