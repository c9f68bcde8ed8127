"""Every documented maximum works, and what lies beyond it is refused at little cost."""

import shutil
import tracemalloc
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from predictor import jobs
from predictor.models import Batch, Blob, Dataset, Prediction
from predictor.services import storage
from predictor.services.assessment import file_scoring
from predictor.services.lifecycle import withdrawal
from predictor.services.work_ups import predictions
from tests import made_up, work_ups
from tests.drills import PATIENT
from tests.integration.api.conftest import Api

FILE = made_up.as_csv(made_up.hospital(60))


@pytest.fixture
def api(admin):
    return Api(admin)


def test_the_largest_page_is_served(api):
    made = Prediction.objects.get(pk=api.assess(PATIENT["findings"])["id"])
    work_ups.copy([made] * 1000)
    assert len(api.call("get", "predictions/?page_size=1000")["results"]) == 1000
    assert len(api.call("post", "predictions/search/?page_size=1000", {"reference": "1"})["results"]) == 0
    for path in ("datasets/", "models/", "models/coronary/versions/", "training-runs/"):
        api.call("get", f"{path}?page_size=1000")


def test_a_prefetch_of_thousands_of_rows_works(api):
    work_ups.copy([Prediction.objects.get(pk=api.assess(PATIENT["findings"])["id"])] * 2000)
    assert len({each.work_up.pk for each in Prediction.objects.prefetch_related("work_up")}) == 2001


@pytest.mark.parametrize("entry", [b"{},", b"1,", b"[[]],"])
def test_a_body_of_millions_of_values_is_refused_before_it_is_parsed(api, entry):
    body = b'{"patients": [' + entry * (30 * 2**20 // len(entry)) + b"1]}"
    tracemalloc.start()
    try:
        api.refused("post", "predictions/batch/", body, content_type="application/json")
        assert tracemalloc.get_traced_memory()[1] < 5 * len(body)
    finally:
        tracemalloc.stop()


def test_a_faulty_statement_is_an_error_and_no_outage(api, monkeypatch):
    too_large = "SELECT " + ", ".join(["1"] * 3000)
    monkeypatch.setattr(predictions, "assess", lambda **_: connection.cursor().execute(too_large))
    api.raise_request_exception = False
    api.refused("post", "predictions/", PATIENT, expect=500)


def test_each_user_has_a_quota_which_deleting_a_batch_frees(api, clinician, monkeypatch):
    first = api.send_file("batches/", FILE, expect=202)
    monkeypatch.setattr(
        storage, "QUOTA_BYTES", len(Blob.read(Batch.objects.get().results_id)) + len(FILE) - 1
    )
    for path in ("batches/", "datasets/"):
        assert api.send_file(path, FILE, expect=409)["errors"][0]["field"] == "file"
    assert Api(clinician).send_file("batches/", FILE, expect=202)["status"] == "succeeded"
    Api(clinician).refused("delete", f"batches/{first['id']}/", expect=404)
    api.call("delete", f"batches/{first['id']}/", expect=204)
    assert api.send_file("batches/", FILE, expect=202)["status"] == "succeeded"


@pytest.mark.one_database
@pytest.mark.parametrize("copies", [1, 1500], ids=["held in memory", "spooled to disk"])
def test_a_file_never_takes_the_last_of_the_disk(api, monkeypatch, settings, copies):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=storage.RESERVE_BYTES + 1000))
    for path in ("batches/", "datasets/"):
        assert api.send_file(path, FILE * copies, expect=503)["errors"][0]["field"] == "file"
    assert list(settings.FILE_UPLOAD_TEMP_DIR.iterdir()) == []
    api.assess(PATIENT["findings"])


@pytest.mark.parametrize("during", [(jobs, "submit"), (file_scoring, "score")], ids=["storing", "scoring"])
def test_a_batch_that_races_a_withdrawal_is_refused_and_keeps_nothing_of_the_dataset(
    api, monkeypatch, during
):
    dataset = Dataset.objects.get(pk=api.add_dataset(FILE)["id"])
    carry_on = getattr(*during)

    def withdraw_first(*given, **named):
        withdrawal.withdraw(user=api.user, dataset=dataset)
        return carry_on(*given, **named)

    monkeypatch.setattr(*during, withdraw_first)
    upload = {"file": SimpleUploadedFile("ward.csv", FILE), "codebook": dataset.pk}
    response = api.post("/api/v1/batches/", upload, format="multipart")
    assert response.status_code == 409 or response.json()["status"] == "failed"
    assert not Batch.objects.filter(results__isnull=False)
