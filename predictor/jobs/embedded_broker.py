"""The broker where there is no Redis: kombu's SQLAlchemy transport, on a SQLite file of its own."""

import sqlite3

from django.conf import settings
from filelock import FileLock
from kombu.transport import sqlalchemy
from sqlalchemy.pool import NullPool

from predictor.jobs.broker import QUEUE


class Transport(sqlalchemy.Transport):
    polling_interval = 0.2  # seconds. As an option, kombu would pass it on to SQLAlchemy, which refuses it.
    _queue_exists = False

    def create_channel(self, connection: object) -> sqlalchemy.Channel:
        """kombu makes its tables and its queue on first use, and fails if two processes do so at once."""
        channel = super().create_channel(connection)
        if not Transport._queue_exists:
            with FileLock(settings.QUEUE_FILE.with_suffix(".lock"), mode=0o600):
                channel.queue_declare(QUEUE)
            Transport._queue_exists = True
        return channel


def _open_file() -> sqlite3.Connection:
    return sqlite3.connect(settings.QUEUE_FILE, check_same_thread=False)


CELERY_SETTINGS = {
    "broker_transport": f"{__name__}:Transport",
    "broker_url": "sqlite:///queue",
    "broker_transport_options": {
        "creator": _open_file,  # since a folder's name may hold characters that a URL may not
        "poolclass": NullPool,  # kombu leaves its sessions to the garbage collector, so a pool runs dry
    },
}
