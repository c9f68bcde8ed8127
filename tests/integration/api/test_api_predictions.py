import csv
import io

import pytest

from predictor import jobs
from predictor.clinical.examples import EXAMPLES
from predictor.models import AuditEvent, Prediction
from tests import made_up
from tests.real_cases import PAPER_SEVEN

ANGINA = EXAMPLES["Exertional angina"]
NORMAL = EXAMPLES["Normal work-up"]
BUNDLED = ["age", "sex", *PAPER_SEVEN]


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def test_the_first_live_version_uses_the_papers_seven_findings_with_age_and_sex(api):
    model = api.call("get", "models/coronary/")
    assert model["live_version"] == 1
    assert [finding["name"] for finding in model["findings"]] == BUNDLED
    assert 0.75 < api.call("get", "models/coronary/versions/1/")["metrics"]["accuracy"] < 0.9


def test_a_result_holds_its_evidence_and_reads_back_the_same(api):
    result = api.assess(ANGINA, reference="A-1")
    assert (result["diagnosis"], result["model"]) == ("likely", {"name": "coronary", "version": 1})
    assert result["interval"][0] < result["probability"] < result["interval"][1]
    assert result["missing"] == ["vessels", "thallium"]
    assert 0.7 < result["performance"]["auc"] < 0.9
    distances = [case["distance"] for case in result["neighbours"]]
    assert distances == sorted(distances)
    assert len(distances) == min(sum(result["vote"].values()), 50)
    assert all(list(case["findings"]) == BUNDLED for case in result["neighbours"])
    assert result["nearest_other"]["outcome"] == "absent"
    assert {test["test"] for test in result["next_tests"]} == {
        "calcium_scan",
        "stress_imaging",
        "thallium_scan",
        "fluoroscopy",
    }
    assert api.call("get", f"predictions/{result['id']}/") == result


def test_an_influence_is_what_leaving_that_finding_out_really_does(api):
    result = api.assess(ANGINA)
    effects = [abs(influence["effect"]) for influence in result["influences"]]
    assert len(effects) == 13
    assert effects == sorted(effects, reverse=True)
    for influence in result["influences"]:
        without = api.assess(ANGINA | {influence["finding"]: None})["probability"]
        assert influence["probability_without"] == pytest.approx(without)


def test_a_normal_work_up_is_unlikely(api):
    assert api.assess(NORMAL)["diagnosis"] == "unlikely"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"st_depression": 1}, "ST depression"),
        ({"chest_pain": None}, "not recorded"),
    ],
)
def test_a_low_probability_alone_rules_nothing_out(api, change, reason):
    result = api.assess(NORMAL | change)
    assert result["probability"] <= 0.15
    assert result["diagnosis"] == "not_excluded"
    assert any(each["code"] == "not_ruled_out" and reason in each["message"] for each in result["warnings"])


def test_st_elevation_is_a_red_flag_even_for_a_version_that_does_not_use_it(admin_api):
    admin_api.go_live(admin_api.statlog(), excluded=["st_depression"])
    assert admin_api.assess(NORMAL)["diagnosis"] == "unlikely"
    assert admin_api.assess(NORMAL | {"st_depression": -2})["diagnosis"] == "not_excluded"


def test_a_value_beyond_the_stored_range_is_scored_as_the_nearest_in_it(api):
    beyond, edge = (api.assess(ANGINA | {"max_heart_rate": rate}) for rate in (250, 202))
    assert beyond["probability"] == edge["probability"]
    assert "out_of_range" in codes(beyond) - codes(edge)


def test_a_category_with_two_stored_cases_is_warned_of(api):
    assert "rare" in codes(api.assess(ANGINA | {"resting_ecg": "st_t_abnormality"})) - codes(
        api.assess(ANGINA)
    )


