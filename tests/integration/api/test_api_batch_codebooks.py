"""A batch reads a file as an admin confirmed it."""

import csv
import io

import pytest
from django.core.management import call_command

from predictor.models import Batch, Dataset
from predictor.services.evaluation import unseen_patients
from predictor.services.versions import serving
from tests import made_up, real_data

OWN_HEADERS = {"chest_pain": "Symptoms", "st_depression": "ETT ST shift", "max_heart_rate": "ETT top rate"}
GRADES = {"none": "0", "non_anginal": "1", "atypical_angina": "2", "typical_angina": "3"}
PATIENTS = made_up.hospital(120, seed=3)


def coded(headers):
    """With chest pain in codes, and ST depression in mV."""
    pain, st = PATIENTS["chest_pain"].map(GRADES), (PATIENTS["st_depression"] / 10).round(2)
    return PATIENTS.assign(chest_pain=pain, st_depression=st).rename(columns=headers)


def confirmed(admin_api, headers, unit="mV"):
    said = {
        "chest_pain": {"values": {code: name for name, code in GRADES.items()}},
        "st_depression": {"unit": unit},
        "max_heart_rate": {},
    }
    columns = {headers.get(name, name): {"finding": name, **more} for name, more in said.items()}
    return admin_api.add_dataset(coded(headers), answers={"columns": columns})["id"]


def sent(api, table, **fields):
    return api.send_file(
        "batches/", table if isinstance(table, bytes) else made_up.as_csv(table), expect=202, **fields
    )


def probabilities(results):
    return [float(row["probability"]) for row in csv.DictReader(io.StringIO(results))]


def scores(api, batch):
    return probabilities(api.call("get", f"batches/{batch['id']}/results/"))


def assert_agrees_with_a_test(api, batch, dataset):
    model = serving.live("coronary")
    unseen = unseen_patients.select(model.scorer, [], Dataset.objects.get(pk=dataset))
    tested = unseen_patients.score(model.scorer, unseen.cases, lambda _: None)
    assert scores(api, batch) == pytest.approx(tested.probabilities[:, 1].tolist())


def test_own_headers_find_their_codebook_with_or_without_the_outcome(admin_api, api):
    dataset = confirmed(admin_api, OWN_HEADERS)
    for table in (coded(OWN_HEADERS), coded(OWN_HEADERS).drop(columns="outcome")):
        batch = sent(api, table)
        assert (batch["codebook"], "as it was confirmed" in batch["summary"]["notes"][0]) == (dataset, True)
        assert_agrees_with_a_test(api, batch, dataset)
    assert scores(api, batch) == pytest.approx(scores(api, sent(api, PATIENTS)))


def test_the_products_headers_reuse_no_code_until_the_codebook_is_chosen(admin_api, api, tmp_path, capsys):
    dataset = confirmed(admin_api, {})
    assert f"(dataset {dataset})" in sent(api, coded({}))["error"]
    batch = sent(api, coded({}), codebook=dataset)
    assert_agrees_with_a_test(api, batch, dataset)
    (tmp_path / "ward.csv").write_bytes(made_up.as_csv(coded({})))
    call_command("predict", tmp_path / "ward.csv", "--codebook", dataset)
    assert probabilities(capsys.readouterr().out) == scores(api, batch)


@pytest.mark.parametrize("headers", [{}, {"max_heart_rate": "Peak HR"}], ids=["the product's", "its own"])
def test_a_column_that_a_codebook_knows_as_an_identifier_is_the_reference(admin_api, api, headers):
    rows = range(len(PATIENTS))
    table = PATIENTS.assign(Surname="Okafor", No=rows, Card=[101 + 7 * row for row in rows])
    admin_api.add_dataset(table := table.rename(columns=headers))
    results = api.call("get", f"batches/{sent(api, table[:2])['id']}/results/")
    assert [row["reference"] for row in csv.DictReader(io.StringIO(results))] == ["101", "108"]


def test_two_codebooks_that_disagree_leave_the_choice_to_the_user(admin_api, api):
    first, _ = confirmed(admin_api, OWN_HEADERS), confirmed(admin_api, OWN_HEADERS, unit="mm")
    assert "Choose the codebook" in sent(api, coded(OWN_HEADERS))["error"]
    assert_agrees_with_a_test(api, sent(api, coded(OWN_HEADERS), codebook=first), first)


def test_withdrawing_a_dataset_erases_the_batches_that_quote_it(admin_api, api):
    dataset = confirmed(admin_api, {})
    sent(api, coded({}))
    sent(api, coded({}), codebook=dataset)
    assert "“hospital”" in " ".join(sent(api, coded({})[["age", "sex", "chest_pain"]])["summary"]["notes"])
    other = sent(api, b"age,vessels\n61,0\n")
    admin_api.call("delete", f"datasets/{dataset}/", expect=204)
    assert [str(batch.pk) for batch in Batch.objects.all()] == [other["id"]]


def test_ucis_hungarian_file_is_scored_whole_once_it_is_confirmed(admin_api, api):
    content = real_data.real_file("uci/processed.hungarian.data").read_bytes()
    dataset = admin_api.add_dataset(content)["id"]
    batch = sent(api, content, codebook=dataset)
    assert (batch["summary"]["rows"], batch["summary"]["unscored"]) == (294, 0)
    assert_agrees_with_a_test(api, batch, dataset)
