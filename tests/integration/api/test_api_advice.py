"""The steps and the advice, as REST, a batch and a file give them."""

import csv
import io

import pandas as pd
import pytest

from predictor.clinical.decision import RULES_VERSION
from predictor.services.assessment import file_scoring
from predictor.services.lifecycle import first_model
from predictor.services.versions import serving
from tests import made_up
from tests.pathway import history
from tests.unit.clinical.test_pathway import WORKED

WOMAN = history(62, "female", "atypical_angina", 3, calcium_score=1500)


@pytest.fixture(autouse=True)
def clinic(admin):
    first_model.shift_to_chest_pain_clinic(user=admin)


def test_every_test_counts_in_one_estimate(api):
    made = api.assess(WOMAN | {"stress_imaging": "abnormal"})
    steps = [
        (step["source"], step["findings"][-1], round(100 * step["probability"])) for step in made["steps"]
    ]
    assert steps == [
        ("guideline", "diabetes", 5),
        ("guideline", "calcium_score", 44),
        ("published", "stress_imaging", 79),
    ]
    assert made["steps"][-1]["probability"] == made["probability"]
    assert (made["diagnosis"], made["advice"]["code"], made["advice"]["urgency"]) == (
        "likely",
        "invasive_angiography",
        "soon",
    )
    assert made["guideline"]["next_step"] == made["advice"]["text"]
    assert (
        made["decision"].items()
        >= {"rules": RULES_VERSION, "abnormal": ["calcium_score", "stress_imaging"]}.items()
    )
    assert (made["warnings"], len(made["neighbours"])) == ([], 50)


def test_influences_and_next_tests_are_of_the_whole_chain(api):
    made = api.assess(WOMAN)
    calcium = made["influences"][0]
    assert calcium["finding"] == "calcium_score"
    at_normal = api.assess(WOMAN | {"calcium_score": 0})["probability"]
    assert calcium["against_normal"] == pytest.approx(made["probability"] - at_normal)
    tests = [each["test"] for each in made["next_tests"]]
    assert (tests[0], tests[-1]) == ("stress_imaging", "exercise_test")
    assert not {"calcium_scan", "fluoroscopy"} & set(tests)
    scanned = [api.assess(WOMAN | {"stress_imaging": result}) for result in ("normal", "abnormal")]
    assert made["next_tests"][0]["range"] == pytest.approx([each["probability"] for each in scanned])
    assert "thallium_scan" not in [each["test"] for each in scanned[0]["next_tests"]]


def test_a_list_and_a_file_get_the_answer_that_each_patient_gets_alone(api):
    patients = [patient for patient, _ in WORKED]
    listed = api.call("post", "predictions/batch/", {"patients": patients})["results"]
    scored = file_scoring.score(serving.live("coronary"), made_up.as_csv(pd.DataFrame(patients))).csv
    rows = csv.DictReader(io.StringIO(scored.decode("utf-8-sig")))
    for (patient, expected), result, row in zip(WORKED, listed, rows, strict=True):
        alone = api.assess(patient)
        assert (result["advice"], result["probability"]) == (
            alone["advice"],
            pytest.approx(alone["probability"]),
        )
        assert f"{row['diagnosis']} {row['advice']} {row['urgency']}" == expected
        assert row["advice_text"] == alone["advice"]["text"]
        withheld = row["advice"] in ("emergency", "known_disease", "no_symptoms")
        assert row["probability"] == ("" if withheld else str(result["probability"]))


def test_an_unstable_patient_gets_the_instruction_with_nothing_else_recorded(api):
    made = api.assess({"presentation": "unstable"})
    assert (made["advice"]["code"], made["diagnosis"]) == ("emergency", "not_excluded")
    assert "in 100" not in api.call("get", f"predictions/{made['id']}/note/")
    resource = api.call("get", f"predictions/{made['id']}/fhir/")
    assert "prediction" not in resource


def test_high_risk_ischaemia_beside_normal_scans_is_refused_alone_and_in_a_list(api):
    patient = WOMAN | {"stress_imaging": "normal", "high_risk_ischaemia": True}
    assert list(api.refused("post", "predictions/", {"findings": patient})) == [
        "findings.high_risk_ischaemia"
    ]
    refused, scored = api.call("post", "predictions/batch/", {"patients": [patient, WOMAN]})["results"]
    assert (refused["errors"][0]["field"], scored["diagnosis"]) == (
        "findings.high_risk_ischaemia",
        "not_excluded",
    )


def test_the_papers_knn_has_no_chain_and_says_what_it_passes_over(admin_api):
    run = admin_api.train(admin_api.statlog(), classifier="paper_knn", folds=2)
    version = admin_api.call(
        "post", f"models/coronary/versions/{run['version']}/activate/", {"reason": "A trial"}
    )
    made = admin_api.assess(WOMAN)
    assert (version["start"], [step["step"] for step in made["steps"]]) == (None, ["vote"])
    assert "telling_finding_not_used" in [warning["code"] for warning in made["warnings"]]
    assert made["advice"]["code"] == "stress_imaging"


@pytest.mark.parametrize(("start", "passed_over"), [("cases", 2), ("guideline", 0)])
def test_a_version_whose_cases_lack_the_symptoms_says_when_it_passes_over_them(admin_api, start, passed_over):
    dataset = admin_api.add_dataset(made_up.hospital().drop(columns="chest_pain"))
    admin_api.go_live(dataset, start=start, search="none", folds=2)
    made = admin_api.assess(history(50, "male", "typical_angina", 0) | {"dyspnoea": True})
    assert [each["code"] for each in made["warnings"]].count("telling_finding_not_used") == passed_over


def test_a_normal_ecg_is_not_called_a_positive_test_because_another_step_has_one(api):
    steps = api.assess(WOMAN | {"resting_ecg": "normal", "stress_imaging": "abnormal"})["steps"]
    assert [step["note"] for step in steps if step["source"] == "cases"] == ["ecg_floor"]