def test_an_unused_finding_is_stored_and_changes_nothing(api):
    higher, lower = api.assess(ANGINA | {"resting_bp": 180}), api.assess(ANGINA | {"resting_bp": 110})
    assert higher["probability"] == lower["probability"]
    assert higher["findings"]["resting_bp"] == 180
    assert "not_used" in codes(higher)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ('{"findings": {}}', "findings"),
        ('{"findings": {"resting_bp": 150, "vessels": null}}', "findings"),
        ('{"findings": {"chest_pian": "none"}}', "findings.chest_pian"),
        ('{"findings": {"chest_pain": 4}}', "findings.chest_pain"),
        ('{"findings": {"chest_pain": "none\\u0000"}}', "findings.chest_pain"),
        ('{"findings": {"exercise_angina": 1}}', "findings.exercise_angina"),
        ('{"findings": {"vessels": true}}', "findings.vessels"),
        ('{"findings": {"vessels": "1"}}', "findings.vessels"),
        ('{"findings": {"vessels": 1e300}}', "findings.vessels"),
        ('{"findings": {"vessels": 1, "age": 7}}', "findings.age"),
        ('{"findings": {"vessels": NaN}}', None),
        ('{"findings": {"vessels": Infinity}}', None),
        ('{"findings": {"vessels": 1}, "reference": "a\\u0000"}', "reference"),
        ('{"findings": {"vessels": 1}, "model": "other"}', "model"),
        ('{"findings": {"vessels": 1}, "modle": "other"}', "modle"),
        ('{"findings": []}', "findings"),
        pytest.param('{"findings": {"vessels": ' + "9" * 5000 + "}}", None, id="huge"),
        pytest.param(
            '{"findings": {"vessels": ' + "[" * 900 + "]" * 900 + "}}", "findings.vessels", id="deep"
        ),
        pytest.param("[" * 100_000, None, id="deeper"),
        ("null", None),
        ("[]", None),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(api, body, field):
    assert list(api.refused("post", "predictions/", body, content_type="application/json")) == [field]
    assert not Prediction.objects.exists()


def test_a_body_past_the_limit_is_refused(api, settings):
    assert api.refused(
        "post", "predictions/", {"findings": dict.fromkeys(map(str, range(200_000)), 1)}, expect=413
    )
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 50
    assert api.refused("post", "predictions/batch/", {"patients": [ANGINA]}, expect=413)


def test_an_amendment_is_a_new_assessment_and_leaves_the_old_one_alone(api):
    first = api.assess(ANGINA, reference="A-1")
    change = {"findings": {"thallium": "normal", "resting_ecg": None}}
    second = api.call("post", f"predictions/{first['id']}/amend/", change, expect=201)
    assert (second["previous"], second["reference"]) == (first["id"], "A-1")
    assert second["missing"] == ["resting_ecg", "vessels"]
    since = {"superseded_by": second["id"], "work_up": second["work_up"]}
    assert api.call("get", f"predictions/{first['id']}/") == first | since


def test_history_is_filtered_and_paginated_in_a_fixed_number_of_queries(api, django_assert_max_num_queries):
    for findings in [NORMAL] + [ANGINA] * 20:
        api.assess(findings)
    with django_assert_max_num_queries(14):
        page = api.call("get", "predictions/?diagnosis=likely&page_size=15&since=0001-01-01&until=9999-12-31")
    assert (page["count"], len(page["results"])) == (20, 15)
    assert len(api.call("get", page["next"].split("/api/v1/")[1])["results"]) == 5
    assert api.call("get", "predictions/?until=2020-01-01")["count"] == 0


def test_the_note_names_the_version_and_nothing_that_was_not_done(api):
    note = api.call("get", f"predictions/{api.assess(ANGINA)['id']}/note/")
    assert "coronary version 1" in note
    assert "Not done" not in note


