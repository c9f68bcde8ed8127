"""The SQLite backend differs from Django's own in two ways.

Writers queue. A writer that finds SQLite busy sleeps, for longer each time, so under steady load it can lose
to newcomers until it times out. Here transactions wait at a file lock, and only the first one polls.

A checkpoint never runs beside a write. Before 3.51.3, SQLite can corrupt a database if one connection
restarts the write-ahead log while another begins a checkpoint (sqlite.org/wal.html, "The WAL-Reset Bug").
So automatic checkpoints are off, and every checkpoint is made while the write lock is held.
"""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.db.backends.sqlite3 import base, features

CHECKPOINT_AT_BYTES = 4 * 2**20  # of the log, as with SQLite's automatic checkpoints
ONE_PAGE_LOG_BYTES = 32 + 24 + 4096  # the log's header, a frame's header and a page
TRUNCATE_ATTEMPTS = 20
TRUNCATE_PAUSE_SECONDS = 0.05


class DatabaseFeatures(features.DatabaseFeatures):
    # Without this, Django prefetches by a chain of ORs, which SQLite refuses at 1,000 rows.
    supports_tuple_lookups = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection = super().get_new_connection(conn_params)
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        return connection

    def truncate_log(self) -> None:
        """Moves all committed changes into the database file, and drops the log's old copies of pages.

        It gives up after a second if a long reader, such as a backup, still needs them.
        """
        self.ensure_connection()
        for _ in range(TRUNCATE_ATTEMPTS if self._log_bytes() else 0):
            with self._turn_to_write(), self.wrap_database_errors:
                self._checkpoint()
                # The first write after a whole checkpoint restarts the log. This one changes nothing.
                self.connection.execute("PRAGMA user_version = 0")
                if self._log_bytes() <= ONE_PAGE_LOG_BYTES:
                    return
            time.sleep(TRUNCATE_PAUSE_SECONDS)

    def _start_transaction_under_autocommit(self) -> None:
        with self._turn_to_write():
            if self._log_bytes() > CHECKPOINT_AT_BYTES:
                self._checkpoint()
            super()._start_transaction_under_autocommit()  # type: ignore[misc]

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Waits in the queue of writers, which is a lock on the data folder."""
        arrived = time.monotonic()
        folder = os.open(settings.DATA_DIR, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if time.monotonic() - arrived > self.settings_dict["OPTIONS"]["timeout"]:
                raise OperationalError("database is locked")
            yield
        finally:
            os.close(folder)

    def _checkpoint(self) -> None:
        """Holds the write lock while a second one copies the log into the database file."""
        with self.wrap_database_errors:
            self.connection.execute("BEGIN IMMEDIATE")
            # On a full disk the checkpoint fails, but the log may still have room for the next write.
            with (
                suppress(sqlite3.OperationalError),
                closing(sqlite3.connect(self.settings_dict["NAME"])) as other,
            ):
                other.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self.connection.rollback()

    def _log_bytes(self) -> int:
        try:
            return Path(f"{self.settings_dict['NAME']}-wal").stat().st_size
        except FileNotFoundError:
            return 0
