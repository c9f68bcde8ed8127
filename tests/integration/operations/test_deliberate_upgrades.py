"""Only `serve`, `prepare` and `restore` upgrade a site, never while it runs, and SQLite keeps a copy."""

import fcntl
import os
import re
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from predictor.operations import upgrade_copies
from tests.drills import count, query
from tests.fixtures import make
from tests.servers import shared_postgres

pytestmark = pytest.mark.one_database

# A restore that stops at the backup's own migration leaves the database as that release had it.
INSTALL_EARLIER_RELEASE = """
import json, zipfile
from predictor.operations import backups, installation

with installation.exclusive_access(), installation.changing_tables():
    archive = zipfile.ZipFile("{backup}")
    backups.fill_tables(archive, json.loads(archive.read("manifest.json")))
"""
MIGRATIONS = "SELECT count(*) FROM django_migrations"


def earlier_site(new_site, database_url="", fixture="0.2.0"):
    site = new_site(start=False, DATABASE_URL=database_url)
    script = INSTALL_EARLIER_RELEASE.format(backup=make.FOLDER / fixture / "backup.zip")
    site.command("shell", "--no-imports", "-c", script)
    return site


@contextmanager
def served(site):
    """Holds the lock that a web server of release 0.2.0 holds."""
    with (site.data_dir / "serving.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def refusal(site, *command):
    done = site.command(*command, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


def test_no_other_command_changes_an_earlier_releases_site_and_none_does_while_it_runs(new_site):
    site = earlier_site(new_site)
    (site.folder / "patients.csv").write_text("age\n60\n")
    database = site.data_dir / "heartdss.sqlite3"
    before = database.read_bytes()
    for command in (
        ["create_token", "api-admin"],
        ["add_user", "locum", "--role", "admin", "--no-password"],
        ["predict", "patients.csv"],
        ["web", "--port", site.port],
        ["worker"],
        ["sweeper"],
        ["migrate"],
    ):
        assert "heartdss prepare" in refusal(site, *command)
    with served(site):
        assert "Stop it" in refusal(site, "prepare")
        assert "Stop it" in refusal(site, "serve", "--port", site.port)
        assert not re.search("prepare|upgrad", refusal(site, "backup", "running.zip"), re.I)
    assert database.read_bytes() == before


def test_an_upgrade_says_where_it_kept_the_site_and_a_backup_needs_no_upgrade(new_site):
    site = earlier_site(new_site)
    applied, assessments = query(site, MIGRATIONS), count(site, "prediction")
    site.command("backup", "earlier.zip")
    assert query(site, MIGRATIONS) == applied

    copy = Path(re.search(r"is in (\S+)\.", site.start().log)[1])
    assert query(site, MIGRATIONS) > applied
    assert query(site, "PRAGMA auto_vacuum") == [(1,)]
    assert {path.name: path.stat().st_mode & 0o777 for path in copy.iterdir()} == {
        "heartdss.sqlite3": 0o600,
        "secret_key": 0o600,
    }
    with closing(sqlite3.connect(copy / "heartdss.sqlite3")) as kept:
        assert kept.execute(MIGRATIONS).fetchall() == applied
        assert kept.execute("SELECT count(*) FROM predictor_prediction").fetchone() == (assessments,)

    restored = new_site(start=False, DATABASE_URL="")
    restored.command("restore", site.folder / "earlier.zip")
    assert count(restored, "prediction") == assessments


def test_a_postgresql_site_that_runs_on_another_machine_is_not_upgraded(new_site):
    site = earlier_site(new_site, shared_postgres().new_database())
    applied, stop = query(site, MIGRATIONS), threading.Event()

    def sweep():
        with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as elsewhere:
            while not stop.wait(1):
                elsewhere.execute("SELECT 1 FROM predictor_step")

    threading.Thread(target=sweep, daemon=True).start()
    try:
        assert "Stop it" in refusal(site, "prepare")
    finally:
        stop.set()
    assert query(site, MIGRATIONS) == applied
    site.command("prepare")
    assert query(site, MIGRATIONS) > applied


def test_the_copy_is_removed_after_fourteen_days(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "DATA_DIR", tmp_path)
    for days in (13, 15):
        (folder := tmp_path / f"before-upgrade-{days}").mkdir()
        (folder / "heartdss.sqlite3").touch()
        made = time.time() - days * 86400
        os.utime(folder / "heartdss.sqlite3", (made, made))
    upgrade_copies.expire()
    assert [folder.name for folder in tmp_path.iterdir()] == ["before-upgrade-13"]
