import numpy as np
import pytest

from predictor import jobs
from predictor.clinical.examples import EXAMPLES
from predictor.learning.stored import StoredModel
from predictor.models import Version
from predictor.services.versions import serving
from tests import made_up
from tests.real_data import real_file

ANGINA = EXAMPLES["Exertional angina"]
V1, V2 = "models/coronary/versions/1/", "models/coronary/versions/2/"


def test_a_run_makes_a_version_that_waits_for_an_admin(admin_api, api):
    run = admin_api.train(admin_api.statlog(), fitness="cfs")
    assert (run["status"], run["progress"], run["version"]) == ("succeeded", 1, 2)
    assert len(run["history"]) >= 50
    assert api.assess(ANGINA)["model"]["version"] == 1
    api.call("get", V2, expect=404)
    admin_api.call("post", V2 + "activate/")
    assert api.assess(ANGINA)["model"]["version"] == 2


def test_asking_twice_starts_one_run_and_a_cancelled_one_makes_no_version(admin_api):
    body = {"dataset": admin_api.statlog()["id"], "model": "coronary"}
    first, second = (admin_api.call("post", "training-runs/", body, expect=202) for _ in range(2))
    assert (first["id"], first["waiting_for_worker"]) == (second["id"], True)
    assert admin_api.call("post", f"training-runs/{first['id']}/cancel/")["status"] == "cancelled"
    admin_api.call("post", f"training-runs/{first['id']}/cancel/", expect=409)
    jobs.run_due()
    assert Version.objects.count() == 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"dataset": 10**30}, "dataset"),
        ({"dataset": True}, "dataset"),
        ({"model": "two words"}, "model"),
        ({"options": {"particles": 0}}, "options.particles"),
        ({"options": {"fitnes": "knn"}}, "options.fitnes"),
        ({"options": {"required": ["nothing"]}}, "options"),
    ],
)
def test_a_run_that_cannot_work_is_refused_at_once(admin_api, change, field):
    body = {"dataset": admin_api.statlog()["id"]} | change
    assert list(admin_api.refused("post", "training-runs/", body)) == [field]


def test_a_worse_version_needs_a_reason_and_a_rollback_does_not(admin_api):
    before = admin_api.assess(ANGINA)
    admin_api.train(
        admin_api.statlog(), excluded=["age", "sex", "chest_pain", "max_heart_rate", "thallium", "vessels"]
    )
    assert "worse" in admin_api.refused("post", V2 + "activate/")["reason"]
    version = admin_api.call("post", V2 + "activate/", {"reason": "No imaging here"})
    assert version["activations"][0]["reason"] == "No imaging here"
    assert admin_api.call("get", f"predictions/{before['id']}/") == before
    for address in (V1, V2):
        assert admin_api.call("post", address + "activate/")["live"]


def test_a_version_no_better_than_chance_needs_a_reason(admin_api):
    table = made_up.hospital()[["resting_bp", "cholesterol", "outcome"]].set_axis(
        ["a", "b", "outcome"], axis=1
    )
    table["outcome"] = np.random.default_rng(0).permutation(table.outcome)
    admin_api.train(admin_api.add_dataset(table, accept_proposals=True), model="noise", search="none")
    assert "chance" in admin_api.refused("post", "models/noise/versions/1/activate/")["reason"]


def test_a_client_that_sends_another_versions_column_keeps_working(admin_api):
    admin_api.refused("post", "predictions/", {"findings": ANGINA | {"ldl": 120}})
    admin_api.go_live(admin_api.add_dataset(made_up.hospital().assign(ldl=np.arange(300) % 90 + 70.5)))
    admin_api.call("post", V1 + "activate/")
    assert admin_api.assess(ANGINA | {"ldl": 120})["findings"]["ldl"] == 120


def test_datasets_and_models_of_different_outcomes_do_not_mix(admin_api):
    other = admin_api.add_dataset(made_up.hospital(), outcome="Ten-year risk")
    for body in (
        {"dataset": other["id"]},
        {"datasets": [other["id"], admin_api.statlog()["id"]], "model": "new"},
    ):
        assert "Ten-year risk" in admin_api.refused("post", "training-runs/", body)["dataset"]
    admin_api.go_live(other, model="risk")
    assert admin_api.assess(ANGINA, model="risk")["diagnosis"] in ("absent", "present")


def test_patients_that_a_version_knows_count_once_and_are_left_out_of_its_test(admin_api):
    cleveland = admin_api.add_dataset(
        real_file("uci/processed.cleveland.data").read_bytes(), accept_proposals=True
    )
    test = admin_api.call("post", V1 + "tests/", {"dataset": cleveland["id"]}, expect=202)
    assert (test["trained_on"], test["report"]["cases"]) == (270, 33)
    assert admin_api.go_live(admin_api.statlog(), cleveland)["rows"] == 303
    test = admin_api.call("post", V2 + "tests/", {"dataset": cleveland["id"]}, expect=202)
    assert (test["status"], test["report"]) == ("failed", None)
    assert "303" in test["error"]


