"""Redis and PostgreSQL fail under a site that uses both."""

import signal
from contextlib import closing

import pytest

from tests.drills import PATIENT, Crowd, ended, half_written, sign_in, start_run, worker_processes
from tests.servers import Postgres, Redis, wait_until
from tests.site import PASSWORD, Site

pytestmark = pytest.mark.one_database


@pytest.fixture(scope="module")
def postgres():
    server = Postgres().start()
    yield server
    server.remove()


@pytest.fixture(scope="module")
def redis():
    server = Redis().start()
    yield server
    server.remove()


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, redis):
    env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url, "HEARTDSS_STALE_SECONDS": 6}
    with closing(Site(tmp_path_factory.mktemp("site"), env)) as site:
        worker_processes(site.start())
        yield site


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_without_redis_predictions_go_on_and_a_run_waits_for_it(site, redis, fault):
    api = site.client("admin")
    redis.stop() if fault == "stopped" else redis.process.send_signal(signal.SIGSTOP)
    run = start_run(api, fault)  # this could not return if it waited for Redis, which is still away
    assert [api.post("predictions/", json=PATIENT).status_code, site.health().status_code] == [201, 200]
    wait_until(lambda: api.get(run).json()["waiting_for_worker"])
    assert api.get(run).json()["status"] == "queued"
    redis.start() if fault == "stopped" else redis.process.send_signal(signal.SIGCONT)
    assert ended(api, run)["status"] == "succeeded"


def test_a_run_whose_messages_were_wiped_still_runs(site, redis):
    site.stop()
    api = site.start("web").client("admin")
    run = start_run(api, "wiped")
    assert api.get(run).json()["waiting_for_worker"]
    with redis.client() as client:
        wait_until(lambda: client.llen("heartdss"))
        client.flushall()
        site.stop()
        site.start()
        assert ended(api, run)["status"] == "succeeded"
        client.flushall()  # and under a worker that is connected
    assert ended(api, start_run(api, "wiped"))["status"] == "succeeded"


def test_a_database_restart_gives_a_clear_503_and_then_recovery(site, postgres):
    site.add_user("ward", "clinician", PASSWORD)
    browser, api = site.browser(), site.client("admin")
    sign_in(browser, "ward")
    run = start_run(api, "interrupted", fitness="knn", folds=20)
    with Crowd(site) as crowd:
        crowd.await_more()
        postgres.stop()
        refused, page, health = api.post("predictions/", json=PATIENT), browser.get("/"), site.health()
        command = site.command("create_token", "ward", check=False)
        postgres.start()
        crowd.await_more()
    assert [refused.status_code, page.status_code, health.status_code] == [503, 503, 503]
    assert "database is unavailable" in refused.json()["errors"][0]["message"]
    assert "database is unavailable" in page.text
    assert health.json()["database"] == "unavailable"
    assert (command.returncode, command.stderr.count("\n")) == (1, 1)
    assert set(crowd.statuses) == {201, 503}
    assert not crowd.lost_by(site)
    assert not half_written(site)
    assert [browser.get("/").status_code, site.health().status_code] == [200, 200]
    assert ended(api, run)["version"] == 1
