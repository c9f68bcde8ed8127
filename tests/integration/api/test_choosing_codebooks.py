import numpy as np
import pytest

from predictor.clinical.known import KNOWN
from predictor.models import Blob, Dataset
from predictor.services.datasets import codebooks, datasets
from predictor.services.errors import Invalid
from predictor.tables.formats.files import read_table
from tests import made_up

OWN = {"sex": "Gender", "st_depression": "ST shift"}
IN_MV = {
    "columns": {"ST shift": {"finding": "st_depression", "unit": "mV"}},
    "replies": {"meaning.sex:Gender": {"1": "male", "2": "female"}},
}
CODES = {"female": 2, "male": 1}


def ward(seed=0, codes=CODES, rows=150):
    table = made_up.hospital(rows, seed)
    return table.assign(sex=table.sex.map(codes), st_depression=table.st_depression / 10).rename(columns=OWN)


def choose(table, dataset=None, encoding="utf-8"):
    content = table.to_csv(index=False).encode(encoding)
    return codebooks.choose(
        read=lambda encoding: read_table(content, encoding=encoding, every_row=True),
        findings=list(KNOWN.values()),
        dataset=dataset and Dataset.objects.get(pk=dataset["id"]),
    )


def column(chosen, name):
    return chosen.decoded.values()[:, list(KNOWN).index(name)]


def test_a_file_with_a_hospitals_own_headers_is_read_as_it_was_confirmed(admin_api):
    dataset = admin_api.add_dataset(ward(), answers=IN_MV, name="Autumn")
    cases = datasets.cases_of(Dataset.objects.get(pk=dataset["id"]))
    for table in (ward(), ward().drop(columns=["outcome", "thallium"]), ward().assign(MRN="A1")):
        chosen = choose(table)
        assert "Autumn" in chosen.note
        for name in ("sex", "st_depression"):
            assert np.array_equal(column(chosen, name), cases.values[:, cases.names.index(name)])
    with pytest.raises(Invalid, match="other values in “Gender”"):
        choose(ward(codes={"female": 0, "male": 1}))


def test_of_two_codebooks_that_disagree_the_user_chooses(admin_api):
    first = admin_api.add_dataset(ward(), answers=IN_MV)
    swapped = IN_MV | {"replies": {"meaning.sex:Gender": {"1": "female", "2": "male"}}}
    second = admin_api.add_dataset(ward(1, {"female": 1, "male": 2}), answers=swapped)
    assert (first["name"], second["name"]) == ("hospital", "hospital (2)")
    with pytest.raises(Invalid, match="read them differently") as refused:
        choose(ward(2))
    assert refused.value.errors[0].field == "codebook"
    assert np.array_equal(column(choose(ward(2), first), "sex"), 1 - column(choose(ward(2), second), "sex"))


def test_the_products_own_headers_never_bring_a_unit_with_them_unasked(admin_api):
    in_mm = made_up.hospital(150)
    in_mv = in_mm.assign(st_depression=in_mm.st_depression / 10)
    dataset = admin_api.add_dataset(in_mv, answers={"columns": {"st_depression": {"unit": "mV"}}})
    assert choose(in_mm).dataset is None
    with pytest.raises(Invalid, match="Choose the codebook"):
        choose(in_mv)
    assert column(choose(in_mv, dataset), "st_depression") == pytest.approx(in_mm.st_depression)
    assert column(choose(in_mv, admin_api.statlog()), "st_depression") == pytest.approx(in_mv.st_depression)


def test_the_encoding_that_the_admin_names_reads_later_files_too(admin_api):
    def chinese(seed):
        return made_up.hospital(80, seed)[["age", "resting_bp", "outcome"]].rename(columns={"age": "年龄"})

    def send(seed):
        return admin_api.send_file("datasets/", chinese(seed).to_csv(index=False).encode("gbk"), expect=201)

    dataset = send(0)
    assert dataset["reading"]["questions"][0]["id"] == "encoding"
    answers = {"replies": {"encoding": "gb18030"}, "columns": {"年龄": {"finding": "age"}}}
    statement = {"outcome": "coronary", "population": "Made up", "answers": answers}
    confirmed = admin_api.call("post", f"datasets/{dataset['id']}/confirm/", statement)
    assert confirmed["codebook"]["encoding"] == "gb18030"
    assert send(1)["reading"]["ready"]
    for encoding in ("gbk", "utf-8"):
        assert column(choose(chinese(2), encoding=encoding), "age").tolist() == chinese(2)["年龄"].tolist()


def test_an_upload_opens_few_stored_datasets_and_a_damaged_one_does_not_stop_it(admin_api, monkeypatch):
    for seed in range(7):
        last = admin_api.add_dataset(made_up.hospital(30, seed), name=f"Month {seed}")
    Blob.objects.filter(pk=Dataset.objects.get(pk=last["id"]).cases_id).update(content=b"damaged")
    opened, cases_of = set(), datasets.cases_of
    monkeypatch.setattr(datasets, "cases_of", lambda dataset: opened.add(dataset.name) or cases_of(dataset))
    reading = admin_api.send_file("datasets/", made_up.as_csv(made_up.hospital(30, 5)), expect=201)["reading"]
    assert len(opened) == 5
    assert reading["overlaps"] == [{"dataset": "Month 5", "rows": 30}]
    assert set(reading["compared"]) == opened - {"Month 6"}
