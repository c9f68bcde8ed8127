"""A clinic's site from release 0.2.0 gains the chain, and keeps all that it said before.

That release's own code made the fixture. Each of its assessments is kept beside the advice that the release
showed. Its models are named after how they were recalibrated, and its last patients after their state.
"""

import json
import os
import signal
import zipfile
from contextlib import closing
from typing import NamedTuple

import httpx
import pytest

from predictor.clinical import next_step
from predictor.clinical.diagnosis import BANDS
from predictor.services.assessment.result_wording import EARLIER_RULES
from tests.drills import count, query
from tests.fixtures import make
from tests.integration.operations.test_deliberate_upgrades import earlier_site
from tests.integration.operations.test_upgrading import kept_assessments
from tests.servers import shared_postgres, wait_until
from tests.site import Site

pytestmark = [pytest.mark.one_database, pytest.mark.site]

FIXTURE = "0.2.0/clinic"
KEPT = kept_assessments(make.FOLDER / FIXTURE)
NAMED = {each["reference"]: each for each in KEPT}
REPLACED = ("coronary", "own-cases", "referrals", "to-dataset", "to-withdrawn")  # each was at version 2
THE_PAPERS_SEVEN = {
    "chest_pain": "atypical_angina",
    "resting_ecg": "normal",
    "max_heart_rate": 150,
    "exercise_angina": False,
    "st_depression": 0.5,
    "vessels": 0,
    "thallium": "normal",
}


class Upgraded(NamedTuple):
    site: Site
    api: httpx.Client
    marked: set[str]  # the references that the upgrade marked for reassessment

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def live(self, model):
        return self.get(f"models/{model}/versions/{self.get(f'models/{model}/')['live_version']}/")

    def score(self, findings, model="coronary"):
        body = {"model": model, "patients": [findings]}
        return self.api.post("predictions/batch/", json=body).raise_for_status().json()["results"][0]

    def alerts(self, code):
        return sorted(each["model"] for each in self.get("attention/")["results"] if each["code"] == code)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, tmp_path_factory):
    """The site after an upgrade that was killed among its successors, and was then run again."""
    url = shared_postgres().new_database() if request.param == "postgresql" else ""
    with closing(Site(tmp_path_factory.mktemp("site"), {"DATABASE_URL": url})) as site:
        earlier_site(lambda **_: site, fixture=FIXTURE)
        first = site.spawn("prepare")
        wait_until(lambda: first.log.count("Making a successor") >= 2, 300, lambda: first.log)
        os.killpg(first.pid, signal.SIGKILL)
        first.process.wait()
        assert count(site, "diagnosticmodel", "awaits_upgrade") > 0
        site.command("prepare")
        headers = {"Authorization": f"Bearer {site.command('create_token', 'api-admin').stdout.strip()}"}
        marked = query(site, "SELECT reference FROM predictor_workup WHERE needs_reassessment")
        api = site.start("web").browser(f"{site.url}/api/v1/", headers=headers)
        yield Upgraded(site, api, {reference for (reference,) in marked})
        assert "Traceback" not in site.log


def test_every_assessment_keeps_its_figures_and_its_advice_and_says_that_it_is_from_earlier_rules(upgraded):
    for kept in KEPT:
        now = upgraded.get(f"predictions/{kept['id']}/")
        # A chart's known disease overrules the advice, and its code tells a program to hide the number.
        overruled = {"advice": next_step.advice("known_disease", "routine", [])}
        expected = kept | overruled if kept["reference"] == "Known disease" else kept
        assert {key: now[key] for key in kept} == expected
        assert (now["steps"], now["decision"]) == ([], None)
        note = upgraded.api.get(f"predictions/{kept['id']}/note/").text
        # In a letter, an angiogram or known disease takes the place of the estimate and its advice.
        still_leads = kept["reference"] not in ("Confirmed", "Known disease")
        assert (EARLIER_RULES in note, kept["advice"]["text"] in note) == (still_leads, still_leads)
    risk = upgraded.get(f"predictions/{NAMED['Grave']['id']}/fhir/")
    assert EARLIER_RULES in json.dumps(risk)


