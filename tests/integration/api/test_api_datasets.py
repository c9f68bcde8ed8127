from datetime import timedelta

import numpy as np
import pytest
from django.core import serializers

from predictor import jobs
from predictor.clinical.examples import EXAMPLES
from predictor.models import AuditEvent, Blob, Dataset, Job
from predictor.services.datasets import uploads
from predictor.tables.review.answers import Answers
from tests import made_up
from tests.real_data import real_file

STATEMENT = {"outcome": "coronary", "population": "Made-up patients"}
ANGINA = EXAMPLES["Exertional angina"]


def everything_stored():
    rows = serializers.serialize("json", [*Dataset.objects.all(), *AuditEvent.objects.all()]).encode()
    return rows + b"".join(Blob.objects.values_list("content", flat=True))


def test_a_clean_file_needs_only_its_outcome_and_population(admin_api):
    table = made_up.hospital()
    dataset = admin_api.send_file("datasets/", made_up.as_csv(table), expect=201)
    assert (dataset["status"], dataset["reading"]["questions"]) == ("needs_review", [])
    assert list(admin_api.refused("post", "training-runs/", {"dataset": dataset["id"]}, expect=409)) == [
        "dataset"
    ]
    confirmed = admin_api.call("post", f"datasets/{dataset['id']}/confirm/", STATEMENT)
    assert (confirmed["status"], confirmed["counts"]) == ("ready", dict(table.outcome.value_counts()))
    admin_api.call("post", f"datasets/{dataset['id']}/confirm/", STATEMENT, expect=409)


def test_identifiers_and_the_raw_upload_are_gone_after_confirmation(admin_api):
    table = made_up.hospital().assign(patient_id=[f"MRN77{row:05}" for row in range(300)])
    dataset = admin_api.send_file("datasets/", made_up.as_csv(table), expect=201)
    assert b"MRN77" in everything_stored()
    admin_api.call("post", f"datasets/{dataset['id']}/confirm/", STATEMENT)
    assert b"MRN77" not in everything_stored()


def test_an_unconfirmed_upload_expires_and_a_confirmed_one_stays(admin_api, settings):
    admin_api.send_file("datasets/", made_up.as_csv(made_up.hospital()), expect=201)
    uploads.expire()
    assert Dataset.objects.count() == 2
    settings.KEEP_UPLOADS = timedelta()
    uploads.expire()
    assert [dataset.name for dataset in Dataset.objects.all()] == ["statlog"]
    assert b"chest_pain,resting_bp" not in everything_stored()


def test_an_open_question_stops_confirmation_and_next_months_file_has_the_answers(admin_api):
    def month(seed):
        table = made_up.hospital(seed=seed)
        return made_up.as_csv(table.assign(outcome=table.outcome.map({"present": "A", "absent": "B"})))

    dataset = admin_api.send_file("datasets/", month(1), expect=201)
    address = f"datasets/{dataset['id']}/confirm/"
    [field] = admin_api.refused("post", address, STATEMENT)
    answers = {"replies": {field.removeprefix("answers.replies."): {"A": "present", "B": "absent"}}}
    assert admin_api.call("post", address, STATEMENT | {"answers": answers})["status"] == "ready"
    later = admin_api.send_file("datasets/", month(2), expect=201)
    assert (later["status"], later["reading"]["questions"]) == ("needs_review", [])
    assert later["reading"]["label"]["counts"] == dict(made_up.hospital(seed=2).outcome.value_counts())


def test_wrong_answers_are_refused_and_lose_nothing(admin_api):
    dataset = admin_api.send_file("datasets/", made_up.as_csv(made_up.hospital()), expect=201)
    address = f"datasets/{dataset['id']}/"
    assert admin_api.refused("put", address + "answers/", {"answers": {"label": "no such column"}})
    assert admin_api.call("get", address)["reading"] == dataset["reading"]
    assert admin_api.call("post", address + "confirm/", STATEMENT)["status"] == "ready"


def test_a_damaged_file_is_refused_with_its_lines_and_not_kept(admin_api):
    content = real_file("recoded/heart_cleveland_upload.mergeconflict.csv").read_bytes()
    said = str(admin_api.send_file("datasets/", content, expect=400))
    assert all(line in said for line in ("299", "597"))
    assert Dataset.objects.count() == 1
    assert b"<<<<<<<" not in everything_stored()


