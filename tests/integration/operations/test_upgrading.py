"""What each release stored opens whole in this one. tests/fixtures holds a site of each."""

import json
import zipfile
import zlib
from contextlib import closing

import numpy as np
import pytest

from predictor.learning.stored import StoredModel
from tests.drills import count, query
from tests.fixtures import make
from tests.servers import shared_postgres
from tests.site import ROOT, Site

SITES = {str(path.parent.relative_to(make.FOLDER)): path.parent for path in make.FOLDER.rglob("backup.zip")}
del SITES["0.2.0/clinic"]  # which test_upgrading_to_the_chain.py opens
RELEASES = sorted(name for name in SITES if "/" not in name)
CLASSIFIERS = "0.1.0/classifiers"
# The coronary models, whose live versions get a successor.
REPLACED = {"0.1.0": {"coronary", make.MODEL}, CLASSIFIERS: {"coronary", "ensemble", "backwards"}}
REPLACED |= {name: {"coronary", make.MODEL} for name in SITES if name.startswith("0.2.0")}
STORED_MODELS = {
    f"{name}/{path.stem}": path for name, folder in SITES.items() for path in folder.glob("*.npz")
}


def kept_assessments(folder):
    return [json.loads(line) for line in (folder / "assessments.jsonl").read_text().splitlines()]


def assert_whole(site, folder):
    with zipfile.ZipFile(folder / "backup.zip") as archive:
        kept = json.loads(archive.read("manifest.json"))["rows"]
        [(key, results)] = query(
            site, "SELECT b.id, content FROM predictor_blob b JOIN predictor_batch ON results_id = b.id"
        )
        assert archive.read(f"blobs/{key}") in (results, zlib.decompress(results))  # plain before 0.3.0
    for table in ("user", "token", "dataset", "prediction", "confirmedoutcome"):
        assert count(site, table) == kept[table] > 0
    applied = query(site, "SELECT count(*) FROM django_migrations WHERE app = 'predictor'")
    assert applied == [(len(list((ROOT / "predictor" / "migrations").glob("0*.py"))),)]
    with pytest.raises(Exception, match="append-only"):
        query(site, "DELETE FROM predictor_auditevent")


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    """Gives the admin's client of a fixture's site, with the site. Each is restored once."""
    opened = {}

    def open_site(name):
        if name not in opened:
            site = Site(tmp_path_factory.mktemp("site"))
            site.command("restore", SITES[name] / "backup.zip")
            if name in RELEASES:
                assert_whole(site, SITES[name])
            headers = {"Authorization": f"Bearer {site.command('create_token', 'api-admin').stdout.strip()}"}
            opened[name] = site.browser(f"{site.url}/api/v1/", headers=headers), site
            site.start("web")
        return opened[name]

    yield open_site
    for _, site in opened.values():
        with closing(site):
            assert "Traceback" not in site.log


@pytest.mark.one_database
@pytest.mark.parametrize("name", RELEASES)
def test_every_releases_backup_passes_through_all_later_migrations_on_postgresql_too(new_site, name):
    site = new_site(start=False, DATABASE_URL=shared_postgres().new_database())
    site.command("restore", SITES[name] / "backup.zip")
    assert_whole(site, SITES[name])


@pytest.mark.parametrize("name", sorted(SITES))
def test_every_assessment_keeps_its_figures_and_every_version_opens(restored, name):
    api, _ = restored(name)
    for kept in kept_assessments(SITES[name]):
        now, neighbours = api.get(f"predictions/{kept['id']}/").json(), kept.pop("neighbours", [])
        assert now.items() >= kept.items()
        assert now["neighbours"][: len(neighbours)] == neighbours
        assert all(case["findings"] for case in now["neighbours"])
        assert api.get(f"predictions/{kept['id']}/note/").status_code == 200
    for model in api.get("models/").json()["results"]:
        for number in range(1, model["latest_version"] + 1):
            address = f"models/{model['name']}/versions/{number}/"
            assert api.get(address).json()["metrics"]["auc"] > 0
            assert api.get(address + "monitoring/").status_code == 200


@pytest.mark.parametrize("name", sorted(SITES))
def test_a_model_that_was_not_replaced_predicts_as_it_did(restored, name):
    api, _ = restored(name)
    for kept in kept_assessments(SITES[name]):
        model = kept["model"]
        answer = api.post("predictions/", json={"model": model["name"], "findings": kept["findings"]})
        if model["name"] in REPLACED.get(name, ()):
            assert answer.status_code == 409 or answer.json()["model"]["version"] > model["version"]
        else:
            now = answer.json()
            assert (now["model"], now["vote"]) == (model, kept["vote"])
            figures = [kept["probability"], *kept["interval"]]
            assert [now["probability"], *now["interval"]] == pytest.approx(figures)


@pytest.mark.parametrize("model", ["coronary", "ensemble"])
def test_a_successor_from_the_same_cases_is_live_and_there_is_no_way_back(restored, model):
    api, _ = restored(CLASSIFIERS)
    live = api.get(f"models/{model}/").json()["live_version"]
    old, new = (api.get(f"models/{model}/versions/{number}/").json() for number in (1, live))
    assert (old["obsolete"], new["obsolete"]) == (True, False)
    assert (new["datasets"], new["options"]) == (old["datasets"], old["options"])
    assert {"age", "sex", "chest_pain"} <= set(new["features"])
    assert "replaces version 1" in new["activations"][0]["reason"]
    for action in ("activate", "recalibrate"):
        body = {"reason": "As before"} if action == "activate" else {"prevalence": 0.1}
        assert api.post(f"models/{model}/versions/1/{action}/", json=body).status_code == 409


def test_a_successor_that_raises_a_concern_leaves_its_model_out_of_service(restored):
    api, site = restored(CLASSIFIERS)
    assert site.command("prepare").stderr == ""  # the next start has nothing more to do
    model = api.get("models/backwards/").json()
    assert (model["live_version"], model["retirement"]["retired_by"]) == (None, None)
    assert "runs against" in model["retirement"]["retirement_reason"]


def test_what_a_withdrawal_had_left_behind_is_gone(restored):
    api, site = restored(CLASSIFIERS)
    for name in ("theatre", "ldl"):  # one withdrawn, and one of a version that was never live
        assert api.post("predictions/", json={"findings": {"age": 60, name: None}}).status_code == 400
    stored = b"".join(path.read_bytes() for path in site.data_dir.rglob("*") if path.is_file()).lower()
    assert not [word for word in (b"kestrel", b"lapwing", b"heron", b"theatre") if word in stored]


@pytest.mark.parametrize("name", sorted(STORED_MODELS))
def test_every_stored_model_gives_the_figures_that_it_gave(name):
    path = STORED_MODELS[name]
    stored = StoredModel.from_bytes(path.read_bytes())
    scorer = stored.scorer(coronary=bool(stored.chain))
    model = make.MODEL if path.stem == "model" else path.stem
    kept = [each for each in kept_assessments(path.parent) if each["model"]["name"] == model]
    codes = [[f.encode(each["findings"].get(f.name)) for f in scorer.findings] for each in kept]
    probabilities = scorer.probabilities(np.array(codes))
    reported = probabilities.max(axis=1) if model.startswith("infarct") else probabilities[:, 1]
    assert reported == pytest.approx([each["probability"] for each in kept], abs=1e-4)
