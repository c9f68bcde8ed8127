"""What HeartDSS relies on in its libraries beyond their documented interfaces."""

import fcntl
import gc
import os
import sqlite3
from contextlib import closing

import pytest
from django.conf import settings
from django.db import connections

from heartdss import environment
from heartdss.runtime.queued_sqlite.base import DatabaseWrapper
from predictor.jobs import celery_app
from predictor.operations import data_folder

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


@pytest.fixture
def stored_messages():
    with data_folder.locked(), closing(sqlite3.connect(settings.QUEUE_FILE)) as file:
        yield lambda: file.execute("SELECT count(*) FROM kombu_message").fetchone()[0]


def test_the_embedded_broker_needs_no_garbage_collection_and_keeps_its_queue_short(stored_messages):
    celery_app.erase_delivered_messages()
    gc.disable()
    try:
        for _ in range(40):
            celery_app.top_up(2)
    finally:
        gc.enable()
    assert stored_messages() == 2


def test_the_embedded_broker_polls_quickly_and_a_purge_erases_what_it_has_delivered(stored_messages):
    celery_app.top_up(1)
    with celery_app.app.connection_for_read() as broker:
        assert broker.transport.polling_interval == 0.2
        assert broker.default_channel.basic_get(celery_app.QUEUE, no_ack=True)
    celery_app.erase_delivered_messages()
    assert stored_messages() == 0
