import csv
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from predictor import jobs
from predictor.services import received_files
from tests.integration.pages.reading import Page, client_of

PATIENTS = b"reference,chest_pain,max_heart_rate,<b>ward</b>\nA,typical_angina,120,x\nB,none,900,y\n"
POLL = {"HX-Request": "true"}


def upload(client, content):
    return client.post("/batches/", {"file": SimpleUploadedFile("patients.csv", content)}, follow=True)


def downloaded(response):
    assert response["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_small_file_is_scored_at_once_with_a_reason_beside_each_bad_row(signed_in):
    response = upload(signed_in, PATIENTS)
    assert "Rows2 Scored1 Not scored1" in Page(response).text
    assert "not used: <b>ward</b>" in Page(response).text
    good, bad = downloaded(signed_in.get(f"{response.request['PATH_INFO']}results.csv"))
    assert (good["reference"], good["diagnosis"], good["error"]) == ("A", "likely", "")
    assert (bad["reference"], bad["diagnosis"]) == ("B", "")
    assert "250" in bad["error"]


def test_a_large_file_shows_its_wait_and_then_its_results(signed_in, monkeypatch):
    monkeypatch.setattr(received_files, "MOST_BYTES_HERE", 10)
    response = upload(signed_in, PATIENTS)
    address = response.request["PATH_INFO"]
    assert "Waiting for a worker" in Page(response).text
    assert signed_in.get(f"{address}results.csv").status_code == 409
    assert "HX-Retarget" not in signed_in.get(address, headers=POLL)
    jobs.run_due()
    finished = signed_in.get(address, headers=POLL)
    assert finished["HX-Retarget"] == "#main"
    assert "The results are ready" in Page(finished).text


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "The file is empty."), (b"a,b\n1,2\n", "No column is recognised.")]
)
def test_a_file_that_cannot_be_scored_is_explained_on_the_form(signed_in, content, message):
    assert f"File of patients: {message}" in Page(upload(signed_in, content)).text


def test_sending_no_file_asks_for_one(signed_in):
    assert "Choose a file." in Page(signed_in.post("/batches/")).text


def test_a_batch_is_its_owners_alone(signed_in, admin):
    address = upload(signed_in, PATIENTS).request["PATH_INFO"]
    assert [client_of(admin).get(address + rest).status_code for rest in ("", "results.csv")] == [404, 404]


def test_the_template_can_be_filled_in_and_scored(signed_in):
    template = signed_in.get("/template.csv").content
    row = b"62,male,typical_angina".ljust(22 + template.count(b",") - 2, b",")
    assert "Rows1 Scored1" in Page(upload(signed_in, template + row)).text
