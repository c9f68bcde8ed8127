"""A codebook that an earlier release stored reads a file as that release's dataset was read."""

import json
import zipfile
from importlib import import_module

import pytest

from predictor.clinical.finding import Finding
from predictor.tables.codebook.decoding import apply
from predictor.tables.codebook.record import Codebook
from tests.fixtures.make import FOLDER
from tests.unit.tables.samples import table_of

codebook_of = import_module("predictor.migrations.0006_codebooks").codebook_of
completed = import_module("predictor.migrations.0017_complete_codebooks").completed


@pytest.mark.parametrize(
    ("quoted", "reply", "read"),
    [
        (["999", "0,0"], "missing", [None, None, -9, 55]),
        (["999"] * 10, "missing", [None, 0, None, 55]),
        (["999"], "keep", [999, 0, -9, 55]),
    ],
)
def test_a_reply_on_codes_for_missing_is_carried_over_from_the_first_release(quoted, reply, read):
    lvef = {"source": "LVEF", "name": "lvef", "role": "feature", "finding": "ordinary", "values": []}
    lvef |= {"range": {"minimum": 20, "median": 55, "maximum": 70}, "ignored_because": None}
    card = {"source": "Card", "role": "ignored", "ignored_because": "It looks like an identifier."}
    asked = {
        "id": "outliers:LVEF",
        "answer": reply,
        "examples": [{"message": f"“{each}”"} for each in quoted],
    }
    stored = codebook_of([lvef, card], {"replies": {asked["id"]: reply}})
    codebook = Codebook.from_json(completed(stored, {"columns": [lvef, card], "answered": [asked]}))
    finding = Finding("lvef", "LVEF")
    values = apply(table_of({"LVEF": [999, 0, -9, 55], "Card": [1, 2, 3, 4]}), codebook, [finding]).values()
    assert (list(map(finding.decode, values[:, 0])), codebook.identifiers) == (read, ("Card",))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0/migration-0016"])
def test_each_releases_codebooks_come_out_whole(release):
    with zipfile.ZipFile(FOLDER / release / "backup.zip") as backup:
        names = json.loads(backup.read("manifest.json"))["columns"]["dataset"]
        lines = backup.read("tables/dataset.jsonl").splitlines()
    rows = (dict(zip(names, json.loads(line), strict=True)) for line in lines)
    files = [row for row in rows if row["reading"] and row["confirmed_at"]]
    assert files
    for row in files:
        reading, answers = json.loads(row["reading"]), json.loads(row["answers"])
        stored = (
            json.loads(row["codebook"]) if "codebook" in row else codebook_of(reading["columns"], answers)
        )
        stored = completed(stored, reading)
        assert Codebook.from_json(stored).to_json() == stored
