"""Files of patients: how they are read, and what comes back for each row."""

import csv
import io
import os
import re

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from predictor import jobs
from predictor.jobs import queue
from predictor.models import AuditEvent, Batch, Blob, Step
from predictor.services.assessment import batches, file_scoring
from predictor.services.versions import serving
from predictor.tables.row_reports import MOST_ROWS_EXPLAINED
from tests import made_up
from tests.packed_files import ods_of_repeats, xlsx_sharing_a_reference
from tests.unit.tables.samples import as_csv, as_xlsx


def parsed(results):
    return list(csv.DictReader(io.StringIO(results, newline="")))


def scored(content):
    content = content.encode() if isinstance(content, str) else content
    return parsed(file_scoring.score(serving.live("coronary"), content).csv.decode())


def results_of(api, batch):
    return parsed(api.call("get", f"batches/{batch['id']}/results/"))


def figures(rows):
    return [(row["diagnosis"], row["probability"]) for row in rows]


def test_usual_names_units_and_words_give_the_same_result_as_rest(api):
    (row,) = scored(
        "Pt ID;Age;Gender;Max HR;Oldpeak;CP;Chol (mmol/L);Ward\n"
        "007;54 y.o.;F;150 bpm;1,5;Typical angina;5;East\n"
    )
    single = api.assess(
        {
            "age": 54,
            "sex": "female",
            "max_heart_rate": 150,
            "st_depression": 1.5,
            "chest_pain": "typical_angina",
        }
    )
    assert (row["reference"], row["diagnosis"], row["not_used"]) == (
        "007",
        single["diagnosis"],
        "Chol (mmol/L) and Ward",
    )
    assert float(row["probability"]) == single["probability"]
    guideline = single["guideline"]
    assert (float(row["guideline_likelihood"]), row["guideline_band"]) == (
        guideline["likelihood"],
        guideline["band"],
    )
    assert row["guideline_next_step"] == guideline["next_step"]
    listed = api.call("post", "predictions/batch/", {"patients": [single["findings"]]})["results"]
    assert listed[0]["guideline"] == guideline


def test_a_file_and_a_list_of_patients_get_the_same_results(api):
    table = made_up.hospital(60).drop(columns="outcome").astype(object)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2, None)
    as_json = {"yes": True, "no": False}
    patients = [
        {name: as_json.get(cell, cell) for name, cell in row.items()} for row in table.to_dict("records")
    ]
    listed = api.call("post", "predictions/batch/", {"patients": patients})["results"]
    for row, result in zip(scored(made_up.as_csv(table)), listed, strict=True):
        assert [float(row[name]) for name in ("probability", "low", "high")] == [
            result["probability"],
            *result["interval"],
        ]
        assert (row["diagnosis"], row["missing"].split()) == (result["diagnosis"], result["missing"])
        assert row["warnings"] == " ".join(
            each["message"] for each in result["warnings"] if each["code"] != "not_used"
        )
        assert row["guideline_next_step"] == (result["guideline"] or {"next_step": ""})["next_step"]


def test_every_row_comes_back_with_its_line_and_reference(prepared):
    rows = scored("MRN,age,vessels\nA,61,0\nB,NA,?\n\nC,47\nD,470,1.5\nAverage,55,1\n#109,,\n")
    assert [(row["line"], row["reference"], bool(row["error"])) for row in rows] == [
        ("2", "A", False),
        ("3", "B", True),
        ("5", "C", True),
        ("6", "D", True),
        ("7", "Average", True),
        ("8", "#109", True),
    ]
    assert "Line 6, column “age”: “470” is not a number between 18 and 110 years." in rows[3]["error"]


@pytest.mark.parametrize(
    ("header", "reference"),
    [("No,MRN,Name", "b"), ("#,Patient ID,Name", "b"), ("MRN,ID,reference", "c"), ("Ward,Name,No", "c")],
)
def test_a_record_number_comes_before_a_row_number(prepared, header, reference):
    assert scored(f"{header},age,vessels\na,b,c,61,0\n")[0]["reference"] == reference


@pytest.mark.parametrize(
    ("name", "cell"),
    [("exercise_angina", "none"), ("vessels", "none"), ("max_heart_rate", "0"), ("st_depression", "-9")],
)
def test_a_cell_that_is_read_as_not_done_says_so_in_its_row(prepared, name, cell):
    (row,) = scored(f"age,{name}\n61,{cell}\n")
    assert f"“{cell}”" in row["warnings"] + row["error"]


def test_a_bad_cell_stops_its_row_only_if_it_could_change_the_result(prepared):
    harmless, bearing = scored("age,vessels,cholesterol,calcium_score\n61,0,high,\n61,0,,high\n")
    assert (bool(harmless["diagnosis"]), harmless["error"]) == (True, "")
    assert "“cholesterol”: “high” is not" in harmless["warnings"]
    assert (bearing["diagnosis"], "“calcium_score”" in bearing["error"]) == ("", True)


def test_a_formula_that_was_never_calculated_is_an_error_beside_its_row(prepared):
    first, second = scored(as_xlsx([["age", "st_depression"], [61, "=7/2"], [47, 1]]))
    assert ("never calculated" in first["error"], second["error"]) == (True, "")


