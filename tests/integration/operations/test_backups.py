"""`heartdss backup` and `heartdss restore`."""

import json
import stat
import zipfile
from contextlib import closing

import pytest

from tests import made_up
from tests.drills import PATIENT, Crowd, answer_of, count, ended, half_written, query, start_run
from tests.fixtures import make
from tests.servers import shared_postgres

TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table'",
    "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
)
# A backup, with something done as the archive, or its draft, is being written.
INTERRUPTED_BACKUP = """
import os, subprocess, sys, threading, zipfile
from django.core.management import call_command
from predictor.models import Batch, Blob

def erase():
    elsewhere = threading.Thread(target=lambda: Blob.erase(Batch.objects.get().results_id))
    elsewhere.start()
    elsewhere.join()

def interrupted(*given, carry_on={during}):
    {interruption}
    return carry_on(*given)

{during} = interrupted
call_command("backup", "{file}")
"""
BACKUP_IN_MANY_PAGES = """
from django.core.management import call_command
from predictor.operations import backups

backups.ROWS_AT_A_TIME = 5
call_command("backup", "busy.zip")
"""
WRITING, PUBLISHING = "zipfile.ZipFile.writestr", "os.fsync"


@pytest.fixture(scope="module")
def assessments(site):
    return make.furnish(site)


@pytest.fixture(scope="module")
def backup(site, assessments):
    site.command("backup", "backup.zip")
    return site.folder / "backup.zip"


def empty_site(new_site, database):
    return new_site(
        start=False, DATABASE_URL=shared_postgres().new_database() if database != "sqlite" else ""
    )


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(path):
    """PostgreSQL keeps the keys of JSON in an order of its own."""

    def row(line):
        return [json.loads(cell) if str(cell).startswith(("{", "[")) else cell for cell in json.loads(line)]

    return {
        name: list(map(row, content.splitlines())) if name.startswith("tables/") else content
        for name, content in members(path).items()
        if name != "manifest.json"
    }


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_restore_brings_back_every_row_and_the_same_predictions(
    site, assessments, backup, new_site, database
):
    copy = empty_site(new_site, database)
    copy.prepared().command("prepare")  # which makes a site that no person has used
    assert count(copy, "version") == 1
    copy.command("restore", backup)
    copy.command("backup", "again.zip")
    before, after = rows(backup), rows(copy.folder / "again.zip")
    tables = {
        name.removeprefix("predictor_")
        for (name,) in query(copy, TABLES[database != "sqlite"])
        if name.startswith("predictor_")
    }
    assert {f"tables/{name}.jsonl" for name in tables - {"blob", "worker"}} <= set(before)
    assert all(
        before[f"tables/{name}.jsonl"] for name in ("user", "token", "dataset", "version", "prediction")
    )
    assert "restored" in after["tables/auditevent.jsonl"].pop()
    assert after == before
    with pytest.raises(Exception, match="append-only"):
        query(copy, "DELETE FROM predictor_auditevent")

    copy.start()
    clinician, admin = (
        copy.browser(f"{copy.url}/api/v1/", headers={"Authorization": f"Bearer {site.token(role)}"})
        for role in ("clinician", "admin")
    )
    for earlier in assessments[2:]:
        assert clinician.get(f"predictions/{earlier['id']}/").json() == earlier
        body = {"model": earlier["model"]["name"], **{key: earlier[key] for key in ("findings", "reference")}}
        assert answer_of(clinician.post("predictions/", json=body).json()) == answer_of(earlier)
    assert ended(admin, start_run(admin))["version"] == 2  # new rows get new ids


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_after_a_restore_a_repeat_is_recognised_and_no_id_is_used_again(new_site, database):
    def upload(api):
        return api.post("datasets/", files={"file": ("a.csv", made_up.as_csv(made_up.hospital(60)))}).json()[
            "id"
        ]

    first, repeat = new_site(start=False).prepared(staffed=True).start("web"), {"Idempotency-Key": "k-1"}
    api = first.client("admin")
    made = api.post("predictions/", json=PATIENT, headers=repeat).json()["id"]
    api.delete(f"datasets/{(discarded := upload(api))}/").raise_for_status()
    first.command("backup", "site.zip")
    copy = empty_site(new_site, database)
    copy.command("restore", first.folder / "site.zip")
    api = copy.start("web").browser(f"{copy.url}/api/v1/", headers=api.headers)
    assert api.post("predictions/", json=PATIENT, headers=repeat).json()["id"] == made
    assert upload(api) > discarded


