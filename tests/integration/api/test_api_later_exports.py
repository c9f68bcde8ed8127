"""A registry's quarters through REST: what is carried over, and its untested patients."""

import csv
import io

import numpy as np

from predictor.models import Dataset
from predictor.services.datasets import datasets, uploads
from tests import made_up
from tests.integration.api.test_api_datasets import STATEMENT, everything_stored


def quarter(seed, stents=(0, 1, 2), statin=("Y", "N"), rows=120):
    table, random = made_up.hospital(rows, seed), np.random.default_rng(seed)
    return table.assign(
        Stents=random.choice(stents, rows),
        Statin=random.choice(statin, rows),
        outcome=table.pop("outcome").map({"absent": "A", "present": "B"}),
    )


def upload(api, table):
    return api.send_file("datasets/", made_up.as_csv(table), expect=201)


def asked(dataset):
    return [question["id"] for question in dataset["reading"]["questions"]]


def test_a_reply_to_the_new_question_is_enough_and_the_quarters_train_together(admin_api):
    first = admin_api.add_dataset(quarter(1))
    second = upload(admin_api, quarter(2, stents=(0, 1), statin=("Y", "N", "Stopped")))
    assert asked(second) == ["values:Statin"]
    answers = {"replies": {"values:Statin": {"Stopped": "no"}}}
    admin_api.call("post", f"datasets/{second['id']}/confirm/", STATEMENT | {"answers": answers})
    assert admin_api.train(first, second, folds=3, required=["stents", "statin"])["status"] == "succeeded"


def test_an_upload_that_was_waiting_is_read_by_a_codebook_confirmed_meanwhile(admin_api):
    waiting = upload(admin_api, quarter(2, stents=(0, 1)))
    admin_api.add_dataset(quarter(1))
    admin_api.call("post", f"datasets/{waiting['id']}/confirm/", STATEMENT)
    assert len(datasets.combined(list(datasets.ready().exclude(name="statlog")))) == 240


def test_afresh_forgets_the_earlier_exports_and_another_source_never_had_them(admin_api):
    admin_api.add_dataset(quarter(1))
    address = f"datasets/{upload(admin_api, quarter(2))['id']}/answers/"
    assert asked(admin_api.call("put", address, {"answers": {"afresh": True}})) == ["classes:outcome", "keep"]
    other = quarter(3).drop(columns=["Stents", "Statin"]).assign(Ward=["East", "West"] * 60)
    assert "classes:outcome" in asked(upload(admin_api, other))


def test_withdrawing_an_earlier_export_leaves_a_waiting_upload_its_answers(admin_api):
    first = admin_api.add_dataset(quarter(1, statin=("Y", "N", "Zanzibar")))
    waiting = upload(admin_api, quarter(2, stents=(0, 1), statin=("Y", "N", "Stopped")))
    admin_api.call("delete", f"datasets/{first['id']}/", expect=204)
    after = admin_api.call("get", f"datasets/{waiting['id']}/")
    assert (after["answers"], after["population"]) == (waiting["answers"], first["population"])
    assert "withdrawn" in after["reading"]["notes"][0]["message"]
    assert after["reading"]["label"] == waiting["reading"]["label"]
    assert b"zanzibar" not in everything_stored().lower()


def test_the_meanings_given_to_a_column_that_is_left_out_are_erased_with_the_file(admin_api):
    columns = {"Statin": {"role": "ignored", "values": {"Okafor": "missing"}}}
    admin_api.add_dataset(quarter(1, statin=("Y", "Okafor")), answers={"columns": columns})
    assert b"Okafor" not in everything_stored()


def test_a_later_quarter_may_have_one_outcome_only_and_is_of_use_only_with_the_others(admin_api):
    first, table = admin_api.add_dataset(quarter(1)), quarter(2)
    second = admin_api.add_dataset(table.assign(outcome=table.outcome.where(table.outcome == "B")))
    assert second["counts"]["absent"] == 0
    admin_api.refused("post", "training-runs/", {"dataset": second["id"], "model": "alone"})
    assert admin_api.train(first, second, folds=3)["status"] == "succeeded"
    test = admin_api.call("post", "models/coronary/versions/1/tests/", {"dataset": second["id"]}, expect=202)
    assert (test["status"], test["report"]["metrics"]["auc"]) == ("succeeded", None)


def registry(rows=300):
    table = made_up.hospital(rows)
    return table.assign(outcome=table.outcome.where(table.index % 3 == 0))


def test_untested_patients_are_kept_counted_and_exported(admin_api):
    dataset = admin_api.add_dataset(registry())
    assert (dataset["rows"], dataset["untested"], sum(dataset["counts"].values())) == (100, 200, 100)
    assert uploads.inspect(made_up.as_csv(registry()), None).untested == 200
    exported = admin_api.call("get", f"datasets/{dataset['id']}/cases/")
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert [(bool(row["case"]), bool(row["outcome"])) for row in rows] == [(True, True)] * 100 + [
        (False, False)
    ] * 200
    assert [int(row["age"]) for row in rows[100:]] == registry().query("outcome.isna()").age.tolist()


def test_an_untested_patient_counts_once_and_not_at_all_once_tested(admin_api):
    later = registry(450)
    earlier = later[:300].copy()
    earlier.loc[:89, "outcome"] = None  # 30 were tested only in the later quarter
    ids = [admin_api.add_dataset(table)["id"] for table in (earlier, later)]
    cases = datasets.combined([Dataset.objects.get(pk=pk) for pk in ids])
    assert (len(cases), len(cases.untested)) == (150, 300)


def test_patients_who_were_not_stable_are_not_trained_on_tested_or_given_a_number(admin_api):
    table = made_up.hospital(160)
    table.insert(0, "Presentation", np.resize(["Stable", "Stable", "Stable", "NSTEMI"], 160))
    table.insert(0, "ecg_uninterpretable", np.resize(["N", "N", "Y"], 160))
    table.insert(0, "high_risk_ischaemia", (table.outcome == "present") & (table.thallium != "normal"))
    dataset = admin_api.add_dataset(table)
    test = admin_api.call("post", "models/coronary/versions/1/tests/", {"dataset": dataset["id"]}, expect=202)
    version = admin_api.go_live(dataset, folds=3)
    assert (dataset["rows"], test["report"]["cases"], version["rows"]) == (160, 120, 120)
    assert {"presentation", "ecg_uninterpretable", "high_risk_ischaemia"}.isdisjoint(version["features"])
    batch = admin_api.send_file("batches/", made_up.as_csv(table), expect=202)
    rows = list(csv.DictReader(io.StringIO(admin_api.call("get", f"batches/{batch['id']}/results/"))))
    assert [not row["probability"] for row in rows] == [False, False, False, True] * 40
    assert {row["advice"] for row in rows[3::4]} == {"emergency"}