def test_a_large_file_is_read_and_confirmed_by_the_worker(admin_api):
    dataset = admin_api.send_file("datasets/", made_up.as_csv(made_up.hospital(5000)), expect=202)
    address = f"datasets/{dataset['id']}/"
    assert dataset["status"] == "reading"
    jobs.run_due()
    assert admin_api.call("get", address)["status"] == "needs_review"
    admin_api.call("post", address + "confirm/", STATEMENT, expect=202)
    jobs.run_due()
    assert admin_api.call("get", address)["rows"] == 5000


def test_withdrawal_erases_the_cases_and_old_results_keep_their_figures(admin_api):
    table = made_up.hospital()
    table.loc[0, "max_heart_rate"] = 143
    dataset = admin_api.add_dataset(table.assign(max_heart_rate=table.max_heart_rate + 0.125))
    trace = np.float64(143.125).tobytes()
    admin_api.go_live(dataset, required=["max_heart_rate"])
    before = admin_api.assess(ANGINA)
    assert trace in everything_stored()
    admin_api.call("delete", f"datasets/{dataset['id']}/", expect=409)

    admin_api.call("post", "models/coronary/versions/1/activate/")
    admin_api.call("delete", f"datasets/{dataset['id']}/", expect=204)
    assert trace not in everything_stored()
    after = admin_api.call("get", f"predictions/{before['id']}/")
    assert (after["probability"], after["vote"]) == (before["probability"], before["vote"])
    assert {(case["findings"], case["outcome"]) for case in after["neighbours"]} == {(None, None)}
    admin_api.call("post", "models/coronary/versions/2/activate/", expect=409)
    admin_api.call("post", "training-runs/", {"dataset": dataset["id"]}, expect=409)


def test_withdrawal_stops_a_run_that_uses_the_dataset(admin_api):
    dataset = admin_api.add_dataset(made_up.hospital())
    run = admin_api.call("post", "training-runs/", {"dataset": dataset["id"]}, expect=202)
    admin_api.call("delete", f"datasets/{dataset['id']}/", expect=204)
    jobs.run_due()
    run = admin_api.call("get", f"training-runs/{run['id']}/")
    assert (run["status"], run["version"]) == ("failed", None)
    assert "withdrawn" in run["error"]


def test_soybean_goes_from_upload_to_a_result_in_its_own_words(admin_api, api):
    content = real_file("weka/soybean.arff").read_bytes()
    dataset = admin_api.add_dataset(content, outcome="Soybean disease", accept_proposals=True)
    version = admin_api.go_live(dataset, model="soybean", folds=3)
    assert len(version["outcome"]["classes"]) == 19
    assert 0.8 < version["metrics"]["accuracy"] < 0.97
    findings = api.call("get", "models/soybean/")["findings"]
    result = api.assess({each["name"]: each.get("enum", [True])[0] for each in findings}, model="soybean")
    assert result["diagnosis"] == max(result["probabilities"], key=result["probabilities"].get)
    assert result["probability"] == result["probabilities"][result["diagnosis"]]
    assert sum(result["probabilities"].values()) == pytest.approx(1)
    assert result["headline"].startswith("Soybean disease")


def test_two_confirmations_from_the_same_page_store_the_cases_once(admin_api):
    dataset = admin_api.send_file("datasets/", made_up.as_csv(made_up.hospital(5000)), expect=202)
    jobs.run_due()
    blobs = Blob.objects.count()
    for seen in [uploads.listed().get(pk=dataset["id"]) for _ in range(2)]:
        uploads.confirm(
            user=admin_api.user, dataset=seen, answers=Answers(), outcome_name="coronary", population="All"
        )
    jobs.run_due()
    assert not Job.objects.filter(status="running").exists()
    admin_api.call("delete", f"datasets/{dataset['id']}/", expect=204)
    assert Blob.objects.count() == blobs - 1


def test_the_coronary_outcome_may_be_named_in_full(admin_api):
    assert admin_api.add_dataset(made_up.hospital(), outcome="coronary artery disease")["outcome"]["coronary"]