def test_a_batch_gives_the_single_answers_in_order_and_keeps_none(api):
    patients = [ANGINA, {"vessels": 9}, "text", NORMAL | {"st_depression": -1}, {}]
    results = api.call("post", "predictions/batch/", {"patients": patients})["results"]
    assert ["errors" in result for result in results] == [False, True, True, False, True]
    assert not Prediction.objects.exists()
    assert AuditEvent.objects.filter(action="batch_scored").count() == 1
    for row in (0, 3):
        assert results[row].items() <= api.assess(patients[row]).items()


def test_a_batch_takes_ten_thousand_patients_and_no_more(api):
    assert len(api.call("post", "predictions/batch/", {"patients": [ANGINA] * 10_000})["results"]) == 10_000
    assert list(api.refused("post", "predictions/batch/", {"patients": [{}] * 10_001})) == ["patients"]


def test_a_file_of_patients_keeps_its_order_and_gives_a_reason_for_each_unscored_row(api):
    content = b"reference;Chest pain;ST depression\n=1+1;Typical angina;1,8\nB;4;1\nC;NA;NA\nD;None;0\n"
    batch = api.send_file("batches/", content, expect=202)
    rows = list(csv.DictReader(io.StringIO(api.call("get", f"batches/{batch['id']}/results/"))))
    assert [row["reference"] for row in rows] == ["'=1+1", "B", "C", "D"]
    assert [bool(row["error"]) for row in rows] == [False, True, True, False]
    single = api.assess({"chest_pain": "typical_angina", "st_depression": 1.8})
    assert float(rows[0]["probability"]) == single["probability"]


def test_a_large_file_waits_for_the_worker_and_is_its_owners_alone(api, admin_api):
    batch = api.send_file("batches/", made_up.as_csv(made_up.hospital(5000)), expect=202)
    address = f"batches/{batch['id']}/"
    assert batch["status"] == "queued"
    api.call("get", address + "results/", expect=409)
    jobs.run_due()
    assert api.call("get", address)["summary"]["rows"] == 5000
    assert len(api.call("get", address + "results/").splitlines()) == 5001
    admin_api.call("get", address + "results/", expect=404)


def test_the_audit_trail_names_assessments_but_holds_nothing_about_patients(api):
    result = api.assess(ANGINA, reference="Secret-9")
    api.call("get", f"predictions/{result['id']}/")
    api.call("post", "predictions/search/", {"reference": "Secret-9"})
    trail = list(AuditEvent.objects.filter(actor=api.user.username).values_list("action", "subject"))
    assert trail == [
        ("listed", result["id"]),
        ("assessed", result["id"]),
    ]  # reading it back is the same visit


def test_the_papers_vote_share_rules_nothing_out(admin_api):
    admin_api.go_live(admin_api.statlog(), classifier="paper_knn", fitness="cfs", k=3)
    result = admin_api.assess(NORMAL)
    assert (result["probability"] <= 0.15, result["diagnosis"]) == (True, "not_excluded")


def test_another_outcomes_figure_always_says_which_class_it_is_of(admin_api):
    admin_api.go_live(admin_api.add_dataset(made_up.hospital(), outcome="Ten-year risk"), model="risk")
    result = admin_api.assess(NORMAL, model="risk")
    assert "have the outcome “present”" in admin_api.call("get", f"predictions/{result['id']}/note/")
    batch = admin_api.send_file("batches/", b"chest_pain,vessels\nnone,0\n", model="risk", expect=202)
    [row] = csv.DictReader(io.StringIO(admin_api.call("get", f"batches/{batch['id']}/results/")))
    assert float(row["probability of present"]) == pytest.approx(1 - float(row["probability"]))


def test_an_outcome_on_the_wrong_patient_can_be_taken_back(api):
    address = f"predictions/{api.assess(ANGINA)['id']}/"
    assert api.call("put", address + "outcome/", {"outcome": "absent"})["outcome"] == "absent"
    api.call("delete", address + "outcome/", expect=204)
    assert api.call("get", address)["outcome"] is None