def test_a_column_of_unknown_codes_gets_one_message_and_every_row_comes_back(api):
    batch = api.send_file("batches/", b"MRN,age,vessels,exang\n" + b"A,61,0,1\nB,47,0,2\n" * 500, expect=202)
    message, advice = batch["summary"]["notes"]
    assert ("“exang”: It is in codes (1 and 2)" in message, "confirm" in advice) == (True, True)
    assert [(row["reference"], row["diagnosis"], row["error"]) for row in results_of(api, batch)] == [
        (reference, "", "The coding of exang is not confirmed.") for reference in "AB" * 500
    ]


CELLS = {
    "age": ["61", "47 y.o.", "", "18393", "54,5"],
    "sex": ["M", "F", "female", "H", "1", "?"],
    "cp": ["typical angina", "none", "non_anginal", "asymptomatic", ""],
    "Max HR": ["150", "0", "120 bpm", "999", "1.250"],
    "exang": ["yes", "no", "1", "0", "2", "none", "Y", "T"],
    "St Depression": ["0", "1", "1,5", "1.250", "1,250", "-9", "none"],
    "ca": ["0", "1", "none", "4", ""],
    "chol": ["5.2", "210", "high"],
}
SPELT_OUT = {"", "?", "yes", "no", "Y", "female", "F", "none"}
ROWS = st.tuples(*map(st.sampled_from, CELLS.values()))


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    row=ROWS,
    above=st.lists(ROWS, max_size=12),
    below=st.lists(ROWS, max_size=12),
    separator=st.sampled_from(",;"),
)
def test_other_rows_can_withhold_a_rows_doubtful_cell_but_never_change_its_result(
    prepared, row, above, below, separator
):
    def result(rows, at):
        found = scored(as_csv([CELLS, *rows], delimiter=separator))
        assert len(found) == len(rows)
        return {key: text.replace(f"Line {at + 2},", "") for key, text in found[at].items() if key != "line"}

    alone = result([row], 0)
    plain = [tuple(cells[number % 2] for cells in CELLS.values()) for number in range(12)]
    assert result([*plain, row], len(plain)) == alone
    # Each odd row comes ten times, so that they add up to other codings.
    among = result([*above * 10, row, *below], 10 * len(above))
    if among != alone:
        withheld = re.match("The coding of (.+?) is not confirmed", among["error"])[1]
        cells = dict(zip(CELLS, row, strict=True))
        assert (among["diagnosis"], among["probability"]) == ("", "")
        assert all(cells[header] not in SPELT_OUT for header in re.split(", | and ", withheld))


def test_rows_that_all_fail_alike_store_little(prepared):
    rows = 20 * MOST_ROWS_EXPLAINED
    content = b"age,thallium,sex,chest_pain\n" + b"61,patchy,other,sore\n" * rows
    found = file_scoring.score(serving.live("coronary"), content)
    last = parsed(found.csv.decode())[-1]
    assert (len(found.csv) < 100 * rows, last["error"]) == (True, "Not read: thallium, sex and chest_pain.")
    assert "Column “thallium”: 20,000 cells not read. On line 2, “patchy”" in " ".join(found.summary["notes"])


@pytest.mark.parametrize(
    "packed", [lambda: ods_of_repeats(900_000), lambda: xlsx_sharing_a_reference(10_000, 30_000)]
)
def test_a_small_file_that_unpacks_large_goes_to_a_worker(api, packed):
    assert api.send_file("batches/", packed(), expect=202)["status"] == "queued"


def test_a_very_long_reference_is_an_error(prepared):
    rows = scored(xlsx_sharing_a_reference(2, 30_000))
    assert [(row["reference"], bool(row["error"])) for row in rows] == [("", True)] * 2


@pytest.mark.parametrize("address", ["batches/", "datasets/"])
def test_large_junk_is_refused_before_it_is_stored(admin_api, monkeypatch, address):
    monkeypatch.setattr(Blob, "save", lambda *args, **options: pytest.fail("It was stored."))
    errors = admin_api.send_file(address, os.urandom(3 << 20), expect=400)["errors"]
    assert [(error["field"], "not a table" in error["message"]) for error in errors] == [("file", True)]


def test_a_batch_that_is_worked_twice_is_audited_once(api):
    api.send_file("batches/", made_up.as_csv(made_up.hospital(5000)), expect=202)
    batches.work(queue.Claim(Step.objects.get(job__batch__isnull=False)))  # by a worker that then died
    jobs.run_due()
    assert AuditEvent.objects.filter(action="batch_scored").count() == 1


def test_a_repeated_request_makes_one_batch(api):
    def send(content, expect):
        body = {"file": SimpleUploadedFile("ward.csv", content)}
        return api.call(
            "post", "batches/", body, expect=expect, format="multipart", headers={"Idempotency-Key": "k"}
        )

    assert send(b"age,vessels\n61,0\n", 202) == send(b"age,vessels\n61,0\n", 202)
    send(b"age,vessels\n61,1\n", 409)
    assert Batch.objects.count() == 1


@pytest.mark.parametrize("codebook", [999, 10**30, "x"])
def test_an_unknown_codebook_is_refused(api, codebook):
    errors = api.send_file("batches/", b"age\n61\n", expect=400, codebook=codebook)["errors"]
    assert [error["field"] for error in errors] == ["codebook"]
