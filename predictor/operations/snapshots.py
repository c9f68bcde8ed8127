"""Reading every table as it stood at one moment, for as long as that takes, without holding up writers."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

READER = "snapshot"


def frozen() -> AbstractContextManager[str]:
    """Gives the alias of a database connection whose queries all see that moment."""
    return _postgresql() if connection.vendor == "postgresql" else _sqlite()


@contextmanager
def _postgresql() -> Iterator[str]:
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # the backup's disk may be slow
        yield connection.alias


@contextmanager
def _sqlite() -> Iterator[str]:
    with closing(connection.copy(READER)) as reader:
        if connection.cursor().execute("PRAGMA journal_mode").fetchone() == ("wal",):
            reader.cursor().execute("BEGIN DEFERRED")
        else:
            _point_at_a_copy(reader)
        connections[READER] = reader
        try:
            yield READER
        finally:
            del connections[READER]


def _point_at_a_copy(reader: BaseDatabaseWrapper) -> None:
    """Without WAL a reader blocks every writer. This way they wait only while SQLite copies the pages.

    The copy loses its name while it is still empty, so nothing is left of it however this process ends.
    """
    with tempfile.NamedTemporaryFile(dir=settings.DATA_DIR) as file:
        pragmas = "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF"
        reader.settings_dict |= {"NAME": file.name, "OPTIONS": {"init_command": pragmas}}
        reader.ensure_connection()
    connection.connection.backup(reader.connection)
