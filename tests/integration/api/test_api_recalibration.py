"""Recalibrating a version, to a stated prevalence or to a dataset."""

import math

import numpy as np
import pytest

from predictor import jobs
from predictor.models import TrainingRun, Version
from predictor.services.lifecycle import first_model
from predictor.services.versions import versions
from tests import made_up

PATIENT = {"age": 58, "sex": "male", "chest_pain": "atypical_angina", "resting_ecg": "normal"}
VERSION = "models/coronary/versions/{}/".format
CLINIC = {"prevalence": 0.1, "population": "Our chest-pain clinic"}


def log_odds(probability):
    return math.log(probability / (1 - probability))


def recalibrate(api, number, body):
    run = api.call("post", VERSION(number) + "recalibrate/", body, expect=202)
    assert run["status"] == "succeeded", run["error"]
    return api.call("get", VERSION(run["version"]))


def estimate(api, version):
    api.call("post", VERSION(version["version"]) + "activate/")
    return api.assess(PATIENT)["probability"]


def low_prevalence(rows, seed=1):
    """Made-up patients, of whom about one in ten has disease."""
    table = made_up.hospital(2 * rows, seed)
    kept = (table.outcome == "absent") | (np.random.default_rng(seed).random(len(table)) < 0.08)
    return table[kept].head(rows)


def test_a_stated_prevalence_shifts_the_log_odds_and_nothing_else(admin_api):
    before, first = admin_api.assess(PATIENT), admin_api.call("get", VERSION(1))
    shifted = recalibrate(admin_api, 1, CLINIC)
    assert (shifted["live"], shifted["concerns"], shifted["recalibrated_from"]) == (False, [], 1)
    assert shifted.items() >= {**CLINIC, "metrics": first["metrics"], "features": first["features"]}.items()
    admin_api.call("post", VERSION(2) + "activate/")
    after = admin_api.assess(PATIENT)
    moved = log_odds(after["probability"]) - log_odds(before["probability"])
    assert moved == pytest.approx(log_odds(0.1) - log_odds(120 / 270), abs=1e-4)
    assert after["neighbours"] == before["neighbours"]
    assert after["interval"][0] < after["probability"] < after["interval"][1]


def test_the_guidelines_start_gives_its_figure_and_survives_retraining(admin_api):
    version = recalibrate(admin_api, 1, {"start": "guideline", "population": "Our clinic"})
    first = admin_api.call("get", VERSION(1))
    assert (first["start"], version["start"], version["features"]) == (
        "cases",
        "guideline",
        first["features"],
    )
    assert 0 < abs(version["metrics"]["auc"] - first["metrics"]["auc"]) < 0.02
    assert estimate(admin_api, version) == pytest.approx(
        admin_api.assess(PATIENT)["guideline"]["likelihood"], abs=1e-5
    )
    again = admin_api.go_live(admin_api.statlog(), folds=2)
    assert (again["start"], again["population"], again["calibration"]) == ("guideline", "Our clinic", None)
    back = recalibrate(admin_api, again["version"], CLINIC)
    assert (back["start"], back["prevalence"]) == ("cases", 0.1)


def test_a_second_recalibration_replaces_the_first(admin_api):
    once = estimate(admin_api, recalibrate(admin_api, 1, CLINIC))
    assert estimate(admin_api, recalibrate(admin_api, 2, CLINIC)) == once


def test_retraining_keeps_the_prevalence_only_on_the_same_datasets(admin_api):
    shifted = estimate(admin_api, recalibrate(admin_api, 1, CLINIC))
    again = admin_api.go_live(admin_api.statlog(), fitness="cfs", folds=2)
    assert again.items() >= CLINIC.items()
    assert admin_api.assess(PATIENT)["probability"] == pytest.approx(shifted)
    other = admin_api.go_live(admin_api.add_dataset(made_up.hospital(80)), folds=2)
    assert (other["prevalence"], other["population"]) == (None, "Made-up patients")