def test_a_backup_is_private_and_overwrites_nothing(site, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert not any((site.data_dir / "secret_key").read_bytes() in each for each in members(backup).values())
    content, users = backup.read_bytes(), count(site, "user")
    assert "already exists" in site.command("backup", backup, check=False).stderr
    assert "already holds data" in site.command("restore", backup, check=False).stderr
    assert "Cannot write" in site.command("backup", "nowhere/backup.zip", check=False).stderr
    assert (backup.read_bytes(), count(site, "user")) == (content, users)


def test_a_backup_of_the_wrong_folder_is_refused(new_site):
    empty = new_site(start=False)
    assert "no site here" in empty.command("backup", "backup.zip", check=False).stderr
    assert list(empty.folder.iterdir()) == []


def test_a_backup_taken_under_load_is_of_one_moment(site, backup, new_site):
    admin = site.client("admin")
    with Crowd(site, bodies=[PATIENT]) as crowd:
        crowd.await_more(60)
        run, answered = start_run(admin, "meanwhile", fitness="knn", folds=20), len(crowd.answers)
        site.command("shell", "--no-imports", "-c", BACKUP_IN_MANY_PAGES)
        crowd.await_more()
    admin.post(run + "cancel/")
    ended(admin, run)
    copy = new_site(start=False)
    copy.command("restore", site.folder / "busy.zip")
    assert set(crowd.statuses) == {201}
    assert not crowd.lost_by(copy) & {answer["id"].replace("-", "") for answer in crowd.answers[:answered]}
    assert not half_written(copy)


def test_a_blob_that_is_erased_during_a_backup_leaves_no_hole_in_it(site, backup, new_site):
    site.command(
        "shell", "-c", INTERRUPTED_BACKUP.format(during=WRITING, interruption="erase()", file="erased.zip")
    )
    assert count(site, "batch", "results_id IS NULL") == 1
    new_site(start=False).command("restore", site.folder / "erased.zip")  # which checks every reference


@pytest.mark.parametrize(("during", "stop"), [(WRITING, 9), (PUBLISHING, 15), (PUBLISHING, 9)])
def test_a_backup_that_is_stopped_leaves_no_patient_data_behind(site, tmp_path, during, stop):
    kept = set(site.data_dir.iterdir())
    interruption = f"os.kill(os.getpid(), {stop})"
    script = INTERRUPTED_BACKUP.format(during=during, interruption=interruption, file=tmp_path / "cut.zip")
    assert site.command("shell", "-c", script, check=False).returncode in (-stop, 128 + stop)
    if (during, stop) == (PUBLISHING, 9):
        site.command("backup", tmp_path / "next.zip")
        (tmp_path / "next.zip").unlink()
    assert list(tmp_path.iterdir()) == []
    assert set(site.data_dir.iterdir()) == kept


@pytest.mark.parametrize(("second", "complaint"), [("second.zip", ""), ("first.zip", "already exists")])
def test_two_backups_to_one_folder_at_once_spoil_nothing_of_each_other(site, tmp_path, second, complaint):
    meanwhile = f"subprocess.run([sys.executable, sys.argv[0], 'backup', '{tmp_path / second}'], check=True)"
    script = INTERRUPTED_BACKUP.format(during=PUBLISHING, interruption=meanwhile, file=tmp_path / "first.zip")
    done = site.command("shell", "-c", script, check=False)
    assert (done.returncode, complaint in done.stderr) == (bool(complaint), True), done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"first.zip", second}
    assert all("manifest.json" in members(path) for path in tmp_path.iterdir())


def test_a_running_site_is_not_restored_into_even_if_nobody_has_used_it(backup, new_site):
    with closing(new_site(start=False).prepared().start("web")) as unused:
        assert "Stop it first" in unused.command("restore", backup, check=False).stderr


def test_a_damaged_or_newer_backup_is_refused_and_leaves_the_site_empty(backup, new_site):
    site, content, parts = new_site(start=False), backup.read_bytes(), members(backup)
    manifest, predictions = json.loads(parts["manifest.json"]), parts["tables/prediction.jsonl"]

    def changed(name, replacement):
        with zipfile.ZipFile(site.folder / "changed.zip", "w") as archive:
            for member, kept in (parts | {name: replacement}).items():
                archive.writestr(member, kept)
        return (site.folder / "changed.zip").read_bytes()

    middle = len(content) // 2
    for damaged, reason in [
        (b"", "damaged"),
        (content[:-100], "damaged"),
        (content[:middle] + bytes(64) + content[middle + 64 :], "damaged"),
        (changed("tables/prediction.jsonl", predictions.split(b"\n", 1)[1]), "damaged"),
        (changed("manifest.json", json.dumps(manifest | {"format": 2})), "newer release"),
        (changed("manifest.json", json.dumps({"format": 2})), "newer release"),
        (changed("manifest.json", json.dumps(manifest | {"migration": "9999_x"})), "newer release"),
    ]:
        (site.folder / "damaged.zip").write_bytes(damaged)
        done = site.command("restore", "damaged.zip", check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert reason in done.stderr
        assert query(site, TABLES["DATABASE_URL" in site.env]) == []
    (site.folder / "zipped again.zip").write_bytes(changed("blobs/", b""))  # with an entry for the folder
    site.command("restore", "zipped again.zip")
