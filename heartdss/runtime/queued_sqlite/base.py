"""SQLite has no queue. A writer that finds it busy sleeps, for longer each time, so under steady load one
can lose to newcomers until it times out. Here transactions queue at a lock, and only the first one polls.
"""

import fcntl
import os
import time

from django.conf import settings
from django.db import OperationalError
from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        arrived = time.monotonic()
        folder = os.open(settings.DATA_DIR, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if time.monotonic() - arrived > self.settings_dict["OPTIONS"]["timeout"]:
                raise OperationalError("database is locked")
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        finally:
            os.close(folder)
