import csv
import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from predictor import jobs
from predictor.models import Batch
from predictor.services.datasets import received_files
from tests.integration.pages.reading import Page, client_of

PATIENTS = b"reference,chest_pain,max_heart_rate,<b>ward</b>\nA,typical_angina,120,x\nB,none,900,y\n"
POLL = {"HX-Request": "true"}


def upload(client, content, **fields):
    return client.post(
        "/batches/", {"file": SimpleUploadedFile("patients.csv", content), **fields}, follow=True
    )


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
    assert "/template.csv?model=coronary" in signed_in.get("/batches/").text
    template = signed_in.get("/template.csv?model=coronary").text
    header = template.strip().split(",")
    assert (header[0], "outcome" in header, "calcium_score" in header) == ("reference", False, True)
    patient = {"reference": "A", "age": "62", "sex": "male", "chest_pain": "typical_angina"}
    row = ",".join(patient.get(name, "") for name in header)
    assert "Rows1 Scored1" in Page(upload(signed_in, (template + row).encode())).text


def test_results_are_not_called_ready_when_no_row_was_scored(signed_in):
    text = Page(upload(signed_in, b"age,vessels\n470,0\n")).text
    assert ("No row could be scored" in text, "ready" in text) == (True, False)


def test_a_form_that_is_sent_twice_makes_one_batch_which_is_listed_by_its_file(signed_in):
    for _ in range(2):
        upload(signed_in, PATIENTS, idempotency_key="k")
    assert Batch.objects.count() == 1
    assert "patients.csv" in Page(signed_in.get("/batches/")).text


def test_the_results_open_in_excel_as_they_were_written(signed_in):
    address = upload(signed_in, "MRN,age,vessels\n0001234,61,0\nMüller,47,1\n=1+1,50,0\n".encode()).request[
        "PATH_INFO"
    ]
    assert signed_in.get(f"{address}results.csv").content.startswith(b"\xef\xbb\xbfline,")
    sheet = openpyxl.load_workbook(io.BytesIO(signed_in.get(f"{address}results.csv?as=xlsx").content)).active
    assert [cell.value for cell in sheet["B"]] == ["reference", "0001234", "Müller", "'=1+1"]
    assert (sheet["D1"].value, 0 < sheet["D2"].value < 1) == ("probability", True)