def test_no_stored_model_has_changed(upgraded):
    stored = query(
        upgraded.site,
        "SELECT b.id, content FROM predictor_blob b JOIN predictor_version ON stored_id = b.id "
        "WHERE start = ''",
    )
    with zipfile.ZipFile(make.FOLDER / FIXTURE / "backup.zip") as backup:
        assert len(stored) == json.loads(backup.read("manifest.json"))["rows"]["version"]
        assert all(content == backup.read(f"blobs/{key}") for key, content in stored)


def test_a_waiting_patient_is_marked_if_the_answer_would_now_be_graver(upgraded):
    graver = set()
    for kept in KEPT:
        if kept["reference"].startswith("Patient"):
            now = upgraded.score(kept["findings"])
            higher = BANDS.index(now["diagnosis"]) > BANDS.index(kept["diagnosis"])
            if higher or now["advice"]["urgency"] in ("today", "soon"):
                graver.add(kept["reference"])
    assert {each for each in upgraded.marked if each.startswith("Patient")} == graver
    assert {"Grave", "ST elevation", "Known disease", "Grave, to-dataset"} <= upgraded.marked
    assert not {"Mild", "Confirmed", "Void", "Example: grave"} & upgraded.marked


def test_a_marked_patient_is_as_urgent_as_todays_rules_say_until_assessed_again(upgraded):
    def urgent(urgency):
        rows = query(upgraded.site, "SELECT reference FROM predictor_workup WHERE urgency = %s", urgency)
        return {reference for (reference,) in rows}

    address = f"predictions/{NAMED['ST elevation']['id']}/"
    upgraded.api.put(f"{address}plan/", json={"code": "ct_angiography"}).raise_for_status()
    assert "ST elevation" in urgent("today")
    assert "Grave" in urgent("soon")
    upgraded.api.post(f"{address}amend/", json={"findings": {"st_depression": 0}}).raise_for_status()
    assert "ST elevation" not in urgent("today")


def test_assessing_a_marked_patient_again_takes_the_mark_away(upgraded):
    address = f"predictions/{NAMED['Grave']['id']}/"
    assert upgraded.get(address)["work_up"]["needs_reassessment"]
    again = upgraded.api.post(f"{address}amend/", json={"findings": {"presentation": "stable"}}).json()
    assert (again["diagnosis"], again["work_up"]["needs_reassessment"]) == ("likely", False)


@pytest.mark.parametrize("model", REPLACED)
def test_each_live_version_has_one_audited_successor_of_the_same_cases(upgraded, model):
    old, new = upgraded.get(f"models/{model}/versions/2/"), upgraded.live(model)
    same = ("datasets", "features", "population")
    assert [new[key] for key in same] == [old[key] for key in same]
    # One that is fitted to a dataset also has a version before it, which is validated on its own cases.
    assert new["version"] == (4 if model == "to-dataset" else 3)
    assert upgraded.get(f"models/{model}/")["latest_version"] == new["version"]
    assert "replace version 2" in new["activations"][0]["reason"]
    subject = f"{model} version {new['version']}"
    events = query(
        upgraded.site, "SELECT actor, action FROM predictor_auditevent WHERE subject = %s", subject
    )
    assert sorted(events) == [("", "activated"), ("", "recalibrated" if model == "to-dataset" else "trained")]
    findings = {"age": 62, "sex": "female", "chest_pain": "atypical_angina"}
    low, high = (upgraded.score(findings | {"calcium_score": score}, model) for score in (0, 1500))
    assert low["probability"] < high["probability"]


