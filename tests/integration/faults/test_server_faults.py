"""The web server, the launcher, the disk and the stored model fail, under load."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from predictor.clinical import archive
from tests import made_up
from tests.drills import PATIENT, Crowd, count, ended, half_written, query, sign_in, start_run, web_processes
from tests.servers import wait_until
from tests.site import Site

UNDER_LOAD = 10_000 if os.environ.get("CI") == "true" else 2_000  # predictions


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("site"), {"HEARTDSS_WEB_PROCESSES": 2})) as site:
        site.prepared(staffed=True).start()
        wait_until(lambda: len(web_processes(site)) == 2)
        yield site


def activate(api, model, version):
    return api.post(f"models/{model}/versions/{version}/activate/", json={"reason": "A drill"})


def test_sixteen_clients_make_thousands_of_predictions_during_training(site):
    api, runs = site.client("admin"), []
    with Crowd(site, clients=16, most=UNDER_LOAD) as crowd:
        while crowd.asking:
            runs.append(ended(api, start_run(api, "busy", fitness="knn", folds=10, seed=len(runs))))
    assert crowd.statuses == {201: UNDER_LOAD}
    assert not crowd.lost_by(site)
    assert [run["version"] for run in runs] == list(range(1, len(runs) + 1))
    assert "ERROR" not in site.log


def test_each_answer_is_wholly_from_one_version_while_two_admins_activate(site):
    api, patient, expected = site.client("admin"), PATIENT | {"model": "contested"}, []
    for version, excluded in ((1, []), (2, ["st_depression"])):
        ended(api, start_run(api, "contested", excluded=excluded, search="none"))
        activate(api, "contested", version).raise_for_status()
        answer = api.post("predictions/", json=patient).json()
        expected.append([answer["model"], answer["probability"], answer["vote"]])
    assert expected[0][1] != expected[1][1]

    admins = [site.client("admin"), site.client("admin")]
    with Crowd(site, bodies=[patient]) as crowd, ThreadPoolExecutor(2) as both:
        for turn in range(20):
            responses = both.map(activate, admins, ["contested"] * 2, (1, 2))
            assert [response.status_code for response in responses] == [200, 200]
            listed = api.get("models/contested/versions/").json()["results"]
            (live,) = [each["version"] for each in listed if each["live"]]
            assert query(site, "SELECT v.number FROM predictor_activation a JOIN predictor_version v "
                         "ON v.id = a.version_id ORDER BY a.id DESC LIMIT 1") == [(live,)]  # fmt: skip
            activate(api, "contested", 1 + turn % 2).raise_for_status()
            # Each is on a new connection, so between them they reach both web processes.
            fresh = site.client("clinician").post("predictions/", json=patient)
            assert fresh.json()["model"]["version"] == 1 + turn % 2
    assert set(crowd.statuses) == {201}
    given = [[answer["model"], answer["probability"], answer["vote"]] for answer in crowd.answers]
    assert all(answer in expected for answer in given)
    assert all(answer in given for answer in expected)


def test_killed_web_processes_come_back_and_no_answered_prediction_is_lost(site):
    with Crowd(site) as crowd:
        for _ in range(2):  # the second time is soon enough for Granian itself to give up
            crowd.await_more()
            killed = web_processes(site)
            for process in killed:
                process.kill()
            wait_until(lambda killed=killed: set(web_processes(site)) - set(killed))
        crowd.await_more()
    assert not crowd.lost_by(site)
    assert not half_written(site)


def test_a_killed_launcher_leaves_no_process_and_loses_no_answered_prediction(site):
    with Crowd(site) as crowd:
        crowd.await_more()
        site.server.process.kill()
        wait_until(lambda: not site.server.family(), 30, site.server.family)
    site.start()
    assert not crowd.lost_by(site)
    assert not half_written(site)
    assert site.client("clinician").get(f"predictions/{crowd.answers[-1]['id']}/").status_code == 200


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux, to limit a running process")
def test_a_full_disk_gives_a_clear_503_and_then_recovery(new_site):
    """A limit on file size makes every write past a file's first page fail, as on a full disk."""
    site = new_site(start=False, DATABASE_URL="").prepared(staffed=True).start()
    browser, api = site.browser(), site.client("clinician")
    sign_in(browser, "clinician")

    def limit(size):
        for process in site.server.family():
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    with Crowd(site) as crowd:
        crowd.await_more()
        limit(4096)
        wait_until(lambda: crowd.statuses[503])
        refused, page, health = api.post("predictions/", json=PATIENT), browser.get("/"), site.health()
        limit(psutil.RLIM_INFINITY)
        crowd.await_more()
    assert [refused.status_code, page.status_code, health.status_code] == [503, 503, 503]
    assert "disk is full" in refused.json()["errors"][0]["message"]
    assert "disk is full" in page.text
    assert health.json()["disk"] != "ok"
    assert set(crowd.statuses) == {201, 503}
    assert count(site, "prediction") == len(crowd.answers)
    assert not half_written(site)
    assert [browser.get("/").status_code, site.health().status_code] == [200, 200]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux, to limit a running process")
def test_an_upload_that_fills_the_disk_gives_its_room_back_at_once(new_site):
    site = new_site(start=False).prepared(staffed=True).start("web")
    (web,), api = web_processes(site), site.client("clinician")
    web.rlimit(psutil.RLIMIT_FSIZE, (3 * 2**20, psutil.RLIM_INFINITY))
    assert (
        api.post(
            "batches/", files={"file": ("a.csv", b"age\n" + b"61\n" * 2**20 + b"61\n" * 9999)}
        ).status_code
        == 503
    )
    assert not [file for file in web.open_files() if "incoming" in file.path]
    assert api.post("predictions/", json=PATIENT).status_code == 201


def test_a_sqlite_file_shrinks_when_a_batch_is_deleted(new_site):
    site = new_site(start=False, DATABASE_URL="").prepared(staffed=True).start("web")
    api, database = site.client("clinician"), site.data_dir / "heartdss.sqlite3"
    batch = api.post("batches/", files={"file": ("a.csv", made_up.as_csv(made_up.hospital(70_000)))}).json()[
        "id"
    ]
    api.post("predictions/", json=PATIENT).raise_for_status()
    assert database.stat().st_size > 4 * 2**20
    assert api.delete(f"batches/{batch}/").status_code == 204
    assert sum(file.stat().st_size for file in site.data_dir.glob("heartdss.*")) < 2 * 2**20


def test_a_damaged_or_newer_stored_model_gives_an_error_until_another_goes_live(new_site):
    site = new_site(start=False).prepared(staffed=True).start()
    api = site.client("admin")
    ended(api, start_run(api))
    first = "(SELECT stored_id FROM predictor_version WHERE number = 1)"
    ((stored,),) = query(site, f"SELECT content FROM predictor_blob WHERE id = {first}")
    one_bit_wrong = bytearray(stored)
    one_bit_wrong[len(stored) // 2] ^= 1
    for content, reason in ((bytes(one_bit_wrong), "damaged"), (archive.pack(99, {}, {}), "format 99")):
        site.stop()
        query(site, f"UPDATE predictor_blob SET content = %s WHERE id = {first}", content)
        site.start()
        refused = site.client("admin").post("predictions/", json=PATIENT)
        assert refused.status_code == site.health().status_code == 503
        assert reason in refused.json()["errors"][0]["message"]
    assert count(site, "prediction") == 0
    activate(api, "coronary", 2).raise_for_status()
    assert [api.post("predictions/", json=PATIENT).status_code, site.health().status_code] == [201, 200]
    assert activate(api, "coronary", 1).status_code == 503