def test_a_dataset_moves_the_estimates_to_its_own_rate_and_is_no_test_afterwards(admin_api):
    local = admin_api.add_dataset(low_prevalence(300))
    before = admin_api.call("post", VERSION(1) + "tests/", {"dataset": local["id"]}, expect=202)["report"]
    version = recalibrate(admin_api, 1, {"dataset": local["id"]})
    rates = version["report"]["rates"]
    assert before["rates"]["predicted"] > rates["observed"] + 0.1
    assert rates["predicted"] == pytest.approx(rates["observed"], abs=0.01)
    assert (version["start"], version["population"]) == ("guideline", "Made-up patients")
    comparison = version["comparison"]
    assert (comparison["verdict"], comparison["measure"], comparison["patients"]) == ("better", "brier", 300)
    assert comparison["ruled_out"] == {"version": version["report"]["ruled_out"], "live": before["ruled_out"]}
    assert comparison["difference"] == pytest.approx(version["metrics"]["brier"] - before["metrics"]["brier"])
    test = admin_api.call("post", VERSION(2) + "tests/", {"dataset": local["id"]}, expect=202)
    assert test["report"] is None

    recalibrated = estimate(admin_api, version)
    retrained = admin_api.go_live(admin_api.statlog(), fitness="cfs", folds=2)
    assert (retrained["calibration_dataset"], retrained["recalibrated_from"]) == (local["id"], 3)
    assert admin_api.assess(PATIENT)["probability"] == pytest.approx(recalibrated)


def test_withdrawing_the_dataset_of_a_recalibration_erases_its_scores_and_keeps_it_live(admin_api):
    local = admin_api.add_dataset(low_prevalence(100))
    before = estimate(admin_api, recalibrate(admin_api, 1, {"dataset": local["id"]}))
    assert admin_api.delete(f"/api/v1/datasets/{local['id']}/").status_code < 300
    assert Version.objects.get(number=2).held_out is None
    assert admin_api.assess(PATIENT)["probability"] == before


def test_enough_events_fit_the_slope_too_in_a_worker(admin_api, monkeypatch):
    monkeypatch.setattr(versions, "MOST_ROWS_HERE", 0)
    body = {"dataset": admin_api.add_dataset(made_up.hospital(600))["id"]}
    runs = [admin_api.call("post", VERSION(1) + "recalibrate/", body, expect=202) for _ in range(2)]
    assert [(run["id"], run["status"]) for run in runs] == [(runs[0]["id"], "queued")] * 2
    jobs.run_due()
    assert 0 < admin_api.call("get", VERSION(2))["calibration"]["slope"] != 1


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"prevalence": 10},
        {"prevalence": 0},
        {"prevalence": 0.1, "dataset": 1},
        {"prevalence": 0.1, "start": "guideline"},
    ],
)
def test_a_request_that_makes_no_sense_is_refused(admin_api, body):
    body = body | ({"dataset": admin_api.statlog()["id"]} if "dataset" in body else {})
    assert list(admin_api.refused("post", VERSION(1) + "recalibrate/", body)) == ["prevalence"]


def test_patients_that_it_was_trained_on_or_too_few_cannot_recalibrate_it(admin_api):
    few = admin_api.add_dataset(made_up.hospital(25))
    bare = admin_api.add_dataset(made_up.hospital(100, 1)[["chest_pain", "cholesterol", "outcome"]])
    for dataset, reason in [
        (admin_api.statlog(), "trained on"),
        (few, "at least 30"),
        (bare, "only 1 of the 9"),
    ]:
        refusal = admin_api.refused("post", VERSION(1) + "recalibrate/", {"dataset": dataset["id"]})
        assert reason in refusal["dataset"]
    assert not TrainingRun.objects.exists()


def test_the_answer_at_set_up_shifts_the_bundled_model_once(admin_api, admin):
    for _ in range(2):
        first_model.shift_to_chest_pain_clinic(user=admin)
    assert admin_api.call("get", "models/coronary/")["latest_version"] == 2
    assert (
        admin_api.call("get", VERSION(2)).items()
        >= {"live": True, "start": "guideline", "prevalence": None}.items()
    )


def test_adding_a_few_cases_does_not_silently_undo_the_shift(admin_api):
    estimate(admin_api, recalibrate(admin_api, 1, CLINIC))
    admin_api.train(admin_api.statlog(), admin_api.add_dataset(made_up.hospital(40)), folds=2)
    assert "recalibrate it first" in admin_api.refused("post", VERSION(3) + "activate/")["reason"]


def test_a_recalibrated_live_version_is_still_compared_on_its_own_cases(admin_api):
    estimate(
        admin_api, recalibrate(admin_api, 1, {"dataset": admin_api.add_dataset(low_prevalence(100))["id"]})
    )
    admin_api.train(
        admin_api.statlog(), excluded=["max_heart_rate", "age", "sex", "thallium", "vessels", "chest_pain"]
    )
    comparison = admin_api.call("get", VERSION(3))["comparison"]
    assert (comparison["verdict"], comparison["patients"]) == ("worse", 270)
