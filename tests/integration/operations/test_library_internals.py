"""What HeartDSS relies on in its libraries beyond their documented interfaces."""

import fcntl
import os
from contextlib import closing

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
