import csv
import io
import json

import pytest

from tests import made_up
from tests.site import PASSWORD


@pytest.fixture
def empty(new_site):
    return new_site(start=False)


def written(site, content):
    path = site.folder / "patients.csv"
    path.write_bytes(content)
    return path


def test_predict_prepares_an_empty_folder_and_agrees_with_rest(empty):
    table = made_up.hospital(20).drop(columns="outcome")
    rows = list(
        csv.DictReader(io.StringIO(empty.command("predict", written(empty, made_up.as_csv(table))).stdout))
    )
    client = empty.start().client("clinician")
    for row, findings in zip(rows, table.replace({"yes": True, "no": False}).to_dict("records"), strict=True):
        result = client.post("predictions/", json={"findings": findings}).json()
        assert (row["diagnosis"], float(row["probability"])) == (result["diagnosis"], result["probability"])


def test_predict_scores_the_rows_it_can_and_says_that_some_failed(site):
    done = site.command("predict", written(site, b"chest_pain,vessels\nnone,0\nnone,7\n"), check=False)
    good, bad = csv.DictReader(io.StringIO(done.stdout))
    assert (done.returncode, good["diagnosis"], bad["diagnosis"]) == (1, "not_excluded", "")
    assert "Line 3" in bad["error"]
    assert "1 of 2 rows" in done.stderr


def test_inspect_dataset_reads_a_file_and_stores_nothing(empty):
    table = made_up.hospital()
    reading = json.loads(empty.command("inspect_dataset", written(empty, made_up.as_csv(table))).stdout)
    assert reading["label"] == {"column": "outcome", "counts": dict(table.outcome.value_counts())}
    refused = empty.command("inspect_dataset", written(empty, b""), check=False)
    assert refused.returncode == 1
    assert json.loads(refused.stdout)["problems"]
    assert not empty.data_dir.exists()


@pytest.mark.parametrize(
    ("arguments", "typed", "message"),
    [
        (["add_user", "ward", "--role", "clinician"], "short\n", "too short"),
        (["add_user", "ward", "--role", "clinician"], "", "--no-password"),
        (["add_user", "API-ADMIN", "--role", "admin"], PASSWORD, "taken"),
        (["create_token", "nobody"], "", "no user named nobody"),
        (["predict", "absent.csv"], "", "Cannot read absent.csv"),
    ],
)
def test_a_mistake_gets_one_line_on_standard_error(site, arguments, typed, message):
    done = site.command(*arguments, input=typed, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert message in done.stderr
