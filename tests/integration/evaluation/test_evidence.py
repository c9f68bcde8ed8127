"""The evidence on a model stays with it, whatever is done to its versions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from predictor.clinical import statlog
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import Activation, Dataset
from predictor.services.datasets import datasets
from tests import made_up
from tests.integration.evaluation.patients import MODEL, OPPOSITE, V1, V2, alerts, assess, run_test, unrelated

V3 = f"{MODEL}versions/3/"


def summary(desk, version):
    return desk.open(f"/admin/{version}report/").text.partition("2. Intended use")[0]


def test_a_recalibration_is_untested_and_does_not_inherit_the_failure_that_it_mends(admin_api, desk, ward):
    table = made_up.hospital(600)
    table = pd.concat([table[table.outcome == "absent"], table[table.outcome == "present"].head(25)])
    test = run_test(admin_api, pd.concat([table, made_up.hospital(5, 1).assign(presentation="unstable")]))
    assert "too high" in test["failures"][0]
    admin_api.call("post", f"{V1}recalibrate/", {"dataset": test["dataset"]}, expect=202)
    assert admin_api.call("post", f"{V2}activate/")["failures"] == []
    for text in (summary(desk, V2), ward.open(f"/{V2}").text):
        assert "not been tested" in text
        assert "Failed" not in text
        assert "no test of version 2" in text
    assert f"Patients used{len(table)} with an outcome" in desk.open(f"/admin/{V2}report/").text


def test_what_was_overridden_stays_in_the_report(admin_api, desk):
    cases = statlog.load()
    swapped = Dataset(name="swapped", coronary=True, outcome_name=CORONARY_NAME, created_by=admin_api.user)
    datasets.confirm(user=admin_api.user, dataset=swapped, cases=replace(cases, outcomes=1 - cases.outcomes))
    admin_api.train({"id": swapped.pk}, folds=2, search="none")
    concerns = admin_api.call("get", V2)["concerns"]
    assert "runs against" in concerns[0]
    live = admin_api.call("post", f"{V2}activate/", {"reason": "In a hurry"})
    assert live["activations"][0]["overridden"] == concerns
    assert concerns[0] in summary(desk, V2)
    assert "In a hurry" in summary(desk, V2)


def test_withdrawal_takes_a_datasets_name_out_of_what_was_overridden(admin_api):
    test = run_test(admin_api, unrelated(200))
    name = admin_api.call("get", f"datasets/{test['dataset']}/")["name"]
    admin_api.call("post", f"{MODEL}retire/")
    live = admin_api.call("post", f"{V1}activate/", {"reason": "No other"})
    assert name in live["activations"][0]["overridden"][0]
    admin_api.delete(f"/api/v1/datasets/{test['dataset']}/")
    (kept,) = Activation.objects.first().overridden
    assert name not in kept


def test_a_version_that_failed_on_its_outcomes_needs_a_reason_to_come_back(admin_api, admin):
    assess(admin, made_up.hospital(40), outcome=OPPOSITE.get)
    admin_api.call("post", f"{MODEL}retire/")
    assert "confirmed outcomes" in admin_api.refused("post", f"{V1}activate/")["reason"]


def test_the_same_model_under_a_new_number_or_name_keeps_its_failures(admin_api, admin):
    table = made_up.hospital(150, seed=3)
    own = admin_api.add_dataset(table)
    admin_api.go_live(own, folds=2, search="none")
    run_test(admin_api, unrelated(200), V2)
    assess(admin, made_up.hospital(40, 1), outcome=OPPOSITE.get)

    admin_api.train(own, folds=3, search="none")
    again = admin_api.call("get", V3)
    assert again["identical"] == [{"name": "coronary", "version": 2}]
    assert len(again["concerns"]) == len(again["failures"]) == 2
    admin_api.call("post", f"{V3}activate/", {"reason": "Retrained"})
    assert {"failed_test", "failed_monitoring"} <= set(alerts(admin_api))

    admin_api.train(admin_api.add_dataset(table.iloc[::-1]), model="renamed", folds=2, search="none")
    assert len(admin_api.call("get", "models/renamed/versions/1/")["concerns"]) == 2
    assert admin_api.call("get", V1)["failures"] == []


def test_an_amendment_under_a_newer_version_leaves_the_outcome_with_the_older(admin_api, admin, desk):
    (made,) = assess(admin, made_up.hospital(1))
    admin_api.go_live(admin_api.statlog(), search="none", folds=2)
    admin_api.call("post", f"predictions/{made.pk}/amend/", {"findings": {"diabetes": True}}, expect=201)
    counts = [admin_api.call("get", f"{address}monitoring/") for address in (V1, V2, MODEL)]
    assert [(each["assessments"], each["confirmed"]) for each in counts] == [(1, 1), (1, 0), (1, 1)]
    assert "assessed nobody" not in summary(desk, V1)


def test_estimates_can_be_too_high_where_nobody_had_disease(admin_api, admin):
    table = made_up.hospital(40)
    assess(admin, table, outcome=lambda _: "absent")
    assert "too high" in alerts(admin_api)["failed_monitoring"]["message"]
    assert admin_api.call("get", f"{V1}monitoring/")["report"] is None
    test = run_test(admin_api, table.assign(outcome=["present"] * 2 + ["absent"] * 38))
    assert "too high" in test["failures"][0]


def test_a_coronary_outcome_that_no_known_finding_can_check_needs_a_reason(admin_api):
    table = made_up.hospital(150)
    ill = (table.outcome == "present").to_numpy()
    markers = pd.DataFrame(np.random.default_rng(0).normal(50 + 9 * ill[:, None], 9, (150, 2)).round(1))
    dataset = admin_api.add_dataset(markers.add_prefix("marker_").assign(outcome=table.outcome))
    admin_api.train(dataset, model="markers", folds=2)
    assert "which way round" in admin_api.refused("post", "models/markers/versions/1/activate/")["reason"]


def test_the_report_says_what_each_step_rests_on_under_either_start(admin_api, desk):
    admin_api.call("post", f"{V1}recalibrate/", {"start": "guideline"}, expect=202)
    cases, guideline = (desk.open(f"/admin/{address}report/").text for address in (V1, V2))
    assert "Age, sex and symptoms Its own cases" in cases
    assert "Age, sex and symptoms A publication" in guideline
    assert "No patient of this population was measured" in guideline
    for text in (cases, guideline):
        assert "Stress imaging A publication Odds times 4.7 if abnormal" in text
        assert "No cardiologist has reviewed" in text