def test_confirmed_cases_give_one_row_per_chain_from_before_the_outcome(admin_api):
    def amend(assessment, **findings):
        return admin_api.call(
            "post", f"predictions/{assessment['id']}/amend/", {"findings": findings}, expect=201
        )

    admin_api.call("post", "models/coronary/confirmed-cases/", expect=409)
    admin_api.assess(ANGINA)
    first = admin_api.assess(ANGINA)
    second = amend(first, thallium="normal")
    admin_api.call("put", f"predictions/{first['id']}/outcome/", {"outcome": "absent"})
    hindsight = amend(second, vessels=3)
    admin_api.call("put", f"predictions/{hindsight['id']}/outcome/", {"outcome": "present"})
    dataset = admin_api.call("post", "models/coronary/confirmed-cases/", expect=201)
    assert dataset["counts"] == {"absent": 0, "present": 1}
    assert set(dataset["features"]) == {*ANGINA, "thallium"}
    assert admin_api.go_live(admin_api.statlog(), dataset)["rows"] == 271


def test_monitoring_waits_for_enough_patients_and_then_finds_what_drifted(admin_api):
    def assess(table):
        for row in table.to_dict("records"):
            findings = {"st_depression": row["st_depression"], "max_heart_rate": row["max_heart_rate"] - 30}
            result = admin_api.assess(findings)
            admin_api.call("put", f"predictions/{result['id']}/outcome/", {"outcome": row["outcome"]})

    def monitored():
        overview = admin_api.call("get", V2 + "monitoring/")
        return overview, {each["finding"]: each for each in overview["findings"]}

    required = ["st_depression", "max_heart_rate", "vessels"]
    admin_api.go_live(admin_api.add_dataset(made_up.hospital(1000)), required=required)
    assess(made_up.hospital(10, seed=1))
    overview, findings = monitored()
    assert (overview["report"], overview["diagnoses"][0]["share"], findings["max_heart_rate"]["drift"]) == (
        None,
    ) * 3
    assess(made_up.hospital(90, seed=2))
    overview, findings = monitored()
    assert (
        overview["confirmed"]
        == overview["report"]["cases"]
        == sum(each["count"] for each in overview["use"])
        == 100
    )
    assert findings["max_heart_rate"]["drift"]["level"] == "marked"
    assert findings["st_depression"]["drift"]["level"] == "stable"
    assert findings["vessels"]["missing"]["share"] == 1


def test_this_months_confirmed_cases_are_recognised_in_next_months(admin_api):
    def confirmed_after(table):
        for row in table.to_dict("records"):
            result = admin_api.assess(
                {name: row[name] for name in ("chest_pain", "max_heart_rate", "vessels")}
            )
            admin_api.call("put", f"predictions/{result['id']}/outcome/", {"outcome": row["outcome"]})
        return admin_api.call("post", "models/coronary/confirmed-cases/", expect=201)

    first, second = confirmed_after(made_up.hospital(50)), confirmed_after(made_up.hospital(5, seed=1))
    admin_api.train(first, search="none")
    test = admin_api.call("post", V2 + "tests/", {"dataset": second["id"]}, expect=202)
    assert (test["trained_on"], test["report"]["cases"]) == (50, 5)
    assert admin_api.go_live(first, second, search="none")["rows"] == 55


def test_training_neither_drops_an_option_nor_changes_a_unit_under_a_client(admin_api):
    def with_wards(*names, ldl="LDL (mg/dL)"):
        return admin_api.add_dataset(
            made_up.hospital().assign(kind=names * 150, **{ldl: np.arange(300) % 90 + 70.5})
        )

    admin_api.go_live(with_wards("red", "blue"), excluded=["kind"])
    admin_api.train(with_wards("green", "blue"), excluded=["kind"])
    assert admin_api.refused("post", "predictions/", {"findings": ANGINA | {"kind": "green"}})
    admin_api.call("post", "models/coronary/versions/3/activate/", {"reason": "Test"})
    for kind in ("red", "green"):
        assert admin_api.assess(ANGINA | {"kind": kind})["findings"]["kind"] == kind
    other_unit = with_wards("red", "blue", ldl="LDL (mmol/L)")
    assert "mmol/L" in admin_api.refused("post", "training-runs/", {"dataset": other_unit["id"]})["dataset"]


def test_a_new_version_is_opened_before_it_goes_live(admin_api, monkeypatch):
    admin_api.train(admin_api.statlog(), fitness="cfs")
    serving.refresh()
    monkeypatch.delattr(StoredModel, "from_bytes")
    admin_api.call("post", V2 + "activate/")
    assert admin_api.assess(ANGINA)["model"]["version"] == 2