def test_only_the_bundled_model_at_the_clinics_prevalence_starts_from_the_guideline(upgraded):
    starts = {model: upgraded.live(model)["start"] for model in ("coronary", "own-cases", "referrals")}
    assert starts == {"coronary": "guideline", "own-cases": "cases", "referrals": "cases"}
    assert [upgraded.live(model)["prevalence"] for model in starts] == [None, 0.1, 0.3]
    answer = upgraded.score(NAMED["Mild"]["findings"])
    assert answer["probability"] == pytest.approx(answer["guideline"]["likelihood"], abs=1e-4)


def test_a_recalibration_is_fitted_again_or_else_kept_and_flagged(upgraded):
    def recalibrations(model):
        versions = upgraded.get(f"models/{model}/versions/2/"), upgraded.live(model)
        return [(each["calibration_dataset"], each["calibration"]) for each in versions]

    (dataset, old), (same_dataset, new) = recalibrations("to-dataset")
    assert dataset == same_dataset
    assert old["intercept"] != new["intercept"]
    (_, old), (no_dataset, new) = recalibrations("to-withdrawn")
    assert no_dataset is None
    assert new.items() >= old.items()
    assert upgraded.alerts("not_recalibrated") == ["to-withdrawn"]


def test_a_recalibration_whose_dataset_is_damaged_is_kept_and_flagged(new_site):
    site = earlier_site(new_site, fixture=FIXTURE)
    query(
        site,
        "UPDATE predictor_blob SET content = %s WHERE id IN (SELECT cases_id FROM predictor_dataset d "
        "JOIN predictor_version ON calibration_dataset_id = d.id)",
        b"damaged",
    )
    query(site, "UPDATE predictor_diagnosticmodel SET live_version_id = NULL WHERE name != 'to-dataset'")
    site.command("prepare")
    headers = {"Authorization": f"Bearer {site.command('create_token', 'api-admin').stdout.strip()}"}
    upgraded = Upgraded(site, site.start("web").browser(f"{site.url}/api/v1/", headers=headers), set())
    old, new = upgraded.get("models/to-dataset/versions/2/"), upgraded.live("to-dataset")
    assert (new["start"], new["calibration_dataset"]) == ("cases", None)
    assert new["calibration"].items() >= old["calibration"].items()
    assert upgraded.alerts("not_recalibrated") == ["to-dataset"]


def test_the_papers_knn_and_a_retired_model_get_no_successor(upgraded):
    models = [upgraded.get(f"models/{name}/") for name in ("paper", "retired")]
    assert [(each["live_version"], each["latest_version"]) for each in models] == [(1, 1), (None, 1)]


def test_needs_attention_asks_for_a_test_of_each_successor_until_it_has_one(upgraded):
    assert upgraded.alerts("test_again") == sorted(REPLACED)
    upgraded.api.post("models/coronary/versions/3/tests/", json={"dataset": 2}).raise_for_status()
    wait_until(lambda: upgraded.alerts("test_again") == sorted(set(REPLACED) - {"coronary"}))


def test_a_version_without_the_chain_needs_a_reason_and_then_needs_attention(upgraded):
    for model, number in ("referrals", 2), ("retired", 1):
        address = f"models/{model}/versions/{number}/activate/"
        assert upgraded.api.post(address).json()["errors"][0]["field"] == "reason"
        assert upgraded.api.post(address, json={"reason": "As before"}).json()["live"]
        assert upgraded.score(THE_PAPERS_SEVEN, model)["advice"]["code"]
    assert upgraded.alerts("lacks_chain") == ["referrals", "retired"]

    before = [count(upgraded.site, table) for table in ("version", "activation")]
    assert upgraded.site.command("prepare").stderr == ""  # a second upgrade leaves the admin's choice alone
    assert [count(upgraded.site, table) for table in ("version", "activation")] == before
    upgraded.api.post("models/referrals/versions/3/activate/").raise_for_status()
    upgraded.api.post("models/retired/retire/", json={"reason": "As before"}).raise_for_status()
