import importlib

import numpy as np
import pytest

from predictor import jobs
from predictor.clinical.known import KNOWN
from predictor.models import Dataset
from predictor.services.datasets import datasets, uploads
from predictor.services.upgrades import upgraded_datasets
from predictor.tables.codebook.record import Codebook
from tests import made_up
from tests.integration.admin_pages.admin_browser import CORONARY


def latest():
    return Dataset.objects.latest("pk")


def test_what_was_saved_of_one_upload_is_still_there_after_saving_another(desk):
    stated = {"outcome": "other", "outcome_name": "Infarct", "population": "Ward 7", "name": "Autumn"}
    first = desk.send(desk.upload(made_up.hospital(40)), stated)
    desk.send(desk.upload(made_up.hospital(40, seed=1), "second.csv"), CORONARY)
    assert {name: desk.open(first.address).value(name) for name in stated} == stated


def test_unticking_a_column_leaves_it_out_and_ticking_one_brings_it_back(desk):
    table = made_up.hospital(60).assign(Ward=["East", "West"] * 30, **{"Drug name": ["a", "a", "b"] * 20})
    review = desk.upload(table)
    del review.sent[review.name_of("Use “Ward”")]
    desk.send(review, CORONARY | {"Use “Drug name”": "on"}, keep="on", confirm="")
    assert set(latest().features) - KNOWN.keys() == {"drug_name"}


def test_discarding_asks_first_and_can_be_repeated(desk):
    address = desk.upload(made_up.hospital(40)).address + "discard/"
    assert "This cannot be undone" in desk.open(address).text
    assert Dataset.objects.count() == 2
    for _ in range(2):
        assert "is discarded" in desk.post(address).text
    assert Dataset.objects.count() == 1


def test_discarding_during_a_confirmation_is_told_in_words(desk, admin, monkeypatch):
    review, run_here = desk.upload(made_up.hospital(40)), jobs.run_here
    monkeypatch.setattr(
        jobs, "run_here", lambda *args: (uploads.discard(user=admin, dataset=latest()), run_here(*args))
    )
    answer = desk.client.post(review.address, review.sent | CORONARY | {"confirm": ""})
    assert answer.status_code == 409
    assert "discarded" in answer.content.decode()
    assert Dataset.objects.count() == 1


@pytest.fixture
def carried_over(desk):
    """As the migration leaves a dataset in which release 0.1.0 had kept two columns of long numbers."""
    numbers = {"Contact": 7_700_900_000, "Assay": 12_000}
    table = made_up.hospital(60).assign(
        **{name: [low + 37 * row for row in range(60)] for name, low in numbers.items()}
    )
    ticks = {f"Use “{name}”": "on" for name in numbers}
    desk.send(
        desk.upload(table.assign(LDL=table.cholesterol[::-1].to_numpy())),
        CORONARY | ticks,
        keep="on",
        confirm="",
    )
    Dataset.objects.filter(pk=latest().pk).update(
        hidden=None, hidden_confirmed=False, codebook_confirmed=False
    )
    return latest()


def test_a_stored_column_that_looks_like_an_identifier_is_hidden_until_an_admin_has_looked(
    desk, carried_over
):
    assert datasets.hidden_columns([carried_over]) == {"contact", "assay", "ldl"}
    upgraded_datasets.screen_all()
    assert datasets.hidden_columns([latest()]) == {"contact", "assay"}
    assert datasets.awaiting_a_look() == [carried_over]
    page = desk.open(f"/admin/datasets/{carried_over.pk}/")
    assert "Some columns are hidden from clinicians" in page.text
    desk.send(page, shown="assay", codebook="on", settle="")
    assert set(datasets.combined([latest()]).names) - KNOWN.keys() == {"assay", "ldl"}
    assert (datasets.awaiting_a_look(), latest().codebook_confirmed) == ([], True)


def test_a_hidden_column_is_not_kept_in_a_later_export(desk, carried_over):
    upgraded_datasets.screen_all()
    desk.send(desk.open(f"/admin/datasets/{carried_over.pk}/"), shown="assay", codebook="on", settle="")
    numbers = np.arange(60) * 37
    desk.upload(made_up.hospital(60).assign(Contact=7_700_900_000 + numbers, Assay=12_000 + numbers, LDL=200))
    roles = {column.source: column.role for column in latest().read_as.columns}
    assert (roles["Contact"], roles["Assay"]) == ("ignored", "feature")


def test_the_migration_makes_from_a_reading_the_codebook_that_it_was_read_by(admin, desk):
    table = made_up.hospital(120)
    review = desk.upload(table.assign(sex=table.sex.map({"female": 2, "male": 1})))
    meanings = {"Meaning of “1” in “sex”": "male", "Meaning of “2” in “sex”": "female"}
    desk.send(review, CORONARY | meanings | {"Unit of “cholesterol”": "mg/dL"}, confirm="")
    migration = importlib.import_module("predictor.migrations.0006_codebooks")
    made = Codebook.from_json(migration.codebook_of(latest().reading["columns"], latest().answers))
    entries = {entry.name: entry for entry in made.entries}
    assert (entries["sex"].meanings, entries["cholesterol"].unit) == ({"1": "male", "2": "female"}, "mg/dL")
    assert made.headers == set(table.columns)
