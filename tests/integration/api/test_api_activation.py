"""What stands between a version and going live, and taking a model out of service."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from predictor.clinical import statlog
from predictor.clinical.diagnosis import CORONARY_NAME
from predictor.models import AuditEvent, Dataset
from predictor.services.datasets import datasets
from tests import made_up

PATIENT = {"age": 58, "sex": "male", "chest_pain": "typical_angina"}
V1, V2 = "models/coronary/versions/1/", "models/coronary/versions/2/"


def test_a_local_model_that_beats_the_live_one_on_its_patients_is_not_called_worse(admin_api):
    """Its own AUC is below the live version's, which came from easier patients."""
    local = made_up.hospital(400)
    unrelated = made_up.hospital(400, seed=1)
    local = unrelated.assign(
        outcome=local.outcome, cholesterol=local.cholesterol + 45 * (local.outcome == "present")
    )
    admin_api.train(admin_api.add_dataset(local), folds=3)
    first, second = (admin_api.call("get", address) for address in (V1, V2))
    assert second["metrics"]["auc"] < first["metrics"]["auc"] - 0.05
    comparison = second["comparison"]
    assert (comparison["verdict"], comparison["patients"], second["concerns"]) == ("better", 400, [])
    assert 0 < comparison["interval"][0] < comparison["difference"] < comparison["interval"][1]


def test_the_same_cases_are_compared_by_their_held_out_scores(admin_api):
    for options, verdict in [
        ({"fitness": "cfs", "seed": 2}, "no_clear_difference"),
        ({"excluded": ["max_heart_rate", "age", "sex", "thallium", "vessels", "chest_pain"]}, "worse"),
    ]:
        run = admin_api.train(admin_api.statlog(), **options)
        version = admin_api.call("get", f"models/coronary/versions/{run['version']}/")
        gap = version["metrics"]["auc"] - admin_api.call("get", V1)["metrics"]["auc"]
        assert version["comparison"]["difference"] == pytest.approx(gap)
        first = admin_api.call("get", V1)["report"]["ruled_out"]
        assert version["comparison"]["ruled_out"] == {
            "version": version["report"]["ruled_out"],
            "live": first,
        }
        assert (version["comparison"]["verdict"], len(version["concerns"])) == (verdict, verdict == "worse")


def test_patients_that_the_live_version_knows_from_another_file_are_no_comparison(admin_api):
    table = made_up.hospital(80)
    admin_api.go_live(admin_api.add_dataset(table), folds=2)
    admin_api.train(admin_api.add_dataset(table.iloc[::-1]), folds=2)
    comparison = admin_api.call("get", "models/coronary/versions/3/")["comparison"]
    assert (comparison["verdict"], comparison["patients"], comparison["interval"]) == (
        "not_compared",
        0,
        None,
    )


def test_an_outcome_that_runs_against_the_known_findings_needs_a_reason(admin_api):
    cases = statlog.load()
    swapped = Dataset(name="swapped", coronary=True, outcome_name=CORONARY_NAME, created_by=admin_api.user)
    datasets.confirm(user=admin_api.user, dataset=swapped, cases=replace(cases, outcomes=1 - cases.outcomes))
    admin_api.train({"id": swapped.pk}, model="swapped", folds=2)
    reason = admin_api.refused("post", "models/swapped/versions/1/activate/")["reason"]
    assert "runs against these known findings" in reason
    assert "Chest pain" in reason


def test_the_papers_knn_needs_a_reason_for_coronary_disease_every_time(admin_api):
    admin_api.go_live(admin_api.statlog(), classifier="paper_knn", folds=2)
    admin_api.call("post", V1 + "activate/")
    assert "paper's KNN" in admin_api.refused("post", V2 + "activate/")["reason"]
    other = admin_api.add_dataset(made_up.hospital(), outcome="Infarct")
    admin_api.train(other, model="infarct", classifier="paper_knn", folds=2)
    admin_api.call("post", "models/infarct/versions/1/activate/")


def test_a_retired_model_assesses_nobody_keeps_its_results_and_can_come_back(admin_api, api):
    before = api.assess(PATIENT)
    for _ in range(2):
        model = admin_api.call("post", "models/coronary/retire/", {"reason": "Under review"})
    assert (model["live_version"], model["retirement"]["retirement_reason"]) == (None, "Under review")
    assert AuditEvent.objects.filter(action="retired").count() == 1
    for path, body in [
        ("predictions/", {"findings": PATIENT}),
        ("predictions/batch/", {"patients": [PATIENT]}),
    ]:
        assert "out of service" in api.refused("post", path, body, expect=409)["model"]
    assert api.call("get", f"predictions/{before['id']}/") == before
    admin_api.call("post", V1 + "activate/")
    assert api.assess(PATIENT)["probability"] == before["probability"]
    assert admin_api.call("get", "models/coronary/")["retirement"] is None


def test_a_models_own_findings_come_with_going_live_and_go_with_withdrawal(admin_api, api):
    def dataset(theatres):
        table = made_up.hospital(80).assign(theatre=theatres * 40)
        return admin_api.add_dataset(table, accept_proposals=True)

    def error():
        return api.refused("post", "predictions/", {"findings": PATIENT | {"theatre": "?"}})[
            "findings.theatre"
        ]

    unknown, wrong = error(), dataset(["Kestrel", "Lapwing"])
    admin_api.train(wrong, required=["theatre"], folds=2)
    assert error() == unknown
    admin_api.call("post", V2 + "activate/", {"reason": "Test"})
    assert "kestrel" in error().lower()
    assert admin_api.delete(f"/api/v1/datasets/{wrong['id']}/").status_code == 409
    admin_api.call("post", "models/coronary/retire/")
    assert admin_api.delete(f"/api/v1/datasets/{wrong['id']}/").status_code < 300
    admin_api.call("post", V1 + "activate/")
    assert error() == unknown
    assert "theatre" not in str([admin_api.call("get", path) for path in (V2, "training-runs/")])
    assert admin_api.train(dataset([1.5, 2.25]), folds=2)["status"] == "succeeded"


def test_retraining_can_keep_the_current_findings(admin_api):
    def start(table, **more):
        return {"dataset": admin_api.add_dataset(table)["id"], "keep_findings": True, **more}

    run = admin_api.call("post", "training-runs/", start(made_up.hospital(80)), expect=202)
    assert admin_api.finish(run)["version"] == 2
    assert set(admin_api.call("get", V2)["features"]) == set(admin_api.call("get", V1)["features"])
    lacking = start(made_up.hospital(80, 1).drop(columns="thallium"))
    assert "Perfusion scan" in admin_api.refused("post", "training-runs/", lacking)["keep_findings"]
    assert "keep_findings" in admin_api.refused("post", "training-runs/", lacking | {"model": "new"})


def test_keeping_findings_that_were_chosen_on_the_same_patients_does_not_flatter_them(admin_api):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(50, 9, (120, 60)).round(1)).add_prefix("marker_")
    dataset = admin_api.add_dataset(noise.assign(outcome=random.choice(["absent", "present"], 120)))
    first = admin_api.go_live(dataset, model="noise", folds=4)
    body = {
        "dataset": dataset["id"],
        "model": "noise",
        "keep_findings": True,
        "options": {"folds": 4, "seed": 2},
    }
    admin_api.finish(admin_api.call("post", "training-runs/", body, expect=202))
    second = admin_api.call("get", "models/noise/versions/2/")
    assert second["features"] == first["features"]
    assert any("no better than chance" in concern for concern in second["concerns"])
