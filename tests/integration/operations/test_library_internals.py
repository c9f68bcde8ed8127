"""What HeartDSS relies on in its libraries beyond their documented interfaces."""

import fcntl
import os
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from django.conf import settings
from django.db import connections

from heartdss import environment
from heartdss.runtime.queued_sqlite.base import DatabaseWrapper

pytestmark = pytest.mark.one_database


def test_a_sqlite_transaction_begins_only_at_the_head_of_the_queue(tmp_path, monkeypatch, django_db_blocker):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    given = {"default": environment.database(tmp_path / "queued.sqlite3", most_connections=1)}
    database = DatabaseWrapper(connections.configure_settings(given)["default"])
    queue, held_during = os.open(settings.DATA_DIR, os.O_RDONLY), []

    def try_the_queue(execute, sql, *rest):
        with pytest.raises(BlockingIOError):
            fcntl.flock(queue, fcntl.LOCK_EX | fcntl.LOCK_NB)
        held_during.append(sql)
        return execute(sql, *rest)

    with django_db_blocker.unblock(), closing(database), database.execute_wrapper(try_the_queue):
        database.set_autocommit(
            False, force_begin_transaction_with_broken_autocommit=True
        )  # as `atomic` does
    os.close(queue)
    assert held_during == ["BEGIN IMMEDIATE"]


def test_sqlite_checkpoints_only_under_the_write_lock_and_keeps_its_log_short(
    tmp_path, monkeypatch, django_db_blocker
):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    given = {"default": environment.database(path := tmp_path / "logged.sqlite3", most_connections=1)}
    database = DatabaseWrapper(connections.configure_settings(given)["default"])
    checkpoints, connect = [], sqlite3.connect

    class Checkpointer(sqlite3.Connection):
        def execute(self, statement):
            with (
                closing(connect(path, timeout=0)) as rival,
                pytest.raises(sqlite3.OperationalError, match="locked"),
            ):
                rival.execute("BEGIN IMMEDIATE")
            checkpoints.append(statement)
            return super().execute(statement)

    with django_db_blocker.unblock(), closing(database), database.cursor() as cursor:
        cursor.execute("PRAGMA journal_mode = WAL")
        cursor.execute("CREATE TABLE files (content)")
        assert cursor.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
        monkeypatch.setattr(sqlite3, "connect", partial(connect, factory=Checkpointer))
        for _ in range(12):
            database.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
            cursor.execute("INSERT INTO files VALUES (zeroblob(1000000))")
            database.commit()
            database.set_autocommit(True)
        assert len(checkpoints) == 2
        assert (tmp_path / "logged.sqlite3-wal").stat().st_size < 3_000_000
