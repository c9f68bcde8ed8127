"""Release 0.1.0's chains become work-ups. Its backup gets a chain of each kind, and is then restored."""

import json
import re
import zipfile
from uuid import UUID

import pytest

from predictor.clinical.diagnosis import in_100
from tests.drills import query, sign_in
from tests.fixtures.make import FOLDER
from tests.integration.pages.reading import Page
from tests.site import PASSWORD, Site

ADMIN, CLINICIAN = 1, 2
# Each assessment is (the one that it amends, its user, its reference). Every chain has an outcome.
CHAINS = {
    "line": [(None, CLINICIAN, ""), (0, ADMIN, "Müller 1"), (1, CLINICIAN, "MULLER1")],
    "branched": [(None, CLINICIAN, "B"), (0, CLINICIAN, "B"), (0, CLINICIAN, "B")],
    "mixed": [(None, CLINICIAN, "MRN-2002"), (0, CLINICIAN, "MRN-9999")],
    "unseen": [(None, CLINICIAN, "C"), (0, ADMIN, "An admin's patient")],
    "example": [(None, CLINICIAN, "Example: Normal work-up")],
}


def key(chain, position):
    return str(UUID(int=100 * (list(CHAINS).index(chain) + 1) + position))


def backup_with_chains(path):
    with zipfile.ZipFile(FOLDER / "0.1.0" / "backup.zip") as released:
        members = {name: released.read(name) for name in released.namelist()}
    manifest = json.loads(members["manifest.json"])
    like = json.loads(members["tables/prediction.jsonl"].splitlines()[0])[7:]

    def add(table, row):
        members[f"tables/{table}.jsonl"] += json.dumps(row).encode() + b"\n"
        manifest["rows"][table] += 1

    for name, chain in CHAINS.items():
        for at, (amends, user, reference) in enumerate(chain):
            previous = None if amends is None else key(name, amends)
            when = f"2020-01-01T10:0{at}:00+00:00"
            add("prediction", [key(name, at), 1, user, when, reference, previous, key(name, 0), *like])
        last = key(name, len(chain) - 1)
        add("confirmedoutcome", [key(name, 0), last, "present", CLINICIAN, "2020-01-02T10:00:00+00:00"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("upgraded"))
    try:
        backup_with_chains(site.folder / "old.zip")
        site.command("restore", "old.zip")
        yield site.start()
    finally:
        site.close()


@pytest.fixture(scope="module")
def clinician(upgraded):
    token = upgraded.command("create_token", "api-clinician").stdout.strip()
    return upgraded.browser(f"{upgraded.url}/api/v1/", headers={"Authorization": f"Bearer {token}"})


@pytest.mark.parametrize(
    ("chain", "references", "status", "unsettled"),
    [
        ("line", ["MULLER1"] * 3, "confirmed", None),
        ("branched", ["B"] * 3, "confirmed", "branches"),
        ("mixed", ["MRN-2002", "MRN-9999"], "confirmed", "references"),
        ("example", ["Example: Normal work-up"], "example", None),
    ],
)
def test_every_assessment_keeps_its_id_and_outcome_and_doubts_are_marked(
    clinician, chain, references, status, unsettled
):
    found = [clinician.get(f"predictions/{key(chain, at)}/").json() for at in range(len(references))]
    assert [each["reference"] for each in found] == references
    assert [each["superseded_by"] for each in found] == [found[-1]["id"]] * (len(found) - 1) + [None]
    work_up = {
        "id": key(chain, 0),
        "team": None,
        "status": status,
        "void_reason": None,
        "unsettled": unsettled,
        "known_disease": False,
    }
    for each in found:
        assert each["work_up"].items() >= (work_up | {"closed": "completed"}).items()
        (result,) = each["work_up"]["results"]
        assert (each["outcome"], result["outcome"], result["cad_rads"]) == ("present", "present", None)


def test_either_reference_of_a_mixed_chain_finds_it(clinician):
    for reference, count in ("mrn-2002", 2), ("mrn-9999", 2), ("2002mrn", 0):
        assert clinician.post("predictions/search/", json={"reference": reference}).json()["count"] == count


def test_an_admins_other_patient_stays_out_of_the_clinicians_sight(upgraded, clinician):
    assert clinician.get(f"predictions/{key('unseen', 1)}/").status_code == 404
    own = clinician.get(f"predictions/{key('unseen', 0)}/").json()
    assert (own["superseded_by"], own["outcome"], own["work_up"]["unsettled"]) == (
        None,
        "present",
        "references",
    )
    theirs = "SELECT user_id, unsettled FROM predictor_workup WHERE reference = %s"
    assert query(upgraded, theirs, "An admin's patient") == [(ADMIN, "references")]


def test_each_work_up_knows_how_many_assessments_it_has(upgraded):
    counts = """SELECT assessment_count, (SELECT count(*) FROM predictor_prediction WHERE work_up_id = w.id)
        FROM predictor_workup w"""
    assert set(query(upgraded, counts)) == {(1, 1), (2, 2), (3, 3)}


def test_each_outcome_gets_the_figures_of_its_assessment(upgraded):
    alike = """SELECT count(*) FROM predictor_confirmedoutcome o
        JOIN predictor_prediction p ON p.id = o.prediction_id JOIN predictor_workup w ON w.id = p.work_up_id
        WHERE (o.work_up_id, o.assessed_at, o.version_id, o.diagnosis, o.probability)
            = (w.id, w.created_at, p.version_id, p.diagnosis, p.probability)"""
    assert query(upgraded, alike) == [(len(CHAINS) + 2,)]  # with the backup's own, and the one that is parted


def test_an_assessment_of_the_first_release_keeps_its_figures_and_warns_of_its_method(upgraded):
    upgraded.add_user("reader", "admin", PASSWORD)
    browser = upgraded.browser()
    sign_in(browser, "reader")
    kept = [json.loads(line) for line in (FOLDER / "0.1.0" / "assessments.jsonl").read_text().splitlines()]
    pages = {each["id"]: Page(browser.get(f"/assessments/{each['id']}/")).text for each in kept}
    for each in kept:
        text = pages[each["id"]]
        assert f"About {in_100(each['probability'])} in 100 patients like this one" in text
        assert f"{each['vote']['present']} had disease" in text
        assert len(re.findall(r"Case \d+", text)) >= 5
        assert "This result is from an earlier method" in text
    assert kept[0]["diagnosis"] == "unlikely"
    assert "completed before advice was stored" in pages[kept[0]["id"]]  # it has an outcome
