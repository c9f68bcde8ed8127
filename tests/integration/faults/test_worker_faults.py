"""Workers that die, freeze, hang or crash. A step counts as stale after 4 s here, in place of 30."""

import sqlite3
import sys
from contextlib import closing

import pytest

from tests import made_up
from tests.drills import count, ended, query, start_run, worker_processes
from tests.integration.faults import sabotaged
from tests.servers import wait_until
from tests.site import ROOT, Site

WAKE_MANY_TIMES = "from predictor.jobs.celery_app import app, TASK; [app.send_task(TASK) for _ in range(20)]"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    env = {"HEARTDSS_STALE_SECONDS": 4, "PYTHONPATH": ROOT}
    with closing(Site(tmp_path_factory.mktemp("site"), env, [sys.executable, sabotaged.__file__])) as site:
        yield site.prepared(staffed=True).start()


@pytest.fixture
def site(running):
    for signal in [*running.folder.glob("go*"), *running.folder.glob("holding-*")]:
        signal.unlink()
    yield running
    (running.folder / "go").touch()


@pytest.fixture
def api(site):
    return site.client("admin")


@pytest.fixture(scope="module")
def undisturbed(running):
    """The report of the run that the faults strike, from one worker that nothing happened to."""
    (running.folder / "go").touch()
    api = running.client("admin")
    return only_report(api, start_run(api, "undisturbed", seed=sabotaged.HELD))


def only_report(api, run):
    run = ended(api, run)
    assert run["status"] == "succeeded", run["error"]
    assert [each["version"] for each in api.get(f"models/{run['model']}/versions/").json()["results"]] == [1]
    return api.get(f"models/{run['model']}/versions/1/").json()["report"]


def await_holding(site, *workers):
    wait_until(lambda: all((site.folder / f"holding-{worker.pid}").exists() for worker in workers))


def attempts(site):
    latest = "SELECT max(job_id) FROM predictor_trainingrun"
    rows = query(site, f"SELECT attempt FROM predictor_step WHERE job_id = ({latest}) ORDER BY number")
    return [attempt for (attempt,) in rows]


def test_a_run_whose_worker_is_killed_finishes_by_itself_with_one_version(undisturbed, site, api):
    (worker,) = worker_processes(site)
    run = start_run(api, "killed", seed=sabotaged.HELD)
    await_holding(site, worker)
    worker.kill()
    (site.folder / "go").touch()
    assert only_report(api, run) == undisturbed
    assert attempts(site) == [2, 1, 1, 1]


def test_two_workers_share_a_run_and_repeated_messages_repeat_nothing(undisturbed, site, api):
    second = site.spawn("worker")
    workers = worker_processes(site, 2)
    run = start_run(api, "shared", seed=sabotaged.HELD)
    if site.redis:  # without it there are no messages
        site.command("shell", "-c", WAKE_MANY_TIMES)
    await_holding(site, *workers)
    (site.folder / "go").touch()
    assert only_report(api, run) == undisturbed
    assert attempts(site) == [1, 1, 1, 1]
    second.stop()
    assert second.process.returncode == 0


def test_a_frozen_worker_that_wakes_after_a_takeover_changes_nothing(undisturbed, site, api):
    second = site.spawn("worker")
    workers = worker_processes(site, 2)
    run = start_run(api, "frozen", seed=sabotaged.HELD)
    await_holding(site, *workers)
    frozen = next(worker for worker in workers if worker.pid == second.pid)
    freeze_outside_a_transaction(site, frozen)
    (site.folder / "go").touch()
    assert only_report(api, run) == undisturbed
    blobs = count(site, "blob")

    frozen.resume()
    later = start_run(api, "after-the-thaw")
    assert ended(api, later)["status"] == "succeeded"
    second.stop()
    assert only_report(api, run) == undisturbed
    assert count(site, "blob") == blobs + 2  # the later version's model, and its held-out scores


def freeze_outside_a_transaction(site, process):
    """Frozen inside one, it would hold the database's lock, which is another fault than this one."""
    while True:
        process.suspend()
        wait_until(lambda: process.status() == "stopped")
        if not holds_a_lock(site):
            return
        process.resume()


def holds_a_lock(site):
    if "DATABASE_URL" in site.env:
        return False  # a heartbeat is one statement, which the server finishes by itself
    for file in site.data_dir.glob("*.sqlite3"):
        with closing(sqlite3.connect(file, timeout=1)) as database:
            try:
                database.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                return True
    return False


@pytest.mark.parametrize(
    ("seed", "reason"), [(sabotaged.RAISES, "crashed with ValueError"), (sabotaged.DIES, "worker stopped")]
)
def test_a_step_that_always_crashes_fails_its_run_and_the_queue_moves_on(site, api, seed, reason):
    doomed, behind = start_run(api, "doomed", seed=seed), start_run(api, f"behind-{seed}")
    failed = ended(api, doomed)
    assert (failed["status"], failed["version"]) == ("failed", None)
    assert reason in failed["error"]
    assert ended(api, behind)["status"] == "succeeded"
    assert sabotaged.PRIVATE not in site.log + failed["error"]


def test_a_batch_goes_before_the_rest_of_a_run(site, api):
    run = start_run(api, "long", seed=sabotaged.HELD)
    await_holding(site, *worker_processes(site))
    file = made_up.as_csv(made_up.hospital(6000))
    batch = api.post("batches/", files={"file": ("ward.csv", file)}).json()
    assert batch["status"] == "queued"
    (site.folder / "go-0").touch()
    wait_until(lambda: api.get(f"batches/{batch['id']}/").json()["status"] == "succeeded")
    assert api.get(run).json()["status"] == "running"
    api.post(run + "cancel/").raise_for_status()
    assert ended(api, start_run(api, "after-the-cancel"))["status"] == "succeeded"


def test_a_cancelled_step_that_does_not_stop_costs_only_its_process(new_site):
    """By default a hang is otherwise noticed after 90 s, and here never."""
    site = new_site(start=False, HEARTDSS_STALE_SECONDS=3600, PYTHONPATH=ROOT).prepared(staffed=True)
    site.program = [sys.executable, sabotaged.__file__]
    api = site.start("web").client("admin")
    worker = site.spawn("worker")
    run = start_run(api, "deaf", seed=sabotaged.HANGS_ONCE)
    wait_until((site.folder / "hung").exists)
    api.post(run + "cancel/").raise_for_status()
    assert ended(api, start_run(api, "next"))["status"] == "succeeded"
    assert worker.process.poll() is None


def test_a_worker_that_hangs_past_the_deadline_is_replaced(site, api):
    run = start_run(api, "hung", seed=sabotaged.HANGS_ONCE)
    wait_until((site.folder / "hung").exists)
    query(site, "UPDATE predictor_step SET started_at = '2020-01-01 00:00:00' WHERE status = 'running'")
    assert ended(api, run)["status"] == "succeeded"
    assert "ran past the limit" in site.log
    assert "in misbehave" in site.log  # where it hung


def test_a_worker_is_renewed_after_its_work_and_never_during_it(new_site):
    site = new_site(start=False, HEARTDSS_STALE_SECONDS=4, RENEW_WORKERS_AT_ONCE=1, PYTHONPATH=ROOT).prepared(
        staffed=True
    )
    site.program = [sys.executable, sabotaged.__file__]
    api = site.start().client("admin")
    (first,) = worker_processes(site)
    assert ended(api, start_run(api))["status"] == "succeeded"
    wait_until(lambda: worker_processes(site) != [first])
    assert attempts(site) == [1, 1, 1, 1]
    assert "WARNING" not in site.log
