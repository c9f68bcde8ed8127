"""The dataset of a site's own work-ups, of whom only some were tested."""

import pandas as pd
import pytest

from predictor.models import Dataset, TrainingRun
from predictor.services.work_ups import outdated_cases
from tests import made_up
from tests.integration.evaluation.patients import MODEL, V1, V2, alerts, assess, registry, run_test, untested


def test_the_dataset_holds_the_stable_untested_work_ups_and_knows_whose_they_are(admin_api, admin):
    assess(admin, made_up.hospital(4))
    erased, voided, tested_later = untested(admin, made_up.hospital(3, 1))
    untested(admin, made_up.hospital(1, 2).assign(presentation="stable"))
    for presentation in ("unstable", "known_disease", "no_symptoms"):
        untested(admin, made_up.hospital(1, 3).assign(presentation=presentation))
    untested(admin, made_up.hospital(1, 4), reference="Example: anyone")

    made = admin_api.call("post", f"{MODEL}confirmed-cases/", expect=201)
    dataset = Dataset.objects.get(pk=made["id"])
    assert (dataset.rows, dataset.untested) == (4, 4)
    assert outdated_cases.datasets_holding([erased.pk]) == [dataset]

    admin_api.call("put", f"predictions/{tested_later.pk}/outcome/", {"outcome": "absent"})
    assert outdated_cases.count_in([dataset]) == {}
    admin_api.call("post", f"predictions/{voided.pk}/void/", {"reason": "Wrong patient"})
    admin_api.call("delete", f"predictions/{erased.pk}/", expect=204)
    assert outdated_cases.count_in([dataset]) == {dataset: 2}


def test_a_refused_recalibration_leaves_no_dataset_and_no_run(desk, admin):
    assess(admin, made_up.hospital(10))
    assert "too few patients" in desk.send(desk.open(f"/admin/{V1}recalibrate/"), source="confirmed").text
    assert (Dataset.objects.count(), TrainingRun.objects.count()) == (1, 0)


def test_drift_is_measured_from_the_patients_that_it_was_recalibrated_to(admin_api, desk, admin):
    assess(admin, made_up.hospital(40).assign(max_heart_rate=190))
    untested(admin, made_up.hospital(40, 1).assign(max_heart_rate=150))
    assert "drift" in alerts(admin_api)
    desk.send(desk.open(f"/admin/{V1}recalibrate/"), source="confirmed")
    version = admin_api.call("post", f"{V2}activate/", {"reason": "Our own patients"})
    assert (version["tested"], version["untested"]) == (40, 40)
    assert "drift" not in alerts(admin_api)
    untested(admin, made_up.hospital(60, 2).assign(age=85))
    assert "Age" in alerts(admin_api)["drift"]["message"]
    withdrawing = desk.open(f"/admin/datasets/{version['calibration_dataset']}/withdraw/").text
    assert "Recalibrated on it: coronary version 2" in withdrawing


@pytest.mark.parametrize("target", [{"start": "guideline"}, {"prevalence": 0.1}])
def test_a_version_that_is_meant_for_other_patients_raises_no_drift_alert(admin_api, admin, target):
    untested(admin, made_up.hospital(40).assign(max_heart_rate=190))
    assert "drift" in alerts(admin_api)
    admin_api.call("post", f"{V1}recalibrate/", target, expect=202)
    admin_api.call("post", f"{V2}activate/", {"reason": "A clinic"})
    assert "drift" not in alerts(admin_api)


def test_monitoring_says_how_many_were_tested(admin_api, desk, admin):
    assess(admin, made_up.hospital(35))
    untested(admin, made_up.hospital(15, 1))
    seen = admin_api.call("get", f"{V1}monitoring/")
    assert (seen["confirmed"], seen["untested"], seen["report"]["tested_only"]) == (35, 15, True)
    for page in ("monitoring/", "report/"):
        assert "Only 35 of 50 patients have an outcome" in desk.open(f"/admin/{V1}{page}").text


def test_a_registrys_figures_are_marked_and_count_only_its_new_patients(admin_api, desk, ward):
    first, second = registry(200), registry(150, seed=1)
    version = admin_api.go_live(admin_api.add_dataset(first), folds=3)
    assert (version["tested"], version["untested"]) == (
        (first.outcome != "").sum(),
        (first.outcome == "").sum(),
    )
    test = run_test(admin_api, pd.concat([first, second]), V2)
    tested = (second.outcome != "").sum()
    assert (test["report"]["cases"], test["untested"]) == (tested, 150 - tested)
    for text in (ward.open(f"/{V2}").text, desk.open(f"/admin/{V2}report/").text):
        assert f"Only {version['tested']} of 200 patients have an outcome" in text
        assert f"{tested} of 150 tested" in text
        assert "At each threshold, in tested patients alone" in text


def test_a_clinic_that_does_none_of_the_bundled_cases_tests_can_test_and_recalibrate_it(admin_api):
    admin_api.call("post", f"{V1}recalibrate/", {"start": "guideline"}, expect=202)
    table = registry(1500).drop(columns=["calcium_score", "stress_imaging", "marker"])
    test = run_test(admin_api, table, V2)
    assert (test["inconclusive"], test["report"]["missing"]["thallium"]) == ([], 1)
    # From the history alone it ranks them far less well than it did its own cases, which is no failure.
    assert test["report"]["intervals"]["auc"][1] < admin_api.call("get", V2)["metrics"]["auc"] - 0.05
    assert not any("AUC" in failure for failure in test["failures"])
    run = admin_api.call("post", f"{V2}recalibrate/", {"dataset": test["dataset"]}, expect=202)
    assert run["status"] == "succeeded"
